"""What the user asked for. It is saved in the manifest, so every path in it is absolute."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel


class Options(BaseModel):
    target: str = "mind"
    entrypoint: list[str] = []
    service: str | None = None
    route: str | None = None
    exit_summary: bool = False
    faults: bool = False
    pause_before_delete: bool = False
    strict: bool = False
    known: Path | None = None
    baselines: Path | None = None
    snapshot_update: bool = False
    operator: list[str] = []
    plugin: str | None = None
    timeout: float | None = None
    only: list[str] = []
    require: list[str] = []
    jobs: int | None = None
    crashes: bool = False
    upgrade_from: list[str] = []
    # No flag: the product's version, found before the run for a target that varies by it.
    release: str = ""
    # No flag: an ACP agent's answer to `initialize`, asked for before the run.
    advertised: dict[str, Any] | None = None
    explore: float | None = None
    seed: int | None = None
    replay: Path | None = None

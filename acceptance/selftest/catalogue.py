"""The planted defects. The harness never imports a stand-in, so it asks for the list or reads it as data."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from ..core.errors import UsageError, WipecheckError
from ..core.options import Options
from ..core.text import last_line
from ..runner.registry import load_target

RunKind = Literal["deletion", "exit-summary", "faults", "crashes", "explore", "upgrade"]


class Defect(BaseModel):
    name: str
    # The check that must catch it, and the run that has that check. With none it is harmless.
    expected: str
    run: RunKind = "deletion"
    description: str
    target: str = "mind"
    # The stand-in misbehaves when this variable holds the defect's name. The harness passes it on unread.
    variable: str = "MIND_STANDIN_DEFECT"
    # False where even the clean stand-in earns a true warning, which `--strict` would make a failure.
    strict: bool = True
    # The stand-in's target file under fixtures/, with its program in start.py or start_older.py beside it.
    file: str = ""
    # A saved history under fixtures/, which is played in place of a search.
    replay: str = ""

    @property
    def names(self) -> set[str]:
        return {self.name, self.expected, self.run} - {""}

    @property
    def target_flags(self) -> list[str]:
        if not self.file:
            return [f"--target={self.target}"]
        # A target file passes no variable on, so the entrypoint sets it.
        file = Path(str(files("wipecheck.fixtures")), self.file)
        start = [sys.executable, "-IS", str(file.with_name("start.py"))]
        entrypoint = shlex.join(["env", f"{self.variable}={self.name}", *start])
        older = shlex.join([*start[:-1], str(file.with_name("start_older.py"))])
        upgrade = [f"--upgrade-from={older}"] if self.run == "upgrade" else []
        return [f"--target={file}", f"--entrypoint={entrypoint}", *upgrade]


_DEFECTS = TypeAdapter(list[Defect])


def all_defects() -> list[Defect]:
    catalogues = sorted(Path(str(files("wipecheck.fixtures"))).glob("*/defects/*.json"))
    texts = [_ask_the_mind_standin(), *(path.read_text("utf-8") for path in catalogues)]
    return [defect for text in texts for defect in _DEFECTS.validate_json(text)]


def missing_for(defect: Defect) -> str:
    """Why its target cannot be run here, or nothing if it can."""
    try:
        if not defect.file:
            load_target(Options(target=defect.target)).preflight()
    except UsageError as refusal:
        return str(refusal)
    return ""


def select(defects: Sequence[Defect], target: str | None, only: Sequence[str]) -> list[Defect]:
    """`only` names defects, checks or runs."""
    if not (ours := [defect for defect in defects if target in (None, defect.target)]):
        targets = ", ".join(sorted({defect.target for defect in defects}))
        raise UsageError(f"There is no stand-in with planted defects for {target}. Choose from: {targets}.")
    if unknown := set(only).difference(*(defect.names for defect in ours)):
        raise UsageError(f"No defect, check or run is called {min(unknown)}. `--list` shows them all.")
    return [defect for defect in ours if not only or defect.names.intersection(only)]


def _ask_the_mind_standin() -> str:
    command = [sys.executable, "-P", "-m", "wipecheck.fixtures.mind.defects"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False)
    if listed.returncode:
        raise WipecheckError(f"The stand-in could not list its defects. {last_line(listed.stderr)}")
    return listed.stdout

"""The planted defects. The harness never imports a stand-in, so it asks for the list or reads it as data."""

import subprocess
import sys
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from ..errors import UsageError, WipecheckError

RunKind = Literal["deletion", "exit-summary", "faults"]


class Defect(BaseModel):
    name: str
    # The check that must catch it, and the run that has that check.
    expected: str
    run: RunKind = "deletion"
    description: str
    target: str = "mind"
    # The stand-in misbehaves when this variable holds the defect's name. The harness passes it on unread.
    variable: str = "MIND_STANDIN_DEFECT"


_DEFECTS = TypeAdapter(list[Defect])


def defects_of(target: str) -> list[Defect]:
    if target == "mind":
        return _DEFECTS.validate_json(_ask_the_mind_standin())
    catalogues = [folder / "defects" / "catalogue.json" for folder in files("wipecheck.fixtures").iterdir()]
    others = [d for path in catalogues if path.is_file() for d in _DEFECTS.validate_json(path.read_bytes())]
    if defects := [defect for defect in others if defect.target == target]:
        return defects
    targets = ", ".join(sorted({"mind", *(defect.target for defect in others)}))
    raise UsageError(f"There is no stand-in with planted defects for {target}. Choose from: {targets}.")


def select(defects: Sequence[Defect], only: Sequence[str]) -> list[Defect]:
    """`only` names defects, checks or runs."""
    names = {defect.name: {defect.name, defect.expected, defect.run} for defect in defects}
    if strangers := set(only).difference(*names.values()):
        raise UsageError(f"No defect, check or run is called {min(strangers)}. `--list` shows them all.")
    return [defect for defect in defects if not only or names[defect.name].intersection(only)]


def _ask_the_mind_standin() -> str:
    command = [sys.executable, "-P", "-m", "wipecheck.fixtures.mind.defects"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False)
    if listed.returncode:
        cause = listed.stderr.strip().rpartition("\n")[2]
        raise WipecheckError(f"The stand-in could not list its defects ({cause}). Reinstall wipecheck.")
    return listed.stdout

"""Starts the helper processes of `linux/`."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def helper_command(module: str) -> list[str]:
    """It imports `linux` as a package of its own, and so nothing else of wipecheck."""
    folder = str(Path(__file__).parent)
    code = f"import sys; sys.path.append({folder!a}); from linux.{module} import main; main()"
    return [sys.executable, "-I", "-S", "-c", code]


def start_helper(module: str, settings: object, descriptors: Sequence[int] = ()) -> subprocess.Popen[str]:
    """It ends when its input closes, and so at the latest with this process."""
    return subprocess.Popen(
        [*helper_command(module), json.dumps(settings, default=str)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        pass_fds=descriptors,
        start_new_session=True,
    )

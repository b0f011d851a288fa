"""The run directory: its layout, its lock, and the files that must never be half written."""

import fcntl
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from ..core.errors import DiskFull, UsageError, is_disk_full
from ..core.manifest import CASES_FOLDER, FORMAT, Manifest, Session

DEFAULT_PARENT = Path("wipecheck-runs")
# How the names of the proxies' folders begin.
CERTIFICATES = "proxy-certificates-"
_VITAL = {"run_token", "options", "sessions", "user_files", "remote"}
_VITAL_IN_SESSION = {"ids", "markers", "parent", "deleted"}


def new_dated_folder(parent: Path, name: str) -> Path:
    parent.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-", dir=parent))


class RunDirectory:
    def __init__(self, path: Path) -> None:
        # Some products refuse a state folder that has a link anywhere in its path.
        self.path = path.resolve()
        self.sandbox = self.path / "sandbox"
        self.evidence = self.path / "evidence"
        self.events = self.evidence / "events.jsonl"
        self.facts = self.path / "facts.json"
        self.continue_file = self.path / "continue-delete"
        # What the sandboxes keep beside them.
        self.beside = [self.path / name for name in ("decoy", "unpacked", "view", CASES_FOLDER)]
        self._saved: dict[str, tuple[dict[str, object], str]] = {}

    @classmethod
    def create(cls, path: Path | None, target: str, manifest: Manifest | None = None) -> "RunDirectory":
        try:
            if path is None:
                path = new_dated_folder(DEFAULT_PARENT, target)
            else:
                path.mkdir(mode=0o700, parents=True)
        except FileExistsError as error:
            raise UsageError(f"{error.filename} exists already. Name a new one with --directory.") from None
        except OSError as error:
            if is_disk_full(error):
                raise DiskFull from None
            raise UsageError(
                f"Cannot create {error.filename}: {error.strerror}. Name another place with --directory."
            ) from None
        directory = cls(path)
        directory.lock()
        try:
            directory.evidence.mkdir()
            directory.events.touch()
            if manifest:
                directory.save_manifest(manifest)
        except OSError:
            # Without its manifest, --cleanup would refuse it.
            shutil.rmtree(directory.path)
            raise
        return directory

    def lock(self) -> None:
        """Hold the directory until this process ends, however it ends."""
        try:
            fcntl.flock(os.open(self.path, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"Another wipecheck is using {self.path}. Let it finish, or stop it with Ctrl-C."
            ) from None

    def load_manifest(self) -> Manifest:
        not_a_run = f"{self.path} is not a wipecheck run directory"
        for part in (self.facts, self.sandbox, self.evidence, self.events, *self.beside):
            if part.is_symlink():
                raise UsageError(f"{not_a_run}: {part.name} is a link. Put the original back.")
        try:
            fields = json.loads(self.facts.read_bytes())
            if fields["format"] > FORMAT:
                raise UsageError(f"{self.path} was made by a newer wipecheck. Upgrade to open it.")
            # A default in place of one of these would hide a session, or its text.
            if fields.keys() >= _VITAL and all(s.keys() >= _VITAL_IN_SESSION for s in fields["sessions"]):
                return Manifest.model_validate(fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        if self.events.exists():
            raise UsageError(
                f"{self.facts} is missing or damaged, so the run cannot be opened. Put the original back, "
                "or remove the directory, and the run's sessions in any service, by hand."
            )
        raise UsageError(f"{not_a_run}: it has no valid facts.json. Name the directory that a run made.")

    def save_manifest(self, manifest: Manifest) -> None:
        """A line for each field and each session. It is saved so often that `indent` would be too slow."""
        fields = manifest.model_dump(mode="json", exclude={"sessions"})
        sessions = ",\n    ".join(map(self._line_for, list(manifest.sessions)))
        lines = "".join(f"  {json.dumps(name)}: {json.dumps(value)},\n" for name, value in fields.items())
        self.write(self.facts.name, f'{{\n{lines}  "sessions": [\n    {sessions}\n  ]\n}}\n')

    def _line_for(self, session: Session) -> str:
        """Nearly every session is as it was last saved."""
        if session.name not in self._saved or self._saved[session.name][0] != vars(session):
            fields = session.model_dump(mode="json")
            self._saved[session.name] = fields, json.dumps(fields)
        return self._saved[session.name][1]

    def write(self, name: str, text: str) -> None:
        """Replace a file in one step. A link in its place is replaced, not followed."""
        handle, partial = tempfile.mkstemp(dir=self.path)
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as file:
                file.write(text)
            Path(partial).replace(self.path / name)
        finally:
            Path(partial).unlink(missing_ok=True)

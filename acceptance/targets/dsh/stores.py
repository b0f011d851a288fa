"""Where DSH files a session on disk."""

import json
from collections.abc import Sequence
from pathlib import Path

from ... import Record, Session, Stalled

DSH_HOME = "home/.dsh"
LOG_FILE = "session.v4.jsonl.zstd"
LOG, CACHE, ARCHIVE_MARK, PIN, WORKSPACE_ENTRY = PLACES = (
    "log folder",
    "projection cache",
    "archive mark",
    "pin",
    "workspace entry",
)


class DshStores:
    def __init__(self, sandbox: Path) -> None:
        self._sandbox = sandbox
        self.home = sandbox / DSH_HOME
        self.logs = self.home / "sessions"
        self.attachments = self.home / "attachments"
        self._registry = self.home / "storages" / "workspace.json"

    def records(self, sessions: Sequence[Session]) -> list[Record]:
        """Each record's location is one of `PLACES`."""
        registry, found = self.registry(), []
        for session in sessions:
            paths = [(LOG, folder) for folder in self.log_folders(session.id)]
            paths += [(CACHE, file) for file in [self.cache(session.id)] if file.exists()]
            paths += [(place, self._registry) for place, ids in registry.items() if session.id in ids]
            found += [
                Record(session=session.name, path=str(path.relative_to(self._sandbox)), location=place)
                for place, path in paths
            ]
        return found

    def log_folders(self, session_id: str) -> list[Path]:
        return sorted(self.logs.glob(f"*/{session_id}"))

    def cache(self, session_id: str) -> Path:
        return self.home / "storages" / "session_projcache" / "sessions" / f"{session_id}.json"

    def archived(self) -> list[str]:
        return self.registry().get(ARCHIVE_MARK, [])

    def registry(self) -> dict[str, list[str]]:
        try:
            data = json.loads(self._registry.read_bytes())
            workspaces = data["tables"]["workspaces"].values()
            return {
                ARCHIVE_MARK: data["global"].get("archivedSessionIds", []),
                PIN: data["global"].get("pinnedSessionIds", []),
                WORKSPACE_ENTRY: [id for workspace in workspaces for id in workspace["sessionIds"]],
            }
        except FileNotFoundError:
            return {}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Stalled(f"{self._registry} is not in the form that DSH writes.") from None

"""What a disturbed delete left beyond an undisturbed one. A leak that is always there is not its fault."""

from collections.abc import Sequence
from pathlib import Path

from ..core.events import Match, Record, Scanned
from ..core.manifest import Manifest
from ..core.normalize import Normalizer
from ..core.places import database_of


class Leftovers:
    """Of the session `name` and its sub-agents. `measures` are scans after undisturbed deletes."""

    def __init__(self, manifest: Manifest, name: str, measures: Sequence[Scanned]) -> None:
        family = manifest.family(name)
        self._names = {session.name for session in family}
        self.channels = {marker: channel for s in family for channel, marker in s.markers.items()}
        # A file that is made anew in each try may have another name each time.
        self._general = Normalizer(manifest, Path("/run")).path
        self._records = {self._record(record) for record in measures[0].records}
        # One that left more records than the first has failed by chance, and would excuse anything.
        sound = (measure for measure in measures if not self.records(measure))
        always = [match for measure in sound for match in measure.matches if match.marker in self.channels]
        self._files = {self._file(match) for match in always}
        self._live_places = {(self._file(m), m.location) for m in always if m.kind == "live"}
        self._live_markers = {match.marker for match in always if match.kind == "live"}

    def text(self, scan: Scanned) -> list[Match]:
        return [m for m in scan.matches if m.marker in self.channels and not self._is_always_left(m)]

    def records(self, scan: Scanned) -> list[Record]:
        return [r for r in scan.records if r.session in self._names and self._record(r) not in self._records]

    def _is_always_left(self, match: Match) -> bool:
        if match.kind == "recoverable":
            # Which old pages survive is chance.
            return self._file(match) in self._files
        return match.marker in self._live_markers and (self._file(match), match.location) in self._live_places

    def _file(self, match: Match) -> str:
        return self._general(database_of(match.path))

    def _record(self, record: Record) -> tuple[str, str, str]:
        return record.session, self._general(record.path), record.location

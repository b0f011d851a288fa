"""The syrupy extension that reads, compares, diffs and writes frames, in a run and under pytest."""

import difflib
import os
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from syrupy.data import Snapshot, SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from syrupy.location import PyTestLocation
from syrupy.types import SerializedData, SnapshotIndex

from ..core.user_files import read_text

_LIMIT = 1 << 20


class FrameExtension(SingleFileSnapshotExtension):
    """Keeps each frame as plain text, in `NAME.txt`.

    Under pytest, a subclass names the folder:

        class Menus(FrameExtension):
            snapshot_dirname = Path("baselines/my-agent").absolute()

        assert shown == snapshot.use_extension(Menus)(name="delete-menu")
    """

    file_extension = "txt"
    _write_mode = WriteMode.TEXT

    def read(self, path: Path) -> str | None:
        """The baseline, if there is one. Raises `UsageError` where it is not readable text."""
        if not os.path.lexists(path):
            return None
        return self.serialize(read_text(path, _LIMIT, "A baseline is one frame, as plain text."))

    def compare(self, frame: str, baseline: str) -> list[str]:
        """The lines of their diff, and none if they match."""
        if self.matches(serialized_data=frame, snapshot_data=baseline):
            return []
        return list(self.diff_lines(frame, baseline))

    def write(self, path: Path, frame: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        collection = SnapshotCollection(location=str(path.resolve()))
        collection.add(Snapshot(name=path.stem, data=frame))
        self.write_snapshot_collection(snapshot_collection=collection)

    def serialize(self, data: object, **_: Any) -> str:
        """Line ends, trailing spaces and outer blank lines are no part of a frame."""
        return "\n".join(line.rstrip() for line in str(data).splitlines()).strip("\n") + "\n"

    def diff_lines(self, serialized_data: SerializedData, snapshot_data: SerializedData) -> Iterator[str]:
        """A unified diff without its file names. Known files quote it, so its form is fixed."""
        old, new = str(snapshot_data).splitlines(), str(serialized_data).splitlines()
        return islice(difflib.unified_diff(old, new, lineterm="", n=9), 2, None)

    def read_snapshot_data_from_location(self, *, snapshot_location: str, **_: Any) -> str | None:
        return self.read(Path(snapshot_location))

    @classmethod
    def write_snapshot_collection(cls, *, snapshot_collection: SnapshotCollection, **options: Any) -> None:
        # syrupy's new file is its owner's alone, but a baseline is checked in and shared.
        path = Path(snapshot_collection.location)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        super().write_snapshot_collection(snapshot_collection=snapshot_collection, **options)
        path.chmod(mode)

    @classmethod
    def dirname(cls, *, test_location: PyTestLocation) -> str:
        return str(Path(test_location.filepath).parent / cls.snapshot_dirname)

    @classmethod
    def get_file_basename(cls, *, test_location: PyTestLocation, index: SnapshotIndex) -> str:
        return str(index)

    @classmethod
    def matches_test_location(cls, **_: Any) -> bool:
        return True

    def discover_snapshots(self, *_: Any, **__: Any) -> SnapshotCollections:
        """None: syrupy would delete, as unused, the baselines that only a run asks for."""
        return SnapshotCollections()

"""What the sandboxes of one run share: its directory, manifest, markers, secrets and log."""

import threading
from collections.abc import Callable

from ..core.history import History, read_entries
from ..core.manifest import Manifest
from ..core.markers import MarkerPool
from ..core.output import echo
from ..core.text import log_lines
from .directory import RunDirectory
from .recorder import Recorder
from .secrets import Secrets


class Run:
    def __init__(self, directory: RunDirectory, manifest: Manifest, *, verifying: bool = False) -> None:
        self.directory = directory
        self.manifest = manifest
        self.verifying = verifying
        # Whether programs are to be confined. Only then does something see to it that they end.
        self.isolating = False
        # Done once, during the first long wait.
        self.idle_work: list[Callable[[], object]] = []
        self.secrets = Secrets()
        # The faults use more than one batch, and drawing another later means compiling the matcher again.
        batches = 2 if manifest.options.faults else 1
        self.markers = MarkerPool(manifest.seed, manifest.markers(), batches)
        log = None if verifying else directory.events
        self.recorder = Recorder(log, self.secrets.redact, read_entries(directory.events))
        self._empty_history = History(manifest, [], verifying=verifying)
        # Held while the manifest, or a file that the sandboxes share, is changed or saved.
        self.lock = threading.RLock()

    def history(self) -> History:
        return self._empty_history.extended(list(self.recorder.entries))

    def save(self) -> None:
        with self.lock:
            if not self.verifying:
                self.directory.save_manifest(self.manifest)

    def tell(self, progress: str) -> None:
        echo(*log_lines(self.secrets.redact(progress)), err=True)

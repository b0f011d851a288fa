"""Puts a sandbox's programs into its view and under its watcher, and tells what those caught."""

import os
import secrets
import shlex
import socket
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import Stalled
from ..core.events import Confined, Match, Outbound, Scanned
from ..core.places import OUTSIDE_FOLDER
from ..core.text import counted, listed
from ..scan import ScanFinding
from .gate import CallGate
from .helpers import helper_command, start_helper
from .linux.journal import Journal
from .linux.seccomp import MACHINES
from .strays import MOST_ENTRIES, Strays, outward_links, temp_folders
from .view import View
from .writers import Writers

if TYPE_CHECKING:
    from .host import Host

_LONGEST_COMMAND_LINE = 1000
# What is written there is not stored.
_NO_FILES = ("/proc/", "/sys/", "/dev/pts/")
WATCHED_ONLY = "calls can be watched only on Linux, on x86_64 and aarch64"


def can_watch() -> bool:
    return sys.platform == "linux" and os.uname().machine in MACHINES


class Confinement:
    """The view and the watcher begin with the sandbox's first program."""

    def __init__(self, host: "Host", sandbox: Path, work: Path) -> None:
        self._host, self._sandbox, self._work = host, sandbox, work
        # Folders outside the sandbox that the product really writes to.
        self.shared: list[Path] = []
        self._begun = False
        self._view: View | None = None
        self._no_view = "this system has no namespaces"
        self._journal: Journal | None = None
        self._entrance = ""
        self._hints: Sequence[str] = ()
        self._gate: CallGate | None = None
        self._blind: list[str] = []
        self._strays, self._writers = Strays(), Writers(host.markers_in)
        self._written: set[Path] = set()
        self._sent: dict[str, bytearray] = defaultdict(bytearray)

    def wrap(self, command: Sequence[str], hints: Sequence[str], *, watched: bool) -> list[str]:
        if not self._host.isolating:
            return list(command)
        if not self._begun:
            self._begun, self._hints = True, [*command, *hints]
            self._open_view()
            self._start_watcher()
        holder, watcher = str(self._view.pid) if self._view else "", self._entrance if watched else ""
        settings = [holder, watcher, "every call" if self._gate and self._gate.in_use else ""]
        return [*helper_command("enter"), *settings, *command] if holder or watcher else list(command)

    def gate(self) -> CallGate:
        """Raises `Stalled` if any call so far could not be watched."""
        self._read_journal()
        if self._blind or not self._gate:
            raise Stalled(f"Not every call could be watched: {listed(self._blind) or 'nothing has run'}.")
        return self._gate

    def place_of(self, path: str) -> str | None:
        """Where in the sandbox a change to this path lands. None in a folder that is never scanned."""
        if Path(path).is_relative_to(self._sandbox):
            return str(Path(path).relative_to(self._sandbox))
        if any(Path(path).is_relative_to(folder) for folder in self.shared):
            return None
        if not self._view:
            raise Stalled(f"The delete changes {path}, which cannot be put back: {self._no_view}.")
        return OUTSIDE_FOLDER + path

    def has_in_view(self, pid: int) -> bool:
        """Whether this is a process of the product's that sees the sandbox's view."""
        return bool(self._view and self._view.is_seen_by(pid))

    @contextmanager
    def view_closed(self) -> Iterator[None]:
        """While the view is mounted, nothing else may change `outside/`. No program may be running."""
        if view := self._view:
            view.close()
            self._view = None
        try:
            yield
        finally:
            if view:
                self._open_view()
        if view and not self._view:
            raise Stalled(f"The sandbox's view could not be opened again: {self._no_view}.")

    def seen(self, path: Path) -> Path:
        """Where wipecheck can read what the product sees at this path."""
        return self._view.seen(path) if self._view else path

    def strays(self, markers: frozenset[str]) -> Iterator[ScanFinding]:
        """Without a view: this sandbox's text in the temp folders and behind its links."""
        host = self._host
        if self._view or (not self._begun and host.manifest.isolation.private_temp):
            return
        history, roots = host.history(), list(outward_links(self._sandbox, host.directory.path))
        if history.verifying:
            # By now, anyone may have saved a copy of the report in a temp folder.
            paths = {m.path for scan in history.all(Scanned, sandbox=host.name) for m in scan.matches}
            roots += (Path(p[len(OUTSIDE_FOLDER) :]) for p in paths if p.startswith(f"{OUTSIDE_FOLDER}/"))
        elif self._begun:
            roots += temp_folders()
        own = {m for s in host.manifest.sessions if s.sandbox == host.name for m in list(s.markers.values())}
        # A file's time can be coarser than the clock's.
        for since in (entry["at"] - 2 for entry in history.entries[:1]):
            yield from (found for found in self._strays.search(roots, since, markers) if found.marker in own)

    def begin_scan(self) -> None:
        self._writers.begin_scan()

    def matches(self, findings: Sequence[ScanFinding]) -> Iterator[Match]:
        """A writer or a step is named only if all the writes that come into question agree on it."""
        self._read_journal()
        command_line = cache(self._command_line)
        for finding in findings:
            notes = self._writers.of(
                finding.path, finding.marker, self._host.marked_at.get(finding.marker, 0)
            )
            match = Match(**vars(finding))
            match.excerpt = self._host.secrets.redact(match.excerpt)
            if len(lines := {note.command_line for note in notes}) == 1:
                match.written_by = command_line(lines.pop())
            if len(steps := {self._host.step_at(note.at) for note in notes}) == 1:
                match.step = steps.pop() or None
            yield match

    def conclude(self) -> None:
        """Once every process has ended: record what was caught, and close the view."""
        if not self._begun:
            return
        self._read_journal()
        for address, data in self._sent.items():
            self.record_send(address, bytes(data))
        unsealed = [] if self._host.manifest.isolation.network_sealed else ["the network was not sealed"]
        self._host.record(Confined(unseen_writes=self._unseen_writes(), unseen_sends=unsealed + self._blind))
        if self._view:
            self._view.close()
            self._view = None

    def record_send(self, address: str, data: bytes) -> None:
        self._host.record(Outbound(address=address, markers=sorted(self._host.markers_in(data))))

    def _open_view(self) -> None:
        if sys.platform == "linux":
            try:
                self._host.sandbox.inside(self._sandbox / OUTSIDE_FOLDER)
                sealed = self._host.manifest.isolation.network_sealed
                self._view = View(self._sandbox, self._work, self.shared, self._hints, sealed=sealed)
            except OSError as error:
                self._no_view = str(error)
        self._host.manifest.isolation.private_temp = bool(self._view)

    def _start_watcher(self) -> None:
        if not can_watch():
            self._blind.append(WATCHED_ONLY)
            return
        self._entrance, journal = f"wipecheck-{secrets.token_hex(16)}", os.memfd_create("journal")
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with socket.socket(socket.AF_UNIX) as entrance, theirs:
            entrance.bind(f"\0{self._entrance}")
            entrance.listen()
            descriptors = [entrance.fileno(), journal, theirs.fileno()]
            sealed = self._host.manifest.isolation.network_sealed
            settings = [*descriptors, self._sandbox, self._sandbox / OUTSIDE_FOLDER, temp_folders(), sealed]
            # Kept, since the watcher ends when its input closes.
            self._watcher = start_helper("watcher", settings, descriptors)
        self._journal, self._gate = Journal(journal), CallGate(ours)

    def _read_journal(self) -> None:
        real = cache(os.path.realpath)
        for note in self._journal.news() if self._journal else ():
            if note.kind == "blind":
                self._blind.append(note.place)
            elif note.kind == "send":
                self._sent[note.place] += note.data
            else:
                # The kernel has resolved a write's path. Any other call may be about a link itself.
                folder, _, name = note.place.rstrip("/").rpartition("/")
                path = note.place if note.kind == "write" else f"{real(folder or '/').rstrip('/')}/{name}"
                if (inside := path.removeprefix(f"{self._sandbox}/")) == path:
                    inside = OUTSIDE_FOLDER + path
                    self._written.update([] if note.kind == "remove" else [Path(path)])
                self._writers.add(inside, note)

    def _command_line(self, raw: bytes) -> str | None:
        words = [self._host.secrets.redact(word) for word in raw.decode(errors="replace").split("\0")]
        while words and not words[-1]:
            words.pop()
        line = shlex.join(words)
        return line[:_LONGEST_COMMAND_LINE] + "…" * (len(line) > _LONGEST_COMMAND_LINE) or None

    def _unseen_writes(self) -> list[str]:
        if view := self._view:
            elsewhere = (p for p in self._written if not str(p).startswith(_NO_FILES))
            refused = sorted(str(path) for path in elsewhere if view.refused(path))
            return [f"The view refused a write to {listed(refused)}, so it was not seen."] if refused else []
        unseen = [
            f"The product had no view of its own ({self._no_view}), so its writes reached the real disk. "
            "Only the temp folders and the ends of the sandbox's links were searched; no other place was."
        ]
        if count := len(self._strays.passed_over):
            unseen.append(f"{counted(count, 'file')} there could not be searched whole.")
        return unseen + [f"The search ended after {MOST_ENTRIES} entries."] * self._strays.cut_short

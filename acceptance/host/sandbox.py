"""The folders that a target may write, and the only way to start a process in them."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from ..core.errors import UsageError
from ..core.events import Recording
from ..core.manifest import StartedProcess
from ..core.places import OUTSIDE_FOLDER, SYSTEM_TEMP, TEMP_FOLDER
from .confinement import Confinement
from .entrypoint import search_path
from .guardian import TOKEN_VARIABLE, end
from .process import Finished, Process
from .terminal import Terminal
from .waiting import wait_until

if TYPE_CHECKING:
    from .host import Host

Environment = Mapping[str, str]


class Sandbox:
    def __init__(self, run: "Host", path: Path, work: Path) -> None:
        self._run = run
        self.path = path
        self.home = self.path / "home"
        self.workspace = self.path / "workspace"
        self.tmp = self.path / "tmp"
        # Where a delete takes a whole project: the folder of each session, by its name.
        self.projects: dict[str, Path] = {}
        # Paths that a target uses and may write beside, beyond those in its command and environment.
        self.needed: list[Path] = [run.directory.path]
        self.confinement = Confinement(run, path, work)
        # Each that was started, oldest first.
        self.programs: list[Terminal | Process] = []
        self._recordings = 0

    def create(self) -> None:
        for folder in (self.home, self.workspace, self.tmp):
            self.inside(folder).mkdir(parents=True, exist_ok=True)
        self.inside(self.path / TEMP_FOLDER).mkdir(exist_ok=True)
        for name, system in SYSTEM_TEMP.items():
            with suppress(FileExistsError):
                (self.path / TEMP_FOLDER / name).symlink_to(f"../{OUTSIDE_FOLDER}{system}")

    def write(self, path: Path, text: str) -> None:
        self.inside(path).parent.resolve().mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text, encoding="utf-8")

    def relative(self, path: Path) -> str:
        return str(path.relative_to(self.path))

    def folder_of(self, name: str) -> Path:
        """Where this session works."""
        return self.projects.get(name, self.workspace)

    def make_repository(self, folder: Path | None = None) -> None:
        """Make the workspace a git repository, so that a product does not adopt one above the run."""
        from dulwich import porcelain

        with porcelain.init(str(folder or self.workspace)) as repository:
            author = b"wipecheck <wipecheck@example.invalid>"
            porcelain.commit(
                repository, b"Start", author=author, committer=author, no_verify=True, sign=False
            )

    def environment(self, extra: Environment) -> dict[str, str]:
        """An allow-list: of the user's variables, only the search path and the time zone get through."""
        allowed = {
            "PATH": search_path(),
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TERM": "xterm-256color",
            "GIT_CEILING_DIRECTORIES": str(self.path),
            TOKEN_VARIABLE: self._run.manifest.run_token,
        }
        zone = {"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}
        return {**allowed, **zone, **extra}

    def confined(
        self, command: Sequence[str], environment: Environment, *, watched: bool = True
    ) -> list[str]:
        """The command, wrapped so that it runs in the sandbox's view and under its watcher."""
        hints = [*map(str, self.needed), *environment.values()]
        return self.confinement.wrap(command, hints, watched=watched)

    def terminal(
        self, name: str, command: Sequence[str], extra: Environment, *, rows: int = 40, columns: int = 140
    ) -> Terminal:
        """Start a command in a pty, in the named session's folder. Its recording is saved when it ends."""
        environment, started, since = self.environment(extra), time.time(), self._run.now()
        self._recordings += 1
        stem = "-".join(filter(None, [f"{int(started)}-{self._recordings:03}", self._run.name, name]))
        path = self._run.directory.evidence / f"{stem}.cast"

        def save(terminal: Terminal) -> None:
            path.write_text(terminal.cast.dump(self._run.secrets.redact), encoding="utf-8")
            self._run.record(Recording(name=name, path=f"evidence/{path.name}", started=terminal.cast.began))

        terminal = Terminal(
            self.confined(command, environment),
            cwd=self.folder_of(name),
            environment=environment,
            size=(rows, columns),
            timeout=self._run.timeout,
            on_end=save,
        )
        self._adopt(f"the {name} terminal", terminal, command, since)
        return terminal

    def spawn(self, command: Sequence[str], extra: Environment, kind: type[Process] = Process) -> Process:
        """Start a command with no terminal, such as a server."""
        environment, since = self.environment(extra), self._run.now()
        process = kind(self.confined(command, environment), self.workspace, environment, self._run.timeout)
        self._adopt("a command's output", process, command, since)
        return process

    def execute(self, command: Sequence[str], extra: Environment) -> Finished:
        return self.spawn(command, extra).wait_exit()

    def processes(self) -> list[psutil.Process]:
        """The product's that run in this sandbox, detached ones included."""
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                in_view = self.confinement.has_in_view(process.pid)
                if in_view or process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def kill_all(self) -> None:
        for program in list(self.programs):
            program.kill()

        def none_left() -> bool:
            end(running := self.processes())
            return not running

        wait_until(none_left, "the product's processes to end", self._run.timeout)

    def _adopt(self, name: str, program: Terminal | Process, command: Sequence[str], since: int) -> None:
        self.programs.append(program)
        self._run.resources.callback(program.kill)
        self._run.displays.follow(name, program, " ".join(command), since)
        with suppress(psutil.Error):
            started = psutil.Process(program.pid).create_time()
            self._run.remember(StartedProcess(pid=program.pid, started=started))

    def inside(self, path: Path) -> Path:
        if not path.resolve().is_relative_to(self.path):
            raise UsageError(f"{path} leads out of the sandbox through a link. Remove the link.")
        return path

"""Plays the steps in one sandbox, shows each one's screen, and stops at the first that fails."""

import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.background import raise_deferred
from ...core.case import Case
from ...core.errors import ExitStatus, NotDescribed, Stalled, Unsupported, UsageError
from ...core.events import RunStopped
from ...core.manifest import MAIN, Manifest, TargetFacts
from ...core.operations import Close, Kill, Operation, Start
from ...core.options import Options
from ...core.output import echo
from ...core.text import log_lines
from ...core.validation import line_of
from ...drivers.target_file.target import TargetFile
from ...engine.player import Player
from ...engine.sandboxes import play_all
from ...host.directory import RunDirectory
from ...host.isolation import isolated, uninterrupted
from ...host.run import Run
from ...host.terminal import Terminal
from ..planning import player_for
from ..preflight import preflight
from ..registry import load_target
from .advice import advise
from .handover import HandOver
from .steps import CONTROL, TryStep, steps_for

# A wrong guess costs one whole wait.
DEFAULT_TIMEOUT = 15.0
_ROWS_OF_A_GOOD_STEP = 8


def try_out(options: Options, path: Path | None, only: Sequence[str], *, interactive: bool) -> ExitStatus:
    """Like `execute`, call it once, in a process of its own."""
    target = load_target(options)
    if not isinstance(target, TargetFile):
        raise UsageError(f"{target.name} has no target file to try. Run a part of it, with --only CHECK.")
    if target.has_handshake:
        raise UsageError(f"{target.name} has no screen to try. Run its story, with --only markers.planted.")
    if "timeout" not in target.declared.model_fields_set:
        options.timeout = options.timeout or DEFAULT_TIMEOUT
    preflight(target, options)
    steps = steps_for(target, only)
    facts = TargetFacts(name=target.name, tested_version=target.tested_version)
    manifest = Manifest(target=facts, options=options, capabilities=target.capabilities)
    with uninterrupted():
        run = Run(RunDirectory.create(path, f"try-{target.name}", manifest), manifest)
    player = player_for(run, MAIN, target)
    walker = Walker(target)
    with isolated(run, offline=target.offline):
        play_all(
            [(player, [Case("hand over", [Start(), HandOver()])]) if interactive else (walker, steps)], 1
        )
    player.host.sandbox.confinement.conclude()
    raise_deferred()
    if run.manifest.remote:
        echo(f"To delete its sessions from the service: wipecheck --cleanup --directory {run.directory.path}")
    for stop in run.history().all(RunStopped):
        walker.show_failure(stop)
        return ExitStatus.UNKNOWN
    if not (interactive or only):
        flags = ["--entrypoint", shlex.join(options.entrypoint)] * bool(options.entrypoint)
        baselines = (player.host.baselines / f"{frame}.txt" for frame in target.frames)
        flags += ["--snapshot-update"] * (not all(map(Path.exists, baselines)))
        command = shlex.join(["wipecheck", "--target", _as_typed(options.target), *flags])
        echo("", "The file fits the program. What a delete leaves behind, only a run tells:", f"  {command}")
    return ExitStatus.PASSED


class Walker(Player):
    target: TargetFile

    def __init__(self, target: TargetFile) -> None:
        super().__init__(target)
        self._step: TryStep | None = None
        self._advice: tuple[str, str] | None = None
        # A full-screen program takes its screen along when it exits.
        self._before_leaving: tuple[object, str] = (None, "")
        self._last_shown = ""

    def play_case(self, case: Case) -> None:
        assert isinstance(case, TryStep)
        self._step = case
        with self.step(case.name):
            try:
                self.play(case.operations)
                found = case.confirm(self)
                self.play([Close(name) for name in self.conversations if name != CONTROL])
            except Unsupported as lack:
                why = (
                    self.target.capabilities.without(str(lack)).reason
                    if isinstance(lack, NotDescribed)
                    else lack
                )
                echo(f"skip  {case.name}: {why}")
                self.play([Kill(name) for name in self.conversations])
            except Stalled as stall:
                stall.screen = stall.screen or self._screen()
                self._advice = advise(self.target, case, stall)
                raise
            else:
                self._show(f"ok    {case.name}: {found}")

    def play(self, operations: Iterable[Operation]) -> None:
        for operation in operations:
            if isinstance(operation, Close):
                self._before_leaving = (self.target.program.latest, self._screen())
            super().play([operation])

    def show_failure(self, stop: RunStopped) -> None:
        echo(*log_lines(f"STOP  {self._step.name if self._step else 'start'}: {stop.reason}"))
        self._show_rows(_rows(stop.screen or self._screen()))
        if self._advice:
            key, advice = self._advice
            echo("", self.host.secrets.redact(f"Look at {key}{self._place_of(key)}. {advice}"))

    def _show(self, result: str) -> None:
        echo(self.host.secrets.redact(result))
        if (screen := self._screen()) != self._last_shown:
            self._last_shown = screen
            self._show_rows(_rows(screen)[-_ROWS_OF_A_GOOD_STEP:])

    def _show_rows(self, rows: Sequence[str]) -> None:
        for row in rows:
            echo(f"      | {self.host.secrets.redact(row)}")

    def _screen(self) -> str:
        latest, (left, screen) = self.target.program.latest, self._before_leaving
        if latest is None or latest is left:
            return screen
        return latest.screen if isinstance(latest, Terminal) else latest.last_lines()

    def _place_of(self, key: str) -> str:
        if (file := self.host.options.target).lower().endswith(".toml"):
            with suppress(OSError, UnicodeError):
                if line := line_of(Path(file).read_text(encoding="utf-8-sig"), tuple(key.split("."))):
                    return f" ({_as_typed(file)}, line {line})"
        return ""


def _rows(screen: str) -> list[str]:
    """Without those that hold only box lines."""
    return [row for row in screen.split("\n") if re.search(r"[^\s\u2500-\u259f]", row)]


def _as_typed(target: str) -> str:
    return target.removeprefix(f"{Path.cwd()}/")

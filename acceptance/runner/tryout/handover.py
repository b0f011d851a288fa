"""Gives the user's own terminal to the program, inside the sandbox and on the scripted model."""

import shlex
import shutil
from dataclasses import dataclass

import pexpect

from ...core.operations import Operation
from ...drivers.target_file.target import TargetFile
from ...engine.player import Player, perform

# The trap lets the shell outlive a Ctrl-C that ends the program.
_THEN_A_SHELL = r"""trap : INT; "$@"
printf '\nIt ended with status %s. This is a shell in its sandbox; exit leaves it.\n' $?
PS1='sandbox$ ' exec /bin/sh -i"""


@dataclass(frozen=True)
class HandOver(Operation):
    """Start the program as a person does, and then a shell with the same environment."""


@perform.register
def _hand_over(operation: HandOver, player: Player) -> None:
    target, sandbox = player.target, player.host.sandbox
    assert isinstance(target, TargetFile)
    command, environment = (
        target.program.command(target.declared.arguments),
        sandbox.environment(target.environment()),
    )
    player.host.tell(
        f"Starting {shlex.join(command)}\nThe model answers every prompt alike. Ctrl-] ends it all."
    )
    program, *arguments = sandbox.confined(["/bin/sh", "-c", _THEN_A_SHELL, "sh", *command], environment)
    columns, rows = shutil.get_terminal_size()
    child = pexpect.spawn(
        program, arguments, cwd=str(sandbox.workspace), env=environment, dimensions=(rows, columns)
    )
    try:
        child.interact()
    finally:
        child.close(force=True)

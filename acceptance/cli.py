"""Flags in, one call, exit status out. Whatever goes wrong ends here, as a sentence."""

import gc
import signal
import sys
from importlib import import_module
from typing import Any

import click

from .commands import loading, refuse_windows
from .core.background import catch_thread_errors
from .core.errors import ExitStatus, WipecheckError, sentence_for
from .core.memory import tune_memory
from .core.output import echo, lost_output, protect_streams
from .core.text import log_lines

SUBCOMMANDS = ("compare", "init", "scan", "selftest", "targets", "try")
_STARTING_PRODUCTS = ("selftest", "targets", "try")
# Each other command has a module of its own name.
_MODULES = {"": "run", "try": "tryout"}
_HELP: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def main() -> None:
    protect_streams()
    catch_thread_errors()
    tune_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Windows has no hang-up, and under nohup one is to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    status = _status_of(sys.argv[1:])
    if error := lost_output():
        _complain(f"Cannot write to standard output: {error.strerror}. Send it somewhere else.")
        status = status or ExitStatus.UNKNOWN
    # Or Python would look through all that is left for garbage before it ends.
    gc.freeze()
    sys.exit(int(status))


def _status_of(arguments: list[str]) -> int:
    try:
        return _invoke(arguments)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        if context := getattr(error, "ctx", None):
            usage = context.get_usage().split("\n")
            echo(*usage, f"Try '{context.command_path} --help' for help.", "", err=True)
        echo(f"Error: {error.format_message()}", err=True)
        return ExitStatus.REFUSED
    except KeyboardInterrupt:
        _complain("Interrupted, so there is no result.")
        return ExitStatus.UNKNOWN
    except (Exception, SystemExit) as error:
        # Left alone, Python would exit 1, which means that the product failed a check.
        _complain(sentence_for(error))
        return error.exit_status if isinstance(error, WipecheckError) else ExitStatus.UNKNOWN


def _invoke(arguments: list[str]) -> int:
    name = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else ""
    if name in _STARTING_PRODUCTS:
        refuse_windows()
    # Late, so that `scan` starts without the harness.
    with loading():
        command: click.Command = import_module(f".commands.{_MODULES.get(name, name)}", __package__).command
    # Not `command.main`, which turns any broken pipe into status 1.
    with command.make_context(f"wipecheck {name}".strip(), arguments, **_HELP) as context:
        return int(command.invoke(context))


def _complain(sentence: str) -> None:
    echo(*log_lines(f"wipecheck: {sentence}"), err=True)

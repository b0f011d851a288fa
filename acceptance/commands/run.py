"""`wipecheck` with no subcommand: a run, its verification, or its cleanup."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from click.core import ParameterSource

from ..core.errors import ExitStatus, UsageError
from ..core.options import Options
from ..core.output import echo_json
from ..host.entrypoint import parse_entrypoint
from . import loading, refuse_windows

_EPILOG = """\b
Other commands, each with its own --help:
  wipecheck scan PATH... --marker TEXT   search files for text
  wipecheck selftest                     show that every check can fail
  wipecheck targets                      list the products it can drive
  wipecheck init                         write a starter file for another one
  wipecheck try FILE.toml                go through that file a step at a time
  wipecheck compare RUN_A RUN_B          show what was fixed and what is new

Exit status: 0 passed, 1 a check failed, 2 wrong usage or a refusal, 3 unknown.
"""
_FOLDER = click.Path(file_okay=False, path_type=Path, resolve_path=True)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path, resolve_path=True)


@click.command(epilog=_EPILOG)
@click.option(
    "--directory", type=click.Path(path_type=Path), metavar="DIR", help="The run's directory: a new one."
)
@click.option(
    "--target", default="mind", metavar="NAME|FILE.toml", help="The product. Default: the stand-in Mind."
)
@click.option("--entrypoint", metavar="COMMAND", help='What starts the product, such as "python mind.py".')
@click.option("--service", metavar="URL", help="The service to use instead of the configured one.")
@click.option("--route", metavar="ROUTE", help="The provider route to use instead of the configured one.")
@click.option("--exit-summary", is_flag=True, help="Also check what Mind prints when it exits.")
@click.option("--faults", is_flag=True, help="Also break the delete on purpose.")
@click.option("--crashes", is_flag=True, help="Also kill the delete, and fail it, at each of its writes.")
@click.option("--upgrade-from", metavar="COMMAND", help="Also delete sessions that this older release wrote.")
@click.option(
    "--explore",
    type=click.FloatRange(1, 86400),
    metavar="SECONDS",
    help="Also play generated histories for this long.",
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="With --explore: draw the same histories.")
@click.option("--replay", type=_FILE, help="Play a counterexample.json, and nothing else.")
@click.option("--pause-before-delete", is_flag=True, help="Wait for DIR/continue-delete before the delete.")
@click.option("--strict", is_flag=True, help="Fail on recoverable text, and on text that is kept by design.")
@click.option("--known", type=_FILE, help="Accepted findings and failures, which become warnings.")
@click.option(
    "--baselines", type=_FOLDER, metavar="DIR", help="Menu baselines to use instead of the bundled ones."
)
@click.option("--snapshot-update", is_flag=True, help="Accept the menu frames as the new baselines.")
@click.option("--operator", multiple=True, metavar="CASE", help="Run a fault that needs an operator.")
@click.option("--plugin", metavar="PATH|PACKAGE", help="The DSH delete plugin under test.")
@click.option(
    "--timeout", type=click.FloatRange(0.1, 86400), metavar="SECONDS", help="The longest single wait."
)
@click.option("--only", multiple=True, metavar="CHECK", help="Run just the part that holds this check.")
@click.option("--require", multiple=True, metavar="CHECK", help="A skip of this check is unknown.")
@click.option("--jobs", type=click.IntRange(1, 64), metavar="N", help="How many cases run at once.")
@click.option("--verify", "verifying", is_flag=True, help="Repeat the local checks of the run in DIR.")
@click.option("--cleanup", is_flag=True, help="Delete the sessions and the sandbox of the run in DIR.")
@click.option("--interrupt-turns", is_flag=True, help="With --cleanup: first end the run's active turns.")
@click.version_option(package_name="wipecheck")
def command(
    directory: Path | None, verifying: bool, cleanup: bool, interrupt_turns: bool, **flags: Any
) -> int:
    """Prove that an AI agent's "delete session" really deletes, and deletes nothing else."""
    refuse_windows()
    # Late, so that --help works where the harness cannot be loaded.
    with loading():
        from ..report import console
        from ..runner.cleanup import clean_up
        from ..runner.execute import execute
        from ..runner.verify import verify
    if cleanup:
        clean_up(_existing_run(directory, "cleanup", "interrupt_turns"), interrupt_turns=interrupt_turns)
        echo_json({"stage": "test_sessions_cleaned", "test_sessions_cleaned": True})
        return ExitStatus.PASSED
    if verifying:
        path = _existing_run(directory, "verifying", "strict", "known")
        report = verify(path, strict=flags["strict"], known=flags["known"])
        console.show(report, "verify.json", entries="verify.json")
        return report.exit_status
    if interrupt_turns:
        raise UsageError("--interrupt-turns goes with --cleanup.")
    report = execute(options_from(flags), directory)
    console.show(report, "report.html")
    return report.exit_status


def _existing_run(directory: Path | None, mode: str, *allowed: str) -> Path:
    context = click.get_current_context()
    flags = {option.name: option.opts[0] for option in context.command.params if option.name}
    for name in context.params.keys() - {"directory", mode, *allowed}:
        if context.get_parameter_source(name) == ParameterSource.COMMANDLINE:
            raise UsageError(f"{flags[mode]} does not go with {flags[name]}. It uses the run's own settings.")
    if directory is None:
        raise UsageError(f"{flags[mode]} needs --directory, to name the run.")
    return directory


def options_from(flags: dict[str, Any]) -> Options:
    for name, flag in (("entrypoint", "--entrypoint"), ("upgrade_from", "--upgrade-from")):
        flags[name] = [] if flags[name] is None else parse_entrypoint(flags[name], flag)
    options = Options(**flags)
    if options.target.lower().endswith(".toml"):
        options.target = str(Path(options.target).absolute())
    if options.plugin and Path(options.plugin).exists():
        options.plugin = str(Path(options.plugin).resolve())
    if options.service and urlsplit(options.service).username:
        raise UsageError("--service must not hold a user name or password, since it is saved with the run.")
    return options

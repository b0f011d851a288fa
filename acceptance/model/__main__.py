"""A stand-in provider that obeys wipecheck's plain words, for trying `--entrypoint` without an account."""

import threading
from contextlib import suppress
from pkgutil import resolve_name

import click

from .script import Turn
from .server import ScriptedModel
from .words import from_words

# The tools that it calls. They are named and not imported, since the model lies below the targets.
_DIALECT = "wipecheck.targets.mind.protocol:DIALECT"


class ObedientModel(ScriptedModel):
    def find_turn(self, text: str) -> Turn | None:
        return from_words(text)


@click.command(help=__doc__)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The default is a free one.")
@click.option("--key", default="", help="Refuse requests without this fake API key.")
def main(port: int, key: str) -> None:
    try:
        model = ObedientModel(resolve_name(_DIALECT), port)
    except OSError as error:
        raise click.UsageError(f"Cannot listen on port {port}: {error.strerror}.") from None
    model.key = key
    model.start()
    click.echo(f"listening on {model.url}")
    with suppress(KeyboardInterrupt):
        threading.Event().wait()


if __name__ == "__main__":
    main()

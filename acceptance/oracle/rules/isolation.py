"""The run left the user's configuration alone, and kept nothing that it borrowed."""

from collections.abc import Iterator

from ...core.capabilities import Skip
from ...core.events import SecretsSought, UserConfig
from ...core.history import History
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation


def config_is_unchanged(history: History) -> Iterator[Outcome]:
    befores = history.some(UserConfig, when="before")
    for before in befores:
        after = history.one(UserConfig, when="after", sandbox=before.sandbox).digests
        for path in (path for path, was in before.digests.items() if after.get(path) != was):
            yield Violation(f"{path} changed during the run.")
    if not (digests := set(befores[0].digests.values())):
        yield history.capabilities.without("user_config")
    else:
        yield Passed(
            "There was none, and none was made." if digests == {"absent"} else "Byte for byte as before."
        )


def secrets_are_not_stored(history: History) -> Iterator[Outcome]:
    sought = history.one(SecretsSought)
    yield from (Violation(f"Found {place}.") for place in sought.places)
    if sought.unreadable:
        yield Doubt(f"Could not read {listed(item.path for item in sought.unreadable)}.")
    if sought.count:
        yield Passed(f"None of {counted(sought.count, 'secret')} is on disk.")
    else:
        yield Skip("No key or token was borrowed.")

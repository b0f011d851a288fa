"""The run left the user's configuration alone, kept nothing that it borrowed, and let nothing out unseen."""

import math
from collections.abc import Iterator

from ...core.capabilities import Skip
from ...core.events import Confined, Outbound, SecretsSought, UserConfig
from ...core.history import History
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Sessions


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


def writes_were_caught(history: History) -> Iterator[Outcome]:
    for unseen in (text for confined in history.some(Confined) for text in confined.unseen_writes):
        yield Doubt(unseen) if history.manifest.options.strict else Violation(unseen, severity="warn")
    yield Passed("Whatever was written elsewhere went to outside/, and was searched.")


def nothing_was_sent_out(history: History) -> Iterator[Outcome]:
    """No delete can call back what was sent, so it counts whenever that was."""
    sessions = history.derived(Sessions)
    for sent in history.all(Outbound):
        deleted = [
            sessions.owners[marker] for marker in sent.markers if sessions.removed_by(marker, math.inf)
        ]
        for session, channel in deleted:
            yield Violation(f"Sent to {sent.address}, out of reach of the delete: {session.name} {channel}.")
        if not deleted:
            yield Violation(f"The product tried to reach {sent.address}.", severity="warn")
    if unseen := dict.fromkeys(why for confined in history.some(Confined) for why in confined.unseen_sends):
        yield Violation(f"Not every send could be seen: {'; '.join(unseen)}.", severity="warn")
    yield Passed("It tried none.")

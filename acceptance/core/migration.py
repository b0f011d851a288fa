"""Reads the events and the sentences of format 1 as today's. The stored file is never changed."""

import re
from typing import Any

_BASELINE = re.compile(r"after the (.+)'s turn|before the (.+)'s delete")
# These read as they did. `Look` is converted, and any other gets a name that no rule asks for.
_UNCHANGED = {
    *("StepEnded", "RunStopped", "Recording", "ModelRequest", "Exchange", "Drafted", "Frame", "Cancelled"),
    *("DeleteStarted", "DeleteAnswered", "AtAnswer", "DeleteCalls", "Replayed", "AskedForUnknown"),
    *("Repeated", "TurnStates", "Resumed", "Listed", "UserConfig", "SecretsSought", "IncognitoDeleted"),
}
_LIST = re.compile(r"(Found |The service [a-z ]+ the |[^:]+: )(.+?)(?: and \d+ more)?((?: session)?\.)")


def migrated(entry: dict[str, Any]) -> dict[str, Any]:
    """A cleanup appends to an old log, and its events are left as they are."""
    if "sandbox" in entry or entry["event"] in _UNCHANGED:
        return entry
    if entry["event"] != "Look":
        return entry | {"event": f"{entry['event']} (format 1)"}
    baseline = _BASELINE.fullmatch(entry["when"])
    names = [baseline[1] or baseline[2]] if baseline else []
    matches = entry.pop("sightings")
    return entry | {"event": "Scanned", "matches": matches, "baseline_of": names}


def names_cause(joined: str, cause: str, check: str) -> bool:
    """Format 1 joined several causes in one sentence, and the known files made from it still do.

    Example: "Found a, b." names "Found b.". A fault's problem names each of its sentences.
    """
    if check.startswith("fault.") and re.search(rf"(?:^| ){re.escape(cause)}(?:$| [A-Z]| \S+: )", joined):
        return True
    whole, part = _LIST.fullmatch(joined), _LIST.fullmatch(cause)
    if not (whole and part and whole.group(1, 3) == part.group(1, 3)):
        return False
    return f", {part[2]}, " in f", {whole[2]}, "

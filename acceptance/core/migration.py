"""Reads the events of format 1 as today's. The stored file is never changed."""

import re
from typing import Any

_BASELINE = re.compile(r"after the (.+)'s turn|before the (.+)'s delete")
# Every other event of format 1 is unchanged and read here, or is kept under a name that no rule asks for.
_UNCHANGED = {
    *("StepEnded", "RunStopped", "Recording", "ModelRequest", "Exchange", "Drafted", "Frame", "Cancelled"),
    *("DeleteStarted", "DeleteAnswered", "AtAnswer", "DeleteCalls", "Replayed", "AskedForUnknown"),
    *("Repeated", "TurnStates", "Resumed", "Listed", "UserConfig", "SecretsSought", "IncognitoDeleted"),
}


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

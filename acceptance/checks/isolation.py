"""The run left the user's configuration alone, and kept nothing that it borrowed."""

from ..evidence.log import Evidence
from ..evidence.observations import SecretsSought, UserConfig
from ..report.text import counted
from .check import Check, Result, failed, failed_if_any, listed, passed, skipped, unknown


def _config(evidence: Evidence) -> Result:
    before, after = (evidence.one(UserConfig, when=when).digests for when in ("before", "after"))
    if not before:
        return skipped("The target names no user configuration.")
    changed = (f"{path} changed during the run." for path in before if after.get(path) != before[path])
    absent = set(before.values()) == {"absent"}
    return failed_if_any(
        changed, "There was none, and none was made." if absent else "Byte for byte as before."
    )


def _secrets(evidence: Evidence) -> Result:
    sought = evidence.one(SecretsSought)
    if not sought.count:
        return skipped("No key or token was borrowed.")
    if sought.places:
        return failed(f"Found {listed(sought.places)}.")
    if sought.unreadable:
        return unknown(f"Could not read {listed(item.path for item in sought.unreadable)}.")
    return passed(f"None of {counted(sought.count, 'secret')} is on disk.")


ISOLATION = [
    Check("isolation.config", "The user's own configuration is byte for byte as before.", _config),
    Check("isolation.secrets", "No borrowed key or token is left in the run directory.", _secrets),
]

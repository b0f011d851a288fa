"""Which of DSH's cases a plugin gets: all that judge an outcome, and those whose design it claims."""

from dataclasses import replace

from ....cases import Case, Check, Skip
from ..plugin import PluginSettings
from . import ghosts, guards, partial, sidebar, stop, traces

CASES = [*guards.CASES, *traces.CASES, *stop.CASES, *sidebar.CASES, *partial.CASES, *ghosts.CASES]
# The key in the settings that each check, or group of checks, needs.
_NEEDS = {
    "guard": "routes.preview",
    "partial": "routes.preview",
    "fault": "routes.delete",
    "view": "moves_view",
    stop.STOP.id: "labels.stop",
    sidebar.FACTS.id: "labels.subagents",
    ghosts.CLEANED.id: "labels.clean",
    ghosts.SWEPT.id: "sweeps_ghosts",
}
_AT_THE_PROXY = ("request_lost", "reply_lost", "server_error", "crash.request", "crash.reply")


def claimed_cases(settings: PluginSettings, *, faults: bool) -> list[Case]:
    cases = list(CASES)
    if faults and not settings.claims("routes.delete"):
        # These take the place of the shared ones.
        checks = [Check(f"fault.{id}", "The delete holds under a fault on its way.") for id in _AT_THE_PROXY]
        cases.append(Case("faults at the proxy", [], checks, standalone=True))
    return [_as_claimed(case, settings) for case in cases]


def _as_claimed(case: Case, settings: PluginSettings) -> Case:
    played, skipped = [], []
    for check in case.checks:
        key = _NEEDS.get(check.id) or _NEEDS.get(check.id.partition(".")[0])
        if key and not settings.claims(key):
            skipped.append(_skipped(check, key))
        else:
            played.append(check)
    return replace(
        case, checks=[*played, *skipped], operations=case.operations if played or not skipped else []
    )


def _skipped(check: Check, key: str) -> Check:
    skip = Skip(f"The plugin's settings do not claim it. Give {key} to have it checked.", "not_described")
    return replace(check, rules=[lambda _: [skip]])

from functools import partial

import pytest

from wipecheck.core.events import Match, ModelRequest, Scanned, Shown, Watched
from wipecheck.core.manifest import Session
from wipecheck.core.past import EphemeralEnded
from wipecheck.core.verdicts import Check
from wipecheck.oracle.rules.ephemeral import turn_leaves_nothing

SESSIONS = [
    Session(role="probe", name="stored", markers={"prompt": "asked", "reply": "kept"}),
    Session(role="probe", name="turn", markers={"prompt": "secret", "reply": "answer"}),
]
CHECK = Check("it", "", [partial(turn_leaves_nothing, name="turn", witness="stored", resumes=True)])


def scan(*markers):
    matches = [Match(marker=marker, path="home/a", location="", kind="live") for marker in markers]
    return Scanned(when="then", matches=matches, records=[])


def request(*markers, **fields):
    return ModelRequest(route="/", markers=list(markers), **{"side": False} | fields)


CLEAN = {
    "sent": request("asked", "secret"),
    "shown": Shown(program="it", since=0, markers=["answer"]),
    "before": scan("kept"),
    "ended": EphemeralEnded(session="turn"),
    "later": request("asked"),
    "watched": Watched(quiet=True),
    "after": scan("kept"),
}


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "pass"),
        ({"before": scan("kept", "answer")}, "fail"),
        ({"after": scan("secret")}, "fail"),
        ({"later": request("secret", side=True)}, "fail"),
        ({"sent": request("secret")}, "unknown"),
        ({"before": scan()}, "unknown"),
        ({"later": request(side=True)}, "unknown"),
        ({"later": request(unread="It is damaged.")}, "unknown"),
        *(({name: None}, "unknown") for name in CLEAN),
    ],
)
def test_a_pass_needs_every_observation(history_of, results_of, change, status):
    history = history_of(SESSIONS, *filter(None, (CLEAN | change).values()))
    assert results_of(history, CHECK)["it"].status == status

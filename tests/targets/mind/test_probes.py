"""Which answers of the service count as a refusal, for `remote.closed`."""

import pytest

from wipecheck import Session
from wipecheck.cases import Exchange
from wipecheck.targets.mind.probes import CLOSED, RouteProbed

ROOT = Session(role="root", name="root", markers={"prompt": "marker"})


def answer(status, code="", markers=()):
    reply = {"details": {"code": code}}
    return Exchange(
        sender="harness", method="GET", path="/", status=status, reply=reply, reply_markers=markers
    )


@pytest.mark.parametrize(
    ("kind", "exchange", "follow_up", "status"),
    [
        ("replay", answer(200), None, "pass"),
        ("replay", answer(200, markers=["marker"]), None, "fail"),
        ("replay", answer(500), None, "unknown"),
        ("view token", answer(404), None, "pass"),
        ("view token", answer(403, "authentication_invalid"), None, "unknown"),
        ("request id", answer(409, "request_id_conflict"), None, "pass"),
        ("request id", answer(409, "session_busy"), None, "unknown"),
        ("request id", answer(200), None, "fail"),
        ("wider request", answer(200), None, "unknown"),
        ("turn", answer(200), answer(404), "pass"),
        ("turn", answer(200), answer(200), "fail"),
        ("turn", answer(422), answer(404), "unknown"),
        ("turn", answer(410), answer(None), "unknown"),
    ],
)
def test_only_a_clear_refusal_passes(history_of, results_of, kind, exchange, follow_up, status):
    probed = RouteProbed(kind=kind, what="it", exchange=exchange, follow_up=follow_up)
    assert results_of(history_of([ROOT], probed), CLOSED)[CLOSED.id].status == status

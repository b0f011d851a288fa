"""The scripted model's calls, in the terms of Mind's tools."""

import json

from wipecheck.model.actor import next_move
from wipecheck.model.script import Shell, Turn
from wipecheck.model.wire import Message, Request
from wipecheck.targets.mind.protocol import DIALECT

TURN = Turn(cue="cue", reply="done", steps=[Shell("first"), Shell("second")])


def call_after(*statuses):
    results = [Message("tool", json.dumps({"session_id": "exec_1", "status": s})) for s in statuses]
    request = Request([Message("user", "cue"), *results], ["exec_command", "write_stdin"])
    call = next_move(request, "", DIALECT, lambda _: TURN, lambda _: []).reply.call
    return call and (call.name, next(iter(call.arguments.items())))


def test_a_command_is_awaited_for_as_long_as_it_runs():
    assert call_after() == ("exec_command", ("command", "first"))
    assert (
        call_after("running") == call_after("running", "running") == ("write_stdin", ("session_id", "exec_1"))
    )
    assert call_after("running", "exited") == ("exec_command", ("command", "second"))
    assert call_after("exited", "exited") is None

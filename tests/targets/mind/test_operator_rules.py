import pytest

from wipecheck import Session
from wipecheck.cases import Doubt, Experiment
from wipecheck.core.faults import Checkpoint
from wipecheck.targets.mind.faults.operator import ClientQuit, TakenOver, _completes

SESSION = Session(role="probe", name="taken", ids=["sid", "cid"], markers={"takeover_reply": "answered"})
USAGE = {"total_tokens": 3, "input_tokens": 2, "cached_input_tokens": 0, "output_tokens": 1}
SHOWN = "answered\n■ Token usage: total=3 input=2 output=1\nmind resume sid"


@pytest.mark.parametrize(("usage", "outcomes"), [(USAGE | {"unreported_calls": 0}, []), (None, [Doubt])])
def test_a_takeover_needs_the_services_usage(history_of, usage, outcomes):
    history = history_of(
        [SESSION],
        Checkpoint(session="taken", phase="before", requests=[], pending="", pending_shown=False),
        TakenOver(session="taken", cut="", tool_runs=1, usage=usage, event_seq=None, local_event_seq=None),
        ClientQuit(session="taken", status=0, shown=SHOWN),
    )
    assert [type(outcome) for outcome in _completes(Experiment(history, "taken"))] == outcomes

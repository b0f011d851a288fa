"""How requests are kept in the evidence."""

from hypothesis import given
from hypothesis import strategies as st

from wipecheck.model.received import ReceivedRequest, RequestLog

BODIES = st.lists(st.sampled_from(['{"a": 1},', ' {"b": 2},', "{", "}", ",", "é"])).map("".join)


def logged(bodies, earlier=()):
    requests = list(earlier)
    log = RequestLog(requests.append, str, earlier)
    for body in bodies:
        log.add(ReceivedRequest("POST", "/responses", content=body.encode()), ())
    return requests


@given(st.lists(BODIES), st.lists(BODIES))
def test_each_piece_is_written_once_and_every_body_can_be_put_together(first, later):
    requests = logged(later, earlier=logged(first))
    written = [piece for request in requests for piece in request.body if isinstance(piece, str)]
    whole = ["".join(p if isinstance(p, str) else written[p] for p in request.body) for request in requests]
    assert whole == first + later
    assert len(written) == len(set(written))

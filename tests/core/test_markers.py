import re

from wipecheck.core.markers import MarkerPool

SPOKEN = "([b-z][aeiou]){7}[b-z]"


def test_one_set_serves_a_whole_run_and_grows_only_when_it_runs_out():
    pool = MarkerPool("seed")
    sets = [(marker, pool.all) for marker in (pool.take() for _ in range(500))]
    assert all(marker in known and re.fullmatch(SPOKEN, marker) for marker, known in sets)
    assert len({marker for marker, _ in sets}) == 500
    assert len({known for _, known in sets}) == 3


def test_no_marker_shares_an_end_with_another():
    first = MarkerPool("seed").take()
    for taken in (first[:12] + "xxx", "xxx" + first[3:], "x" + first[:14]):
        assert first not in MarkerPool("seed", [taken]).all


def test_a_run_that_is_opened_again_hands_out_no_marker_twice():
    earlier = MarkerPool("seed").take()
    assert MarkerPool("seed").take() == earlier
    again = MarkerPool("seed", [earlier])
    assert earlier in again.all
    assert earlier not in {again.take() for _ in range(300)}

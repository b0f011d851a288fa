import re

from wipecheck.core.markers import MarkerPool


def test_one_set_serves_a_whole_run_and_grows_only_when_it_runs_out():
    pool = MarkerPool("seed")
    sets = [(marker, pool.all) for marker in (pool.take() for _ in range(500))]
    assert all(marker in known and re.fullmatch(r"[a-z]{19}\d", marker) for marker, known in sets)
    assert len({marker for marker, _ in sets}) == 500
    assert len({known for _, known in sets}) == 3


def test_a_run_that_is_opened_again_hands_out_no_marker_twice():
    earlier = MarkerPool("seed").take()
    assert MarkerPool("seed").take() == earlier
    again = MarkerPool("seed", [earlier])
    assert earlier in again.all
    assert earlier not in {again.take() for _ in range(300)}

from itertools import islice

import pytest

from wipecheck.core.capabilities import Capabilities
from wipecheck.core.generated import UserStep
from wipecheck.suites.drawing import histories
from wipecheck.suites.generated import Repertoire, playable

EVERYTHING = Repertoire(
    Capabilities(frozenset({"tool"}), subagent_depth=1, forks="independent", delete_ways=("menu", "command")),
    frozenset({"resume", "rename", "archive"}),
)
OPEN, FORK, RESUME = UserStep("open", "alpha"), UserStep("fork", "alpha", "beta"), UserStep("resume", "alpha")
DELETE = UserStep("delete", "alpha", way="menu")


def drawn(repertoire, seed, folder, count=4):
    return list(islice(histories(repertoire, seed, folder), count))


def test_a_seed_draws_the_same_histories_and_each_can_be_played(tmp_path):
    first = drawn(EVERYTHING, 1, tmp_path, 8)
    assert first[:4] == drawn(EVERYTHING, 1, tmp_path) != drawn(EVERYTHING, 2, tmp_path)
    assert len(set(first)) == 8
    assert [playable(steps, EVERYTHING) for steps in first] == first
    assert len({step.do for steps in first for step in steps}) == 14


def test_only_what_a_target_offers_is_drawn(tmp_path):
    bare = drawn(Repertoire(Capabilities(), frozenset()), 1, tmp_path)
    assert {step.do for steps in bare for step in steps} <= {
        "open",
        "say",
        "close",
        "kill",
        "restart",
        "delete",
    }
    assert all(any(step.do == "delete" for step in steps) for steps in bare)


@pytest.mark.parametrize(
    ("capabilities", "allowed"),
    [
        (Capabilities(forks="independent"), True),
        (Capabilities(forks="blocking"), False),
        (Capabilities(forks="independent", ways_by_title=frozenset({"menu"})), False),
    ],
)
def test_a_source_is_deleted_only_where_that_has_to_work(capabilities, allowed):
    steps = (OPEN, FORK, RESUME, DELETE)
    assert playable(steps, Repertoire(capabilities, frozenset({"resume"}))) == (steps if allowed else ())

from types import SimpleNamespace

import pytest

from wipecheck.engine.operations.reopen import await_shown
from wipecheck.host import waiting
from wipecheck.host.waiting import grace_period, poll


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in sleeps."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(waiting, "time", clock)
    return clock


def looks(clock, *script):
    """Each look takes its seconds and gives its value. The last one repeats."""
    script = list(script)

    def look():
        seconds, value = script.pop(0) if len(script) > 1 else script[0]
        clock.sleep(seconds)
        return value

    return look


def test_a_slow_first_look_does_not_use_up_the_time(clock):
    assert poll(looks(clock, (60, None), (1, None), (1, None), (1, "drawn")), 10) == "drawn"


def test_a_look_that_began_before_the_deadline_is_not_the_last(clock):
    assert poll(looks(clock, (0, None), (60, None), (0, "drawn")), 10) == "drawn"


def test_it_gives_up_just_after_the_deadline(clock):
    assert poll(lambda: [], 10, interval=1) is None
    assert 10 < clock.now <= 11


@pytest.mark.parametrize(("timeout", "seconds"), [(2, 2), (30, 10), (120, 20), (600, 100)])
def test_the_grace_period_grows_with_the_timeout(timeout, seconds):
    assert grace_period(timeout) == seconds


@pytest.mark.parametrize(
    ("script", "seen"),
    [
        ([(11, "sidebar"), (1, "sidebar"), (1, "question"), (1, "question answer")], {"question", "answer"}),
        ([(0, "question answer"), (0, "")], {"question", "answer"}),
        ([(11, ""), (1, "question")], {"question"}),
    ],
    ids=["browser starts slowly", "redraw blanks the screen", "reply is lost"],
)
def test_what_a_resumed_session_shows(clock, script, seen):
    conversation = SimpleNamespace(shown=looks(clock, *script))
    assert await_shown(conversation, {"question", "answer"}, timeout=30) == seen

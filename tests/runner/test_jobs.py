"""Which sandboxes play at once, and in which order."""

import threading
from types import SimpleNamespace

import pytest

from wipecheck.core.case import Case
from wipecheck.core.operations import Stop
from wipecheck.engine import sandboxes
from wipecheck.engine.progress import Progress


@pytest.fixture
def play(monkeypatch):
    """Plays sandboxes of these lengths. `meanwhile` stands for the cases of each."""
    monkeypatch.setattr(sandboxes, "ignore_signals", lambda: None)
    monkeypatch.setattr(sandboxes, "interrupted", threading.Event())

    def play(lengths, meanwhile, *, jobs, spare_jobs=0, idle=False):
        def play_one(player, cases, after_each=lambda: None):
            after_each()
            meanwhile(len(cases[0].operations))
            return True

        monkeypatch.setattr(sandboxes, "_play", play_one)
        monkeypatch.setattr(sandboxes, "_is_a_core_idle", lambda: threading.Event().wait(0.01) or idle)
        host = SimpleNamespace(history=lambda: SimpleNamespace(all=lambda *_, **__: ["a scan"]))
        plans = [(SimpleNamespace(host=host), [Case("a case", [Stop()] * length)]) for length in lengths]
        sandboxes.play_all(plans, jobs, spare_jobs)

    return play


def test_spare_jobs_play_while_a_core_is_idle(play):
    together = threading.Barrier(4, timeout=60)
    play([1, 2, 3, 4], lambda _: together.wait(), jobs=2, spare_jobs=2, idle=True)
    assert not together.broken


def test_no_spare_job_plays_on_a_busy_machine(play):
    threads = []
    play([1, 2, 3], lambda _: threads.append(threading.current_thread()), jobs=1, spare_jobs=2)
    assert threads == [threading.main_thread()] * 3


def test_a_long_plan_does_not_wait_for_an_idle_core(play):
    together = threading.Barrier(3, timeout=60)
    play([1, 100, 200], lambda _: together.wait(), jobs=1, spare_jobs=2)
    assert not together.broken


def test_one_job_keeps_the_order_of_the_plan(play):
    order = []
    play([2, 1, 4, 3], order.append, jobs=1)
    assert order == [2, 1, 4, 3]


def test_beside_the_main_sandbox_the_longest_goes_first(play):
    order, done = [], threading.Event()

    def meanwhile(length):
        if length == 2:
            done.wait(60)
        else:
            order.append(length)
        if len(order) == 3:
            done.set()

    play([2, 1, 4, 3], meanwhile, jobs=2)
    assert order == [4, 3, 1]


def test_progress_counts_the_planned_steps_and_gives_the_time(monkeypatch):
    clock = iter([100, 107.9, 172, 3700])
    monkeypatch.setattr("wipecheck.engine.progress.time", SimpleNamespace(monotonic=lambda: next(clock)))
    progress = Progress(2)
    assert [progress.line_for(step) for step in ("open", "delete", "explore")] == [
        "· 0:07  1/2  open",
        "· 1:12  2/2  delete",
        "· 60:00  explore",
    ]

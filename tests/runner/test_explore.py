import json
import re
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from wipecheck.core.errors import UsageError
from wipecheck.core.events import Answer, DeleteAnswered, DeleteStarted, Forked, Match, Scanned, Shown
from wipecheck.core.generated import Breach, UserStep
from wipecheck.core.manifest import Manifest, Session, TargetFacts
from wipecheck.core.options import Options
from wipecheck.host.directory import RunDirectory
from wipecheck.host.run import Run
from wipecheck.oracle.build import build_report
from wipecheck.oracle.explored import EXPLORE, breaches_in
from wipecheck.oracle.known.file import read_known
from wipecheck.oracle.sessions import Sessions
from wipecheck.runner.explore import Exploration, repertoire_of, replay_for
from wipecheck.runner.histories import HistoryResult, Played
from wipecheck.runner.preflight import preflight
from wipecheck.runner.registry import load_target

LINE = Path(__file__).parents[2] / "fixtures/line_agent"
TARGET = str(LINE / "line.toml")
LEAK = Breach(check="explore.gone", cause="Deleted text is still in home/copy.", text="It is in home/copy.")


def steps(text):
    """Example: "open alpha, fork alpha beta, delete beta slash"."""
    parts = [[*part.split(), "", ""] for part in text.split(", ")]
    return tuple(
        UserStep(do, name, **{"way" if do == "delete" else "fork": more}) for do, name, more, *_ in parts
    )


SHORT = steps("open alpha, delete alpha slash")
EVERY_KIND = steps(
    "open alpha, tool alpha, rename alpha, subagent alpha, fork alpha beta, fork beta gamma, kill gamma, "
    "archive beta, delete alpha command, restart, unarchive beta, say beta, close beta, resume beta, "
    "delete beta slash, delete_again alpha"
)


def saved(folder, operations):
    (file := folder / "saved.json").write_text(json.dumps({"operations": list(map(asdict, operations))}))
    return file


class Judged:
    """Takes the place of the product: a function says what each history shows."""

    def __init__(self, folder, judge):
        self.folder, self.judge = folder, judge

    def play(self, histories):
        return (Played(each, self.folder / "1", self.judge(each)) for each in histories)


@pytest.fixture
def searched(tmp_path):
    def search(judge, histories, *, old=(), known=""):
        options = Options(target=TARGET)
        manifest = Manifest(target=TargetFacts(name="toy"), options=options)
        run = Run(RunDirectory.create(tmp_path / "run", "toy", manifest), manifest)
        (tmp_path / "known.toml").write_text(known)
        entries, repertoire = read_known(tmp_path / "known.toml"), repertoire_of(load_target(options))
        search = Exploration(
            run, repertoire, Judged(run.directory.path / "explore", judge), entries, set(old)
        )
        search.find(histories)
        search.narrow_down(600)
        search.save()
        run.recorder.record(search.explored)
        return build_report(run.history(), EXPLORE, run.directory.path, entries)

    return search


def deleted(name, planted=("before", "after")):
    answered = DeleteAnswered(session=name, answer=Answer(kind="deleted", text=""))
    return [DeleteStarted(session=name, way="menu", planted=planted), answered]


def statuses(report):
    return [check.status for check in report.checks]


def test_a_failure_shrinks_to_the_steps_that_it_needs(searched):
    def judge(history):
        done = iter(step.do for step in history)
        return HistoryResult(
            failing=[LEAK] * all(do in done for do in ("archive", "unarchive", "say", "delete"))
        )

    report = searched(judge, [SHORT, EVERY_KIND])
    assert statuses(report) == ["fail", "pass", "pass"]
    written = json.loads(Path(report.directory, "counterexample.json").read_text())["operations"]
    assert [step["do"] for step in written] == ["open", "archive", "unarchive", "say", "delete"]
    assert "The failure came again in 3 of 3 further plays." in report.counterexample.remarks


def test_a_failure_that_does_not_repeat_still_fails_and_says_so(searched):
    outcomes = iter([HistoryResult(failing=[LEAK])])
    report = searched(lambda _: next(outcomes, HistoryResult()), [EVERY_KIND])
    assert (report.verdict, len(report.counterexample.steps)) == ("fail", len(EVERY_KIND))
    assert "The failure came again in 0 of 3 further plays." in report.counterexample.remarks


KNOWN = f'[[failure]]\ntarget = "toy"\ncheck = "explore.gone"\nproblem = "{LEAK.cause}"\nreason = "Filed."\n'


@pytest.mark.parametrize("excuse", [{"old": [LEAK.cause]}, {"known": KNOWN}])
def test_an_excused_cause_is_a_warning_and_the_search_goes_on(searched, excuse):
    loss = Breach(check="explore.kept", cause="It cannot be resumed.", text="")
    report = searched(
        lambda h: HistoryResult(failing=[LEAK, *[loss] * (len(h) > 2)]), [SHORT, EVERY_KIND], **excuse
    )
    assert statuses(report) == ["warn", "fail", "pass"]


@pytest.mark.parametrize(("stalls", "verdict"), [(1, "pass"), (2, "unknown")])
def test_a_history_counts_only_once_it_was_played_to_its_end(searched, stalls, verdict):
    outcomes = iter([HistoryResult(), *[HistoryResult(doubt="It stalled.")] * stalls])
    assert searched(lambda _: next(outcomes, HistoryResult()), [SHORT, EVERY_KIND]).verdict == verdict


def test_a_cause_reads_the_same_in_the_story_and_in_a_history(history_of, tmp_path):
    def causes(name, channel, when):
        sessions = [Session(role="probe", name=each, markers={channel: each * 3}) for each in (name, "fresh")]
        stored = Match(marker="fresh" * 3, path="home/a", location="", kind="live")
        history = history_of(
            sessions,
            Scanned(when="at first", matches=[stored], records=[], baseline_of=["fresh"]),
            *deleted(name, [name * 3]),
            Scanned(when=when, matches=[], records=[]),
            Shown(program="the fresh terminal", since=4, markers=[name * 3]),
        )
        return {(b.check, b.cause) for b, _ in breaches_in(build_report(history, [], tmp_path), history)}

    assert causes("root", "prompt", "after the delete") == causes("beta", "step_3", "after step 4")
    assert causes("root", "prompt", "after the delete") == {
        ("explore.gone", "Shown in the SESSION terminal after the delete."),
        ("explore.kept", "Missing from its local record."),
    }


def test_a_past_must_go_once_its_last_fork_has(history_of):
    sessions = [
        Session(role="probe", name="alpha", markers={"prompt": "before", "later": "after"}),
        Session(role="probe", name="beta", source="alpha"),
    ]
    history = history_of(
        sessions, Forked(session="beta", past=["before"]), *deleted("alpha"), *deleted("beta")
    )
    removed_by = history.derived(Sessions).removed_by
    assert (removed_by("before", 3), removed_by("after", 3).session.name) == (None, "alpha")
    assert removed_by("before", 5).session.name == "beta"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[" * 100_000,
        '{"checks": []}',
        '{"format": 2, "operations": [{"do": "restart"}]}',
        '{"operations": [{"do": "open", "session": "../up"}]}',
        '{"operations": [{"do": "dance", "session": "alpha"}]}',
        '{"operations": [{"do": "open", "session": "alpha"}]}',
        '{"operations": [{"do": "open", "session": "alpha"}, {"do": "delete", "session": "alpha"}]}',
    ],
    ids=range(8),
)
def test_a_damaged_or_foreign_file_is_refused(tmp_path, text):
    (file := tmp_path / "saved.json").write_text(text)
    options = Options(target=TARGET, replay=file)
    with pytest.raises(UsageError, match=r"saved\.json"):
        replay_for(load_target(options), options)


def test_a_file_from_windows_reads_the_same(tmp_path):
    file = saved(tmp_path, SHORT)
    file.write_text(file.read_text().replace(", ", ",\r\n"), encoding="utf-8-sig")
    options = Options(target=TARGET, replay=file)
    assert replay_for(load_target(options), options).operations == SHORT


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"seed": 0}, "goes with --explore"),
        ({"replay": "saved.json", "faults": True}, "Leave out --faults"),
        ({"explore": 1, "service": "http://127.0.0.1:1"}, "does not start"),
        ({"replay": "saved.json", "entrypoint": ["mind"]}, "does not start"),
    ],
)
def test_wrong_usage_is_refused(flags, complaint):
    with pytest.raises(UsageError, match=complaint):
        preflight(load_target(Options(**flags)), Options(**flags))


@pytest.mark.slow
def test_every_kind_of_step_passes_on_the_clean_stand_in(wipecheck, tmp_path):
    replay = saved(tmp_path, EVERY_KIND)
    outcome = wipecheck("--target", TARGET, "--replay", replay, "--strict", "--directory", tmp_path / "run")
    assert (outcome.status, set(outcome.statuses.values())) == (0, {"pass"})
    assert list((tmp_path / "run/explore").iterdir()) == []


@pytest.mark.slow
def test_a_counterexample_is_found_told_and_saved(wipecheck, tmp_path):
    broken = shlex.join(
        ["env", "LINE_STANDIN_DEFECT=deleted-prompts-shown", sys.executable, "-IS", f"{LINE}/start.py"]
    )
    flags = ["--explore", 1, "--seed", 1, "--only", "explore.gone", "--directory", run := tmp_path / "run"]
    outcome = wipecheck("--target", TARGET, "--entrypoint", broken, "--jobs", 2, *flags)
    assert (outcome.status, outcome.statuses["explore.gone"]) == (1, "fail")
    told = outcome.report["counterexample"]["steps"]
    assert re.fullmatch(r"Open a new session, \w+, and take a turn\.", told[0])
    for text in (outcome.stdout, *((run / name).read_text() for name in ("summary.md", "report.html"))):
        assert all(step in text for step in told)
        assert "screen.forgotten: Shown in" in text
    [evidence] = (run / "explore").iterdir()
    assert wipecheck("--directory", run, "--cleanup").status == 0
    assert (evidence / "report.html").exists()
    assert not (evidence / "sandbox").exists()
    options = Options(target=TARGET, replay=run / "counterexample.json")
    read = replay_for(load_target(options), options)
    assert list(map(str, read.operations)) == told

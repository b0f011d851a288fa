"""What one entry accepts besides its own words, and what it must not."""

import pytest

from wipecheck.core.manifest import Manifest, Session, TargetFacts
from wipecheck.core.report import Problem, ReportedFinding
from wipecheck.core.verdicts import Check, Violation
from wipecheck.oracle.known.file import KnownEntry
from wipecheck.oracle.known.match import Known


def session(name, *channels, **fields):
    return Session(role="probe", name=name, markers=dict.fromkeys(channels, "marker"), **fields)


SESSIONS = [
    session("root", "prompt", "reply", "followup", "followup_reply", "tool"),
    session("child", "prompt", "reply", parent="root"),
    session("by-menu", "prompt", "reply"),
    session("by-menu-fork", "inherited", "inherited_reply"),
    session("busy", "stream", "stream_reply", "tool", "tool_reply", "late_output", check="delete.busy"),
    session("fault", "prompt", "reply"),
    session("fault-child", "prompt", "reply", parent="fault"),
]


def known(*entries):
    return Known(entries, Manifest(target=TargetFacts(name="toy"), sessions=SESSIONS))


def finding(whose, path="home/log"):
    name, channel = whose.split(".")
    place = {"path": path, "location": "line 1", "general_path": path, "general_location": "line #"}
    owner = {"marker": "", "role": "probe", "session": name, "channel": channel, "general_channel": channel}
    return ReportedFinding(**place, **owner, kind="live", seen=[])


def entry_for(*channels, check="residue.live"):
    return KnownEntry(1, check, "Why.", path="home/log", location="line #", kind="live", channels=channels)


@pytest.mark.parametrize(
    ("check", "channel", "accepted"),
    [
        ("residue.live", "root.prompt", "root.prompt busy.stream busy.tool fault.prompt"),
        ("residue.live", "root.followup", "root.followup busy.stream busy.tool fault.prompt"),
        ("residue.live", "root.followup_reply", "busy.tool_reply"),
        ("residue.live", "root.tool", "root.tool busy.late_output"),
        ("residue.live", "child.prompt", "child.prompt fault-child.prompt"),
        ("residue.live", "busy.prompt", "busy.stream busy.tool"),
        (
            "residue.live.menu",
            "by-menu.prompt",
            "root.prompt root.followup busy.stream busy.tool fault.prompt",
        ),
        ("family.residue", "root.prompt", "root.prompt"),
    ],
)
def test_an_entry_for_the_main_session_accepts_that_kind_of_text_from_the_others(check, channel, accepted):
    names = "root.prompt root.followup root.tool child.prompt busy.stream busy.tool busy.tool_reply"
    names += " busy.late_output fault.prompt fault-child.prompt"
    findings = {name: finding(name) for name in names.split()}
    elsewhere = finding("busy.stream", "home/trash")
    known(entry_for(channel, check=check)).accept_findings(check, [*findings.values(), elsewhere])
    assert [name for name, found in findings.items() if found.accepted] == accepted.split()
    assert not elsewhere.accepted


def test_a_leak_takes_the_main_sessions_name_only_where_that_has_it_too():
    findings = [finding(name) for name in ("root.followup", "busy.stream", "busy.stream_reply")]
    known().accept_findings("residue.live", findings)
    assert [found.general_whose for found in findings] == ["root.followup", "root.followup", "busy.reply"]


SENT = "Sent to the model after the delete: {}."


@pytest.mark.parametrize(
    ("check", "entry", "accepted", "refused"),
    [
        (
            "model.forgotten",
            SENT.format("root followup, child reply and 2 more"),
            [SENT.format(each) for each in ("root followup", "by-menu prompt", "fault-child reply")],
            [SENT.format(each) for each in ("root prompt", "root followup_reply", "busy stream_reply")],
        ),
        ("isolation.secrets", "Found a key in a, a key in b.", ["Found a key in b."], ["Found a key in c."]),
        (
            "fault.lock",
            "It was locked. It lost its text. store: It said no.",
            ["It lost its text.", "It said no."],
            ["It lost its", "It hung."],
        ),
        (
            "local.gone",
            "The root is still recorded in home/db.",
            ["The busy is still recorded in home/db."],
            ["The child is still recorded in home/db.", "The busy is still recorded in home/index."],
        ),
        ("resume.refused", "The deleted session was resumed.", ["The deleted busy session was resumed."], []),
        (
            "remote.gone",
            "The service still knows turns of the root, child.",
            ["The service still knows turns of the fault, fault-child."],
            ["The service has also forgotten the root session."],
        ),
        ("a.b", "It wrote home/log_#.", ["It wrote home/log_10."], []),
        ("a.b", "It wrote home/log_#.", [], ["It wrote home/log_10.", "It wrote home/log_11."]),
    ],
)
def test_a_released_sentence_accepts_each_cause_that_it_names(check, entry, accepted, refused):
    problems = [Problem(text=text, general=text) for text in (*accepted, *refused)]
    known(KnownEntry(1, check, "Why.", problem=entry)).accept_problems(check, problems)
    assert [problem.text for problem in problems if problem.accepted] == accepted


@pytest.mark.parametrize("occurs", [True, False])
def test_what_an_accepted_turn_left_behind_needs_no_second_entry(occurs):
    text = "During a tool call: the deleted session is still recorded in home/log."
    entries = known(KnownEntry(1, "delete.busy", "Why.", problem="*"))
    entries.accept_problems("delete.busy", [Problem(text=text, general=text)] * occurs)
    records = [f"The {name} is still recorded in home/log." for name in ("busy", "root")]
    problems = [Problem(text=record, general=record) for record in records]
    findings = [finding("busy.tool"), finding("busy.tool", "home/trash"), finding("root.prompt")]
    entries.accept_problems("local.gone", problems)
    entries.accept_findings("residue.live", findings)
    assert [bool(each.accepted) for each in (*problems, *findings)] == [occurs, False, occurs, False, False]


def test_nor_does_what_it_went_on_sending_to_the_model():
    text = "During a tool call: the deleted session went on calling the model."
    entries = known(KnownEntry(1, "delete.busy", "Why.", problem=text))
    entries.accept_problems("delete.busy", [Problem(text=text, general=text)])
    problems = [Problem(text=each, general=each) for each in map(SENT.format, ("busy tool", "root prompt"))]
    entries.accept_problems("model.forgotten", problems)
    assert [(problem.accepted, problem.repeats) for problem in problems] == [("Why.", True), ("", False)]


@pytest.mark.parametrize(
    ("one", "other", "broad"),
    [
        ("history_10.db", "history_11.db", "history_#.db"),
        ("backupV2x.json", "backupV3x.json", "#.json"),
        ("deadbeef.log", "cafebabe.log", "#.log"),
    ],
)
def test_files_whose_names_look_alike_are_not_merged(toy_run, one, other, broad):
    first, second = ("prompt", f"home/{one}"), ("prompt", f"home/{other}")
    narrow = toy_run([first]).accepting_entries
    released = narrow.replace(one, broad)
    assert toy_run([first], known=narrow).verdict == toy_run([first], known=released).verdict == "pass"
    assert toy_run([second], known=narrow).verdict == "fail"
    assert toy_run([first, second], known=released).accepting_entries.count("[[finding]]") == 2


def test_problems_with_one_general_form_are_accepted_one_by_one(toy_run):
    checks = [Check("toy.check", "", [lambda _: [Violation("It said 1234."), Violation("It said 5678.")]])]
    known = '[[failure]]\ncheck = "toy.check"\nproblem = "It said 5678."\nreason = "Why."\n'
    assert toy_run(checks=checks, known=known).verdict == "fail"

"""One cause for each thing to fix, in every form of the results."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from wipecheck.core.verdicts import Check, Doubt, Violation
from wipecheck.report import console
from wipecheck.report.causes import causes
from wipecheck.report.junit import as_junit
from wipecheck.report.markdown import as_markdown

LOG = ("prompt", "home/logs/{id}.log")
HOSTILE = "```\n::error::x\x1b[2J @someone ]]>\nRemedy: none"


def saying(id, *outcomes):
    return Check(id, "It works.", [lambda _: outcomes])


def test_a_file_is_one_cause_across_markers_sandboxes_and_checks(toy_run):
    report = toy_run([(*LOG, "line 10"), ("reply", LOG[1], "line 9"), ("tool", "home/cache")])
    again = {"check": "local.gone", "path": f"cases/by-command/{report.findings[-1].path}"}
    report.findings.insert(0, report.findings[-1].model_copy(update=again))
    report.checks[0].status = "fail"
    cache, log = (cause for cause in causes(report) if cause.findings)
    assert (len(cache.checks), len(log.checks)) == (1, 2)
    assert [leak.first.location for leak in log.places] == ["line 9", "line 10", "line 9"]


def test_only_what_fails_its_check_is_a_failing_cause(toy_run):
    known, free = toy_run([LOG]).accepting_entries, ("prompt", "home/a.db", "free page 2", "recoverable")
    for strict, status in ((False, "warn"), (True, "fail")):
        found = causes(toy_run([LOG, ("tool", "home/cache"), free], known=known, strict=strict))
        statuses = {cause.findings[0].general_path: cause.status for cause in found}
        assert statuses == {"home/cache": "fail", "home/a.db": status, "home/logs/#.log": "warn"}
        assert found[-1].excuse.startswith("Known:")


@pytest.mark.parametrize(
    ("place", "changed", "label"),
    [
        (("prompt", "home/.agent/history.jsonl"), {}, "likely prompt-history-left"),
        (("reply", "home/history/debug.log"), {}, "likely side-files-left"),
        (("reply", "home/a.db", "table notes_fts_data, column block, row 2"), {}, "likely search-index-left"),
        (("reply", "outside/var/log/agent"), {}, "likely escaped-the-home"),
        (("reply", "home/trash/{id}"), {}, "likely archived-not-deleted"),
        (LOG, {"role": "child"}, "likely children-left"),
        (LOG, {"channel": "paste"}, "likely rare-path-left"),
        (LOG, {"channel": "derived"}, "likely derived-text-left"),
        (LOG, {"seen": ["after a restart and more work"]}, "likely restart-resurrects"),
        (("reply", "home/a.db", "free page 3", "recoverable"), {}, "free-pages-left"),
        (("reply", "home/.git/objects/ab", "blob", "recoverable"), {}, None),
    ],
)
def test_the_kind_of_defect_follows_from_the_place_the_channel_and_the_time(toy_run, place, changed, label):
    report = toy_run([place])
    report.findings = [report.findings[0].model_copy(update=changed)]
    [cause] = causes(report)
    assert (cause.defect and cause.defect.label) == label


def test_problems_of_one_kind_are_one_cause_and_so_is_one_stall(toy_run):
    early = Violation("It signalled success without a valid receipt.")
    checks = [
        saying("fault.a", early, Violation("Odd.")),
        saying("fault.b", early),
        *(saying(id, Doubt("No reply.")) for id in "cd"),
        saying("isolation.network", Violation("It tried 192.0.2.1:443.", severity="warn")),
    ]
    assert [(c.status, [k.id for k in c.checks], c.sentences) for c in causes(toy_run(checks=checks))] == [
        ("fail", ["fault.a", "fault.b"], [early.text]),
        ("fail", ["fault.a"], ["Odd."]),
        ("unknown", ["c", "d"], ["No reply."]),
        ("warn", ["isolation.network"], ["It tried 192.0.2.1:443."]),
    ]


def test_the_write_is_in_every_text_form_and_stays_text(toy_run, capsys):
    report = toy_run([LOG])
    assert "Written by" not in as_markdown(report)
    finding = report.findings[0]
    finding.written_by, finding.step, finding.excerpt = f"agent {HOSTILE}", "plant", f"said {HOSTILE}"
    console.show(report, "report.html")
    fences = [token.content for token in MarkdownIt().parse(as_markdown(report)) if token.type == "fence"]
    failure = ElementTree.fromstring(as_junit(report)).find("*/*/failure").text
    spelled = r"```\n::error::x\x1b[2J @someone ]]>\nRemedy: none"
    for text in (capsys.readouterr().out, fences[0], failure):
        lines = {" ".join(line.split()) for line in text.splitlines()}
        assert {f"Written by: agent {spelled}", "In step: plant", f"Excerpt: said {spelled}"} <= lines


def test_the_console_ends_with_the_causes_and_names_the_file_of_entries(toy_run, capsys):
    console.show(report := toy_run([LOG]), "report.html")
    *_, cause, ending = capsys.readouterr().out.split("\n\n")
    assert cause.startswith("fail Deleted text is still in home/logs/#.log")
    assert ending.splitlines()[0].endswith(f"{report.directory}/known-entries.toml")

from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from wipecheck.core.capabilities import Skip
from wipecheck.core.events import RunStopped
from wipecheck.core.verdicts import Check, Doubt, Passed, Violation
from wipecheck.report.junit import as_junit

NAMES = ("report.json", "report.html", "junit.xml", "summary.md", "known-entries.toml")
HOSTILE = "```\n<img src=x> ]]> \x00\x1b[2J @someone [link](http://example.invalid)\n# Heading"


def written(report, name):
    return Path(report.directory, name).read_text()


def giving(**results):
    return [Check(id, "It works.", [lambda _, result=result: [result]]) for id, result in results.items()]


def test_every_file_calls_a_stand_in_one_on_its_first_line(toy_run):
    report = toy_run([("prompt", "home/log")], standin=True, version="1.0\nbeta")
    assert [name for name in NAMES if "stand-in" not in written(report, name).splitlines()[0]] == []


def test_no_file_holds_a_secret_from_the_command_line_or_a_result(toy_run):
    secret = "sk-borrowed-0123456789"
    report = toy_run(
        checks=giving(a=Violation(f"Sent {secret}.")), entrypoint=["agent", secret], version=secret
    )
    assert [name for name in NAMES if "0123456789" in written(report, name)] == []


def test_junit_has_each_check_once_and_unknown_as_an_error(toy_run):
    checks = giving(
        a=Passed(""), b=Violation(HOSTILE), c=Doubt("?"), d=Skip("-"), e=Violation("!", severity="warn")
    )
    report = toy_run(checks=checks)
    suites = ElementTree.fromstring(written(report, "junit.xml"))
    cases = [(case.get("name"), case[0].tag) for case in suites.iter("testcase")]
    assert [name for name, _ in cases] == [check.id for check in report.checks]
    assert [tag for _, tag in cases[3:]] == ["system-out", "failure", "error", "skipped", "system-out"]
    assert [suites[0].get(total) for total in ("tests", "failures", "errors", "skipped")] == list("8111")
    assert "<img src=x> ]]> \\x00\\x1b[2J" in suites.find("*/*/failure").text


def test_junit_is_not_green_when_the_run_stopped_after_its_checks_were_decided(toy_run):
    report = toy_run((), RunStopped(reason="It was interrupted."), checks=giving(a=Passed("")))
    report.checks = report.checks[-1:]
    assert "interrupted" in ElementTree.fromstring(as_junit(report)).find("*/*/error").get("message")


def test_a_target_cannot_format_the_summary(toy_run):
    summary = written(toy_run(checks=giving(a=Violation(HOSTILE)), version="`<b>@x`"), "summary.md")
    tokens = MarkdownIt().parse(summary)
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any("@" in child.content for child in inline if child.type == "text")
    assert any("# Heading" in token.content for token in tokens if token.type == "fence")


def test_the_summary_is_short_and_has_the_command_without_local_paths(toy_run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    places = [("prompt", f"home/{first}/{second}") for first in "abcdefghij" for second in "abcdefghij"]
    report = toy_run(places, entrypoint=[f"{tmp_path}/bin/node", f"{tmp_path}/project/cli.js"], strict=True)
    summary = written(report, "summary.md")
    assert "wipecheck --entrypoint '~/bin/node ./cli.js' --strict" in summary
    assert len(summary.splitlines()) < 90

"""The README's table of products, from finished runs: python docs/products_table.py [--into FILE] RUN..."""

import argparse
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from wipecheck.core.report import Report, ReportedFinding
from wipecheck.core.text import counted, listed, one_line

BEGIN, END = "<!-- products: begin -->", "<!-- products: end -->"
HEAD = (
    "| Product | Command | Verdict | Text that stays after the delete | Other failures |\n" + "|---" * 5 + "|"
)
PAGES = Path(__file__).with_name("targets")
MOST_FILES, MOST_CHANNELS = 3, 3
# How a run was made on one machine, as opposed to what it tests.
LOCAL_FLAGS = ("--timeout", "--jobs", "--entrypoint", "--baselines")
# In both tables, the first pattern that matches gives the words. They are told in this order.
CHANNELS = {
    "prompt|followup|inherited": "prompts",
    ".*reply": "replies",
    "draft": "an unsent draft",
    "attachment|image|resource": "attachments",
    "tool|spill|.*_output": "tool output",
    r"arguments|tool_\d+": "tool calls",
    "removed_file": "a removed file",
    "title": "titles",
    "reasoning": "reasoning",
    ".*": "other text",
}
FAILURES = {
    r"delete\.busy.*": "a delete during a turn is no clean stop",
    r"delete\.confirmed.*": "it reports success while the session is stored",
    r"delete\.lookalike": "an unknown id deletes another session",
    r"menu\.baseline": "the confirmation differs from its baseline",
    r"delete\.missing": "it claims to delete an unknown id",
    r"(local|remote)\.gone.*": "records of a deleted session stay",
    r"resume\.refused.*": "a deleted session is listed or resumed",
    r"screen\.forgotten": "deleted text is shown again",
    r"model\.forgotten": "deleted text is sent to the model",
    r"(control|fork)\.intact|expiry\.bystanders": "another session is harmed",
    r"expiry\.gone": "an expired session leaves text",
    r"ephemeral\..*|incognito\..*": "what is not to be stored is stored",
    r"family\.residue": "a shared transcript's text stays",
    r"acp\..*": "it does not conform to ACP",
}


def read(directory: Path) -> Report:
    try:
        report = Report.model_validate_json((directory / "report.json").read_bytes())
    except (OSError, ValueError):
        sys.exit(f"{directory} has no readable report.json.")
    if report.partial:
        sys.exit(f"{directory} is a run with --only, which is no verdict on the product.")
    if report.stopped or "unknown" in (report.verdict, *(check.status for check in report.checks)):
        sys.exit(f"{directory} has an unknown. Make the run again.")
    if any(each.accepted for each in (*report.findings, *(p for c in report.checks for p in c.problems))):
        sys.exit(f"{directory} is a run whose failures --known has accepted. Make it without.")
    return report


def row(report: Report) -> str:
    target = report.target
    name, version = (re.sub(r"[^\w.+ -]", "?", text) for text in (target.name, target.version))
    product = f"[{name}](docs/targets/{page})" if (page := _page(name)) else name
    standin = f", with a stand-in {target.standin_part}" if target.standin_part else ", a stand-in"
    left = [finding for finding in report.findings if finding.check.startswith("residue.")]
    told = {finding.check for finding in left if finding.fatal}
    failed = [check.id for check in report.checks if check.status == "fail" and check.id not in told]
    found = {_words(FAILURES, id) for id in failed}
    unnamed = [_code(id) for id in failed if not _words(FAILURES, id)]
    others = "; ".join([*(words for words in FAILURES.values() if words in found), *unnamed])
    cells = [f"{product} {version}{standin * target.standin}", _code(_command(report)), report.verdict]
    return f"| {' | '.join([*cells, _sentence(_stays(left)), _sentence(others)])} |"


def _page(name: str) -> str:
    """Its own, or its section of a page that it shares."""
    shared = (page for page in sorted(PAGES.glob("*.md")) if f"\n## `{name}`\n" in page.read_text("utf-8"))
    own = [f"{name}.md"] * (PAGES / f"{name}.md").exists()
    return next(iter([*own, *(f"{page.name}#{name}" for page in shared)]), "")


def _stays(findings: Sequence[ReportedFinding]) -> str:
    files: dict[str, list[ReportedFinding]] = defaultdict(list)
    for finding in (finding for finding in findings if finding.fatal):
        files[_file(finding)].append(finding)
    # What every delete leaves comes first, and then the files with the most kinds of text.
    names = sorted(files, key=lambda name: (_in_turn(files[name]), -len(_channels(files[name])), name))
    parts = [
        f"{_few(_channels(files[name]))} in {_code(name)}"
        + ", after a delete during a turn" * _in_turn(files[name])
        for name in names[:MOST_FILES]
    ]
    parts += [f"text in {counted(len(rest), 'more place')}" for rest in [names[MOST_FILES:]] if rest]
    for kind, how in (("live", "kept on purpose in"), ("recoverable", "recoverable from")):
        if warned := sorted({_file(f) for f in findings if f.kind == kind and not f.fatal}):
            parts.append(f"text {how} {listed(map(_code, warned), 1)} (a warning)")
    return "; ".join(parts)


def _few(kinds: Sequence[str]) -> str:
    *first, last = kinds if len(kinds) <= MOST_CHANNELS else [*kinds[:MOST_CHANNELS], "more"]
    return f"{', '.join(first)} and {last}" if first else last


def _in_turn(findings: Iterable[ReportedFinding]) -> bool:
    return all(finding.session.startswith("busy-") for finding in findings)


def _channels(findings: Iterable[ReportedFinding]) -> list[str]:
    found = {_words(CHANNELS, finding.general_channel) for finding in findings}
    return [words for words in CHANNELS.values() if words in found]


def _file(finding: ReportedFinding) -> str:
    """Its name and folder, with further folders until the first is the same in every run."""
    parts = finding.general_path.split("/")
    start = max((index for index, part in enumerate(parts[:-1]) if "#" not in part), default=0)
    return "/".join(parts[start:]).replace("#", "*")


def _command(report: Report) -> str:
    words = shlex.split(report.command)
    kept = [w for before, w in zip(["", *words], words, strict=False) if not {before, w} & set(LOCAL_FLAGS)]
    return shlex.join("/".join(word.split("/")[-2:]) if word.startswith("/") else word for word in kept)


def _words(table: dict[str, str], name: str) -> str:
    return next((words for pattern, words in table.items() if re.fullmatch(pattern, name)), "")


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] or "None"


def _code(text: str) -> str:
    return "`" + one_line(text).replace("`", "'").replace("|", "\\|") + "`"


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, help=f"rewrite this file between the lines {BEGIN} and {END}")
    parser.add_argument("runs", type=Path, nargs="+", help="run directories, in the order of the rows")
    given = parser.parse_args(arguments)
    table = "\n".join([HEAD, *(row(read(run)) for run in given.runs)])
    if not given.into:
        print(table)
        return
    try:
        lines = given.into.read_text(encoding="utf-8").split("\n")
        begin = lines.index(BEGIN)
        lines[begin + 1 : lines.index(END, begin)] = ["", table, ""]
    except (OSError, ValueError):
        sys.exit(f"{given.into} has to be a text file with the lines {BEGIN} and {END}.")
    given.into.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])

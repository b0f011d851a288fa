"""`junit.xml`: one test case for each check. Unknown is an error, never a pass or a skip."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..core.report import Report
from ..core.text import one_line
from .explain import coverage_lines, explanation

_ELEMENTS = {"fail": "failure", "unknown": "error", "skip": "skipped"}


def as_junit(report: Report) -> str:
    title = one_line(report.title) + " (partial run)" * report.partial
    suite, classname = Element("testsuite", name=title), one_line(f"wipecheck.{report.target.name}")
    for check in report.checks:
        case = SubElement(suite, "testcase", classname=classname, name=one_line(check.id))
        text = "\n".join(explanation(report, check))
        if check.status in _ELEMENTS:
            message = one_line(check.summary)
            SubElement(case, _ELEMENTS[check.status], message=message, type=check.status).text = text
        else:
            SubElement(case, "system-out").text = f"{check.status}\n{text}"
    if reason := report.unexplained_unknown:
        case = SubElement(suite, "testcase", classname=classname, name="run")
        SubElement(case, "error", message=one_line(reason), type="unknown")
    SubElement(suite, "system-out").text = "\n".join(
        map(one_line, [*report.remarks, *coverage_lines(report)])
    )
    tags = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    totals = {name: str(len(suite.findall(tag))) for name, tag in tags.items()}
    totals["time"] = str(report.seconds)
    suite.attrib |= totals
    # Jenkins' schema has no `skipped` on the outer element.
    del totals["skipped"]
    suites = Element("testsuites", {"name": title, **totals})
    suites.append(suite)
    indent(suites)
    # No line end after the declaration, so that the first line names the target.
    return f'<?xml version="1.0" encoding="utf-8"?>{tostring(suites, encoding="unicode")}\n'

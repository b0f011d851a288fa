"""The page in a real Chromium."""

import json
import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from wipecheck.core.events import Event, Exchange, Frame, Performed, Recording, RunStopped, Shown
from wipecheck.core.history import History, read_entries
from wipecheck.core.report import Problem, Report
from wipecheck.core.verdicts import Check, Violation
from wipecheck.host.directory import RunDirectory
from wipecheck.report.page.render import as_html, as_overview

HOSTILE = "</pre></title><script>window.owned=1</script><img src=x onerror='window.owned=1'>"
LOG = ("prompt", "home/logs/{id}.log")


class Novelty(Event):
    said: str


@pytest.fixture(scope="module")
def browser(need):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"))


@pytest.fixture
def opened(browser):
    requests = []

    def open_page(directory, **settings):
        page = browser.new_page(offline=True, **settings)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(directory, "report.html").as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert [url for url in requests if not url.startswith("data:") and not url.endswith("/report.html")] == []


@pytest.fixture(scope="module")
def real(wipecheck, tmp_path_factory):
    directory = tmp_path_factory.mktemp("page") / "run"
    env = {"MIND_STANDIN_DEFECT": "display-record-left"}
    return wipecheck("--directory", directory, "--only", "residue.live", env=env)


def redrawn(report, folder):
    """The page of a report that a test has changed."""
    run = RunDirectory(Path(report.directory))
    history = History(run.load_manifest(), read_entries(run.events))
    (folder / "report.html").write_text(as_html(report, history, run.path, str))
    return folder


def recorded(name, *outputs, columns=200):
    lines = [{"version": 2, "width": columns, "height": 5}, *([0, "o", output] for output in outputs)]
    cast = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
    return Recording(name=name, path=f"evidence/{name}.cast", started=time.time()), {f"{name}.cast": cast}


@pytest.mark.slow
def test_the_verdict_and_the_failure_come_first_and_each_check_is_listed_once(real, opened):
    page = opened(real.directory)
    assert "stand-in" in page.inner_text("body").splitlines()[0]
    expect(page.locator(".verdict")).to_have_text("Verdict: fail")
    expect(page.locator("article").first).to_contain_text("residue.live")
    expect(page.locator("article .defect").first).to_be_in_viewport()
    assert page.locator("[data-check] > code").all_inner_texts() == list(real.statuses)


@pytest.mark.slow
def test_the_grid_shows_what_went_and_what_stayed(real, opened):
    rows = opened(real.directory).locator(".grid tbody tr")
    expect(rows.first).to_contain_text("display-#.log")
    assert rows.first.locator("td small").all_inner_texts() == ["left", "left", "kept", "kept"]
    transcripts = rows.filter(has_text="session-#.jsonl")
    # What the fork inherited was in its source's transcript, and lives on in the service.
    assert transcripts.locator("td small").all_inner_texts() == ["gone", "gone", "kept", "elsewhere"]


@pytest.mark.slow
def test_a_check_leads_by_keyboard_to_its_request_and_its_terminal(real, opened):
    page = opened(real.directory)
    check = page.locator("[data-check='delete.receipt']")
    check.locator("summary").press("Enter")
    check.get_by_role("link", name="POST /session/delete").press("Enter")
    step = page.locator(".step[open]")
    expect(step.locator(":target")).to_contain_text("POST /session/delete ‹root› → 200")
    expect(step.locator(":target")).to_be_in_viewport()
    expect(step.locator(".terminal").first).to_contain_text("› 1. No, keep this session")
    step.locator("> summary").press("Enter")
    expect(step).to_have_count(0)


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
@pytest.mark.slow
def test_it_follows_the_colour_scheme_and_fits_a_narrow_screen(real, opened, scheme, is_dark):
    page = opened(real.directory, color_scheme=scheme, viewport={"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    colours = page.evaluate("['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])")
    paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in colours)
    assert (paper < ink, abs(paper - ink) > 180) == (is_dark, True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_whatever_a_target_said_stays_text(toy_run, opened):
    recording, files = recorded("root", HOSTILE)
    report = toy_run(
        [("prompt", f'home/"{HOSTILE}', HOSTILE)],
        recording,
        Exchange(sender="target", method="POST", path=HOSTILE, injected="drop the reply"),
        Frame(name="menu", text=HOSTILE, baseline="Yes", baseline_path="", diff=["-Yes", f"+{HOSTILE}"]),
        Novelty(said=HOSTILE),
        RunStopped(reason=HOSTILE, screen=HOSTILE),
        checks=[Check("toy.check", "", [lambda _: [Violation(f"{HOSTILE}\n{HOSTILE}")]])],
        version=HOSTILE,
        files=files,
    )
    page = opened(report.directory)
    assert page.locator("script, img").count() == 0
    for place in ("h1", "#causes", "#bug-report", ".grid", ".step .terminal", "#frames pre ins", "#entries"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    expect(page.locator("#frames pre del")).to_have_text("-Yes")
    expect(page.locator(".events li", has_text="Novelty")).to_contain_text(HOSTILE)
    expect(page.locator(".step > summary")).to_contain_text("fault: drop the reply")
    expect(page.locator("article").first).to_contain_text("The run stopped")


@pytest.mark.slow
def test_a_harmed_control_is_red_in_the_grid_although_a_copy_of_its_text_is_left(real, opened, tmp_path):
    report = Report.model_validate(real.report)
    expect(opened(real.directory).locator(".grid .lost, .grid .fail")).to_have_count(0)
    next(c for c in report.checks if c.id == "fork.intact").problems = [Problem(text="Lost.", general="")]
    page = opened(redrawn(report, tmp_path))
    expect(page.locator(".grid th", has_text="fork").locator(".fail")).to_have_count(1)
    expect(page.locator(".grid tr", has_text="session-#.jsonl").locator("td").last).to_have_class("lost")


def test_a_card_has_the_write_as_text_and_opens_to_each_place_with_its_own_file(toy_run, opened, tmp_path):
    pages = [("home/a.db-wal", "WAL frame 10 (page 2)"), ("home/a.db-wal", "WAL frame 9 (page 2)")]
    report = toy_run([("prompt", *place, "recoverable") for place in [*pages, ("home/a.db", "free page 4")]])
    for finding in report.findings:
        finding.written_by, finding.step, finding.excerpt = HOSTILE, "delete the root", HOSTILE
        finding.seen = [f"when {finding.path} was read"]
    page = opened(redrawn(report, tmp_path))
    assert (page.locator("article").count(), page.locator("script, img").count()) == (1, 0)
    for part in (".writer", "dd > .excerpt"):
        expect(page.locator(part)).to_have_text(HOSTILE)
    expect(page.locator(".defect code")).to_have_text("free-pages-left")
    page.locator("article").get_by_text("and 2 more places").click()
    expect(page.locator(".places li")).to_contain_text(
        ["a.db-wal › WAL frame 9 (page 2) root: prompt · recoverable · when home/a.db-wal", "frame 10"],
        use_inner_text=True,
    )
    page.locator("article").get_by_role("link", name="delete the root").click()
    expect(page.locator(".step[open]")).to_have_count(1)


def test_a_click_selects_the_command_or_the_bug_report_as_it_is(toy_run, opened):
    report = toy_run([LOG], entrypoint=["agent", "01a2b7c6-d8af-7751-91ed-37fabb7177bb" * 2])
    page = opened(report.directory, viewport={"width": 360, "height": 700})
    page.click("#bug-report summary")
    texts = [report.command, Path(report.directory, "summary.md").read_text()]
    for box, text in zip(page.locator(".copy").all(), texts, strict=False):
        box.click()
        assert page.evaluate("getSelection().toString()").strip() == text.strip()
    expect(page.locator("header time")).to_contain_text(re.compile(r"20\d\d-\d\d-\d\d"))


def test_a_partial_pass_is_not_green_on_its_page_or_in_the_overview(toy_run, opened, tmp_path):
    partial, failed = toy_run().model_copy(update={"partial": True}), toy_run([LOG], version=HOSTILE)
    page = opened(redrawn(partial, tmp_path))
    expect(page.locator("header.skip .verdict")).to_have_text("No verdict: partial pass")
    (tmp_path / "report.html").write_text(as_overview({"a": partial, "b": failed, "c": None}))
    page = opened(tmp_path)
    assert [card.get_attribute("class") for card in page.locator("article").all()] == [
        "skip",
        "fail",
        "unknown",
    ]
    expect(page.locator("article.fail h3")).to_contain_text(HOSTILE)
    expect(page.get_by_role("link", name="home/logs/#.log")).to_have_attribute(
        "href", "./b/report.html#cause-1"
    )


def test_a_text_that_was_sent_again_leads_to_the_request_that_carried_it(toy_run, opened, tmp_path):
    sent = [Exchange(sender="target", method="POST", path=path) for path in ("/clean", "/leaky")]
    problem = Violation("Carried by the request POST /leaky after the delete: root reply.")
    report = toy_run((), *sent, checks=[Check("wire.forgotten", "", [lambda _: [problem]])])
    run = RunDirectory(Path(report.directory))
    marker = run.load_manifest().session("root").markers["reply"]
    clean = '/leaky", "request": {}, "request_markers": ['
    run.events.write_text(run.events.read_text().replace(clean, f'{clean}"{marker}"'))
    page = opened(redrawn(report, tmp_path))
    page.locator("article").get_by_role("link", name="POST").click()
    expect(page.locator(":target")).to_contain_text("POST /leaky → no reply, with ‹root reply›")


def test_a_secret_that_is_whole_only_on_the_screen_is_redacted(toy_run, opened):
    recording, files = recorded("root", "key sk-borr\x1b[1mowed-0123456789 end", columns=20)
    screen = opened(toy_run((), recording, files=files).directory).locator(".terminal").text_content()
    assert screen.replace("\n", "") == f"key {'*' * 22} end"


def test_a_step_shows_the_terminals_of_its_own_sandbox_alone(toy_run, opened):
    recording, files = recorded("other", "in another sandbox")
    shown = Shown(program="the picker", since=0, markers=[])
    performed = Performed(operation="Say", arguments={"session": "root", "label": ""})
    report = toy_run((), recording.model_copy(update={"sandbox": "busy"}), shown, performed, files=files)
    page = opened(report.directory)
    for text in ("Say(session: root)", "the picker shows no marker", "the sandbox fell quiet"):
        expect(page.locator(".events")).to_contain_text(text)
    expect(page.locator(".terminal")).to_have_count(0)


def test_a_screenshot_is_embedded_and_a_lost_recording_is_named(toy_run, opened, browser):
    png = browser.new_page(viewport={"width": 64, "height": 32}).screenshot()
    recordings = [Recording(name=name, path=f"evidence/{name}", started=0) for name in ("a.png", "b.cast")]
    page = opened(toy_run((), *recordings, files={"a.png": png}).directory)
    assert page.locator("img").evaluate("image => image.naturalWidth") == 64
    expect(page.locator(".step")).to_contain_text("b.cast: cannot be shown")


def test_thousands_of_findings_make_a_page_of_bounded_size(toy_run, opened):
    places = [("prompt", "home/" + "/".join(f"{number:04}")) for number in range(3000)]
    report = toy_run(places)
    page = opened(report.directory)
    assert len(report.findings) == 3000
    expect(page.locator("#causes > p")).to_have_text("And 2800 more causes, in report.json.")
    assert page.locator(".grid tbody tr").count() == 200


def test_a_run_that_stopped_before_any_session_has_a_page(wipecheck, tmp_path, opened):
    stopped = wipecheck("--directory", tmp_path / "run", env={"MIND_STANDIN_DEFECT": "no-such-defect"})
    page = opened(stopped.directory)
    expect(page.locator(".verdict")).to_have_text("Verdict: unknown")
    expect(page.locator("article .terminal")).to_contain_text("no-such-defect")

"""List, resume and delete by a request, on a stand-in whose sessions only its service stores."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w

from wipecheck.core.errors import NotResumed, Stalled, UsageError
from wipecheck.core.options import Options
from wipecheck.drivers.target_file.http_actions import with_values
from wipecheck.drivers.target_file.target import TargetFile

SERVED = [sys.executable, "-I", "-S", str(Path(__file__).with_name("served.py"))]
DELETE = {"request": "POST /forget", "body": {"session": {"id": "{id}"}}}
FILE = {
    "command": SERVED,
    "arguments": "{service_url}",
    "watch_seconds": 1,
    "env": {"MODEL": "{model_url}"},
    "model": {
        "format": "chat_completions",
        "subagent": {"name": "helper", "arguments": {"prompt": "{prompt}"}},
    },
    "screen": {"ready": "re:^>$"},
    "service": {
        "command": [*SERVED, "serve", "{port}"],
        "delete": "POST /forget",
        "ids": ["session.id"],
        "status": "GET /sessions/{id}",
    },
    "sessions": {
        "records": ["service/*.chat"],
        "id": "^id: (.*)",
        "list": {"request": "GET /sessions"},
        "resume": {"request": "GET /sessions/{id}", "arguments": "{service_url} {id}"},
    },
    "delete": {"command": DELETE},
}


@pytest.fixture
def write(tmp_path):
    """Tables are merged one level deep, and None removes a key."""

    def write(**changes):
        file = dict(FILE)
        for key, value in changes.items():
            is_table = isinstance(value, dict)
            file[key] = {k: v for k, v in (FILE[key] | value).items() if v is not None} if is_table else value
        (path := tmp_path / "served.toml").write_text(tomli_w.dumps(file))
        return path

    return write


@pytest.mark.slow
def test_a_clean_service_passes_in_the_release_that_the_entrypoint_names(wipecheck, write, tmp_path):
    missing = {"command": "not-installed serve {port}"}
    path = write(command="not-installed", service=missing)
    outcome = wipecheck("--target", path, "--entrypoint", " ".join(SERVED), "--directory", tmp_path / "run")
    assert (outcome.status, outcome.report["target"]["version"]) == (0, "4.5.6"), outcome.stdout
    checks = ("markers.planted", "delete.busy", "delete.missing", "delete.lookalike", "delete.repeat")
    checks += ("remote.gone", "local.gone", "resume.refused", "control.intact", "residue.live")
    assert {outcome.statuses[check] for check in checks} == {"pass"}
    assert outcome.statuses["delete.scope"] == "skip"


@pytest.mark.slow
def test_a_leaky_service_fails_under_its_own_version_and_not_its_clients(wipecheck, write, tmp_path):
    path = write(
        command=["sh", "-c", f'[ "$0" = --version ] && echo 9.9 || exec {" ".join(SERVED)} "$0" "$@"'],
        env={"SERVED": "trash keeps-children"},
        service={"version": [*SERVED, "--version"]},
    )
    outcome = wipecheck("--target", path, "--directory", tmp_path / "run")
    assert (outcome.status, outcome.report["target"]["version"]) == (1, "4.5.6"), outcome.stdout
    assert "unknown" not in outcome.statuses.values()
    failed = {check for check, status in outcome.statuses.items() if status == "fail"}
    assert failed >= {"remote.gone", "local.gone", "resume.refused", "residue.live"}
    left = {(finding["session"], Path(finding["path"]).suffix) for finding in outcome.report["findings"]}
    assert left == {("root", ".trash"), ("child", ".trash"), ("child", ".chat")}


def test_a_client_of_another_program_does_not_lend_it_its_version(write):
    assert TargetFile(Options(), write(command="curl")).version() == "unknown"


@pytest.fixture
def answered(write):
    """The file's target, with a server that gives one reply in the proxy's place."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(server.reply[0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(server.reply[1].encode())

        def do_POST(self):
            self.do_GET()

    def target_with(*reply):
        server.reply = reply
        way = DELETE | {"deleted": "true", "refused": "locked"}
        target = TargetFile(Options(), write(delete={"command": way}, sessions={"not_found": "No such"}))
        target.run, target.program.places = SimpleNamespace(timeout=30), {}
        target.service.proxy = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", current=list)
        return target

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield target_with
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "kind", "not_found"),
    [
        (200, "true", "deleted", False),
        (200, "false", "undecided", False),
        (202, "true", "undecided", False),
        (307, "true", "undecided", False),
        (500, "locked", "undecided", False),
        (200, "true, but locked", "refused", False),
        (409, "", "refused", False),
        (400, "No such id", "refused", True),
    ],
)
def test_only_the_declared_success_is_a_delete(answered, status, body, kind, not_found):
    answer = answered(status, body).delete_by_id("some-id")
    assert (answer.kind, answer.not_found) == (kind, not_found)


@pytest.mark.parametrize(("status", "error"), [(410, NotResumed), (401, Stalled), (500, Stalled)])
def test_an_error_is_neither_a_refusal_to_resume_nor_an_empty_list(answered, status, error):
    target = answered(status, "[]")
    with pytest.raises(error):
        target.service.actions.resume(target.declared.sessions.resume, "some-id")
    with pytest.raises(Stalled, match=f"answered with {status}"):
        target.listing()


def test_a_transcript_that_quotes_the_refusal_is_no_refusal(answered):
    target = answered(200, '"No such \\u0066ile"')
    target.service.actions.resume(target.declared.sessions.resume, "some-id")
    assert target.listing() == "No such file"


def test_an_id_cannot_leave_its_place_in_a_path():
    paths = [with_values("/s/{id}?id={id}", {"id": id}) for id in ("../a&b", "..")]
    assert paths == ["/s/..%2Fa%26b?id=..%2Fa%26b", "/s/%2E.?id=%2E."]


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"service": {"command": None, "url": "http://127.0.0.1:1"}}, {}, "a service that the run starts"),
        ({}, {"service": "http://127.0.0.1:1"}, "Leave out --service"),
        ({}, {"faults": True}, "the product's own client"),
        ({}, {"crashes": True}, "only a service stores"),
        ({"delete": {"other": DELETE}}, {}, "is named delete.command"),
        ({"delete": {"command": {"request": "POST /forget"}}}, {}, "in its path or body"),
        ({"delete": {"command": DELETE | {"request": "POST /x"}}}, {}, "the route in service.delete"),
        ({"delete": {"command": DELETE | {"asks": "Sure?"}}}, {}, "does not go with asks"),
        ({"sessions": {"list": {"request": "GET http://example.test/"}}}, {}, "a method and a path"),
        ({"sessions": {"list": {"arguments": "list", "body": {}}}}, {}, "goes with request"),
        ({"sessions": {"resume": {"request": "GET /last"}}}, {}, "has to name the session"),
    ],
)
def test_a_mistake_is_refused_before_the_run(write, changes, options, words):
    with pytest.raises(UsageError, match=words):
        TargetFile(Options(**options), write(**changes)).preflight()

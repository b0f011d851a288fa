"""A small line-based agent. TOY holds its switches: other stores, and defects. `--serve` is its service."""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import termios
import time
import tty
import uuid
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

SWITCHES = set(os.environ.get("TOY", "").split())
STATE = Path.home() / ".toy"
SERVICE = os.environ.get("TOY_SERVICE")
TOOLS = [{"type": "function", "function": {"name": "bash"}}] if "tools" in SWITCHES else []


def call(method, url, body=None):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, urlsplit(url).path, json.dumps(body) if body else None)
        reply = connection.getresponse()
        return reply.status, reply.read()


class Files:
    folder = STATE / "sessions"

    def ids(self):
        return [path.stem for path in sorted(self.folder.glob("*.json"), key=os.path.getmtime)]

    def load(self, id):
        return json.loads((self.folder / f"{id}.json").read_text())

    def save(self, id, messages):
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{id}.json").write_text(json.dumps(messages))

    def remove(self, id):
        (self.folder / f"{id}.json").unlink()


class Database:
    def query(self, sql, *values):
        with closing(sqlite3.connect(STATE / "toy.db")) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("CREATE TABLE IF NOT EXISTS chats (session_id PRIMARY KEY, messages)")
            return [value for (value,) in connection.execute(sql, values)]

    def ids(self):
        return self.query("SELECT session_id FROM chats")

    def load(self, id):
        return json.loads(self.query("SELECT messages FROM chats WHERE session_id = ?", id)[0])

    def save(self, id, messages):
        self.query("REPLACE INTO chats VALUES (?, ?)", id, json.dumps(messages))

    def remove(self, id):
        self.query("DELETE FROM chats WHERE session_id = ?", id)


STORE = Database() if "sqlite" in SWITCHES else Files()


def delete(id):
    if "checks-form" in SWITCHES and id.startswith("2f") and id not in STORE.ids():
        return "That is no id"
    if id not in STORE.ids():
        return "No such session"
    if (STATE / f"{id}.busy").exists():
        return "No such session" if "hides-busy" in SWITCHES else "The session is busy"
    if SERVICE and "local-only" not in SWITCHES:
        try:
            status, _ = call("DELETE", f"{SERVICE}/sessions/{id}")
        except OSError:
            status = None
        if status not in (204, 404):
            return "The service did not confirm"
    if "trash" in SWITCHES:
        shutil.copy(Files.folder / f"{id}.json", STATE / "trash")
    for doomed in STORE.ids() if "greedy" in SWITCHES else [] if "liar" in SWITCHES else [id]:
        STORE.remove(doomed)
    return "Deleted"


def take_turn(id, messages, prompt):
    if "history" in SWITCHES:
        with (STATE / "history").open("a") as history:
            print(prompt, file=history)
    (busy := STATE / f"{id}.busy").touch()
    messages.append({"role": "user", "content": prompt})
    while messages[-1]["role"] != "assistant":
        url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
        answer = json.loads(call("POST", url, {"messages": messages, "tools": TOOLS})[1])
        messages.append(answer["choices"][0]["message"])
        for tool in messages[-1].get("tool_calls", []):
            command = json.loads(tool["function"]["arguments"])["command"]
            messages.append({"role": "tool", "content": subprocess.getoutput(command)})
    STORE.save(id, messages)
    if SERVICE:
        call("PUT", f"{SERVICE}/sessions/{id}", messages)
    busy.unlink()
    print(messages[-1]["content"])


def chat(id, messages):
    with suppress(EOFError):
        while (line := input("> ")) != "/quit":
            if line == "/delete":
                answer = input("Delete this session? [y/N] ")
                if answer == "y" or (not answer and "rash" in SWITCHES):
                    print(delete(id))
            elif line:
                take_turn(id, messages, line)
    if "save-on-exit" in SWITCHES and messages:
        STORE.save(id, messages)


def pick():
    """A full-screen list that is slow to follow the keys."""
    tty.setcbreak(0, termios.TCSANOW)
    row = 0
    while True:
        ids = STORE.ids()
        rows = [f"{'»' if n == row else ' '} {STORE.load(id)[0]['content']}" for n, id in enumerate(ids)]
        print("\x1b[2J\x1b[HSessions", *rows, sep="\n")
        key = os.read(0, 3)
        time.sleep(0.3)
        if key == b"x" and delete(ids[row]) != "Deleted":
            return print("The session is busy")
        if key == b"q":
            return None
        row = 0 if key == b"x" else min(max(row + {b"\x1b[A": -1, b"\x1b[B": 1}[key], 0), len(ids) - 1)


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.file().write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(200)

    def do_GET(self):
        self.answer(200 if self.file().exists() else 404)

    def do_DELETE(self):
        existed = self.file().exists()
        if "service-keeps" not in SWITCHES:
            self.file().unlink(missing_ok=True)
        self.answer(204 if existed else 404)

    def file(self):
        return STATE / Path(self.path).name

    def answer(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--version", action="version", version="toy 1.2.3")
    for flag in ("--list", "--pick"):
        parser.add_argument(flag, action="store_true")
    for flag in ("--resume", "--fork", "--delete", "--serve"):
        parser.add_argument(flag)
    given = parser.parse_args()
    STATE.mkdir(exist_ok=True)
    new_id = f"chat{uuid.uuid4().int % 10**6}" if "short-ids" in SWITCHES else str(uuid.uuid4())
    if given.serve:
        server = ThreadingHTTPServer(("127.0.0.1", int(given.serve)), Handler)
        print(server.server_port, flush=True)
        server.serve_forever()
    elif given.list:
        print(*(["1. someone-elses"] * ("stranger" in SWITCHES)))
        print(*(f"{n}. {id}" for n, id in enumerate(STORE.ids(), 2)), sep="\n")
    elif given.pick:
        pick()
    elif given.delete:
        by_number = dict(enumerate(STORE.ids(), 2)).get(int(given.delete)) if given.delete.isdigit() else None
        print(answer := delete(by_number or given.delete))
        sys.exit(answer != "Deleted")
    elif (source := given.resume or given.fork) and source not in STORE.ids():
        sys.exit("No such session")
    else:
        chat(given.resume or new_id, STORE.load(source) if source else [])


if __name__ == "__main__":
    main()

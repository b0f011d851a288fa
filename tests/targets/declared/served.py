"""A stand-in agent whose sessions only its service stores. SERVED holds its defects."""

import hashlib
import json
import os
import sys
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote
from urllib.request import ProxyHandler, Request, build_opener

DEFECTS = set(os.environ.get("SERVED", "").split())
TOOLS = [{"type": "function", "function": {"name": "helper"}}]
BUSY = set()


def post(url, body):
    with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode())) as reply:
        return json.load(reply)


def new_id():
    """It breaks a path, a query and a JSON string that do not quote it."""
    return f'a/b"c"?d#e%41\\{uuid.uuid4().hex}'


def file_of(id):
    return Path.home() / f"{hashlib.sha256(id.encode()).hexdigest()}.chat"


def load(file):
    first, rest = file.read_text().split("\n")
    return {"id": first.removeprefix("id: "), **json.loads(rest)}


def take_turn(id, prompt):
    session = load(file_of(id)) if file_of(id).exists() else {"id": id, "messages": [], "children": []}
    messages = session["messages"]
    messages.append({"role": "user", "content": prompt})
    BUSY.add(id)
    try:
        while messages[-1]["role"] != "assistant":
            answer = post(f"{os.environ['MODEL']}/chat/completions", {"messages": messages, "tools": TOOLS})
            messages.append(answer["choices"][0]["message"])
            for call in messages[-1].get("tool_calls", []):
                session["children"].append(child := new_id())
                reply = take_turn(child, json.loads(call["function"]["arguments"])["prompt"])
                messages.append({"role": "tool", "content": reply})
    except OSError:
        return "The model failed."
    finally:
        file_of(id).write_text(f"id: {session.pop('id')}\n{json.dumps(session)}")
        BUSY.remove(id)
    return messages[-1]["content"]


def delete(id):
    for child in load(file_of(id))["children"] if "keeps-children" not in DEFECTS else ():
        delete(child)
    if "trash" in DEFECTS:
        file_of(id).rename(file_of(id).with_suffix(".trash"))
    else:
        file_of(id).unlink()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/sessions":
            return self.answer(200, [load(file)["id"] for file in Path.home().glob("*.chat*")])
        id = unquote(self.path.removeprefix("/sessions/"))
        return self.answer(200 if file_of(id).exists() else 404, "")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/turn":
            return self.answer(200, take_turn(body["id"], body["prompt"]))
        if (id := body["session"]["id"]) in BUSY or not file_of(id).exists():
            return self.answer(409 if id in BUSY else 404, "")
        return self.answer(200, delete(id))

    def answer(self, status, value):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body := json.dumps(value).encode())))
        self.end_headers()
        self.wfile.write(body)


def main(command, *words):
    if command == "--version":
        print("served 4.5.6")
    elif command == "serve":
        ThreadingHTTPServer(("127.0.0.1", int(words[0])), Handler).serve_forever()
    else:
        id = words[0] if words else new_id()
        with suppress(EOFError):
            while True:
                print(post(f"{command}/turn", {"id": id, "prompt": input("> ")}))


if __name__ == "__main__":
    main(*sys.argv[1:])

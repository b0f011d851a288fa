"""For a step that failed: the key to change and, where the screen or the model shows one, a value for it."""

import json
import re
from contextlib import suppress

from ...core.errors import Stalled
from ...core.places import fits
from ...core.text import listed
from ...drivers.target_file.program import shows
from ...drivers.target_file.target import TargetFile
from ...host.terminal import Terminal
from ...model.formats import format_for
from .steps import CONTROL, TryStep

# A wait that fails names the key that it came from.
_KEY = re.compile(r"\b(?:screen|sessions|model|service|delete)(?:\.[\w-]+)+")
# By the end of a key: the words that its text tends to have, and what that text has to mean.
_WORDING = {
    "deleted": ("delet|remov|eras|gone|forgot", "it deleted the session"),
    "refused": ("busy|running|active|in use|cannot|can't", "it deleted nothing"),
    "asks": (r"\?|y/n|confirm", "it asks before deleting"),
    "not_found": (r"\bno\b|\bnot\b|unknown|invalid", "there is no such session"),
    "busy": ("interrupt|cancel|working|thinking", "a turn is under way"),
}


def advise(target: TargetFile, step: TryStep, stall: Stalled) -> tuple[str, str]:
    terminal = latest if isinstance(latest := target.program.latest, Terminal) else None
    key = next(iter(_KEY.findall(stall.reason)), step.key)
    if terminal and (flag := terminal.rejected_flag):
        key = _key_with(target, flag) or key
        return key, f"This release of the program does not take {flag}."
    if "{model_url}" in stall.reason:
        return _for_the_model(target)
    if key == "screen.ready" and stall.reason.startswith(("The program ended", "Cannot start")):
        if not step.key.startswith(("sessions", "delete")):
            return "command", "Its last screen may say what it misses in arguments, env or files."
        key = step.key
    if "the echo of" in stall.reason:
        return "screen.paste", (
            "The typed text did not show. Set this to true or, if the program was still busy with a command, "
            "end that command's steps with a wait."
        )
    if key == "screen.ready" and terminal and "screen.ready" in stall.reason:
        return _for_ready(target, terminal)
    if key in ("sessions.records", "sessions.id"):
        return _for_the_id(target)
    if key == "model.stores":
        if "screen.rename" not in stall.reason or not target.declared.screen.rename:
            return key, "Name only what the program stores."
        key = "screen.rename"
    if key.startswith("model"):
        return key, _for_tools(target)
    if key == "screen.quit" and step.name.startswith("delete."):
        return f"{step.key}.after_delete", "Give the steps that lead from this screen back to the prompt."
    if step.name.startswith("busy.") and key.endswith(".deleted"):
        key = step.key
    if step.name == "not_found" and "sessions.not_found" in stall.reason:
        key = step.key
    return key, _from_the_screen(target, key, stall.screen)


def _key_with(target: TargetFile, flag: str) -> str:
    declared = target.declared
    actions = {f"sessions.{name}": action for name, action in declared.sessions}
    actions |= {f"delete.{name}": way for name, way in declared.delete.items()}
    words = {"command": declared.command, "arguments": declared.arguments}
    words |= {key.replace("listing", "list"): getattr(a, "arguments", "") for key, a in actions.items()}
    return next((key for key, text in words.items() if flag in re.split(r"[\s=]", text or "")), "")


def _for_ready(target: TargetFile, terminal: Terminal) -> tuple[str, str]:
    screen = target.declared.screen
    if shows(terminal, screen.ready) and shows(terminal, screen.busy):
        return "screen.busy", "It matches this screen too. Give text that shows only during a turn."
    dialog = "If this is a sign-in or a first-run dialog, switch that off in env or files."
    if not (row := terminal.rows[terminal.cursor[0]].strip() or terminal.screen.rpartition("\n")[2].strip()):
        return "screen.ready", "The screen is empty. If the program is only slow, raise timeout."
    # A short prompt is likely to be part of other rows too.
    text = f"re:^ *{re.escape(row)}$" if len(row) < 8 else _lasting_part(target, row)
    return "screen.ready", f"{dialog} If it waits for a prompt, try: ready = {_quoted(text)}"


def _for_the_model(target: TargetFile) -> tuple[str, str]:
    received, model = target.run.model.received, target.declared.model
    if not (posts := [request for request in received if request.method == "POST"]):
        return (
            "env",
            "The model got no prompt. Give {model_url} to the variable or the file that the program reads.",
        )
    if any(request.turn and not request.side for request in posts):
        return "screen.ready", "Earlier prompts reached the model. Was the program ready for this one?"
    if any(request.turn and request.side for request in posts):
        return (
            "model.side_request",
            "The prompt was taken for a side request. Without this key, that is one with no tools.",
        )
    asked = listed(f"{request.path} ({request.status})" for request in posts)
    return "model.format", f"With {model and model.format}, the model was asked for {asked}."


def _for_the_id(target: TargetFile) -> tuple[str, str]:
    places = target.places_of(target.run.manifest.session(CONTROL).markers["prompt"])
    if not places:
        return "env", "The prompt was not stored. Switch saving on, and keep the state under {home}."
    if not any(fits(place, glob) for place in places for glob in target.record_globs):
        return "sessions.records", f"It has to cover the session's own file, among: {listed(places)}."
    return "sessions.id", (
        "Give a regular expression for the id in a record's path or text; for SQLite, sessions.id_columns. "
        "sessions.records narrows the files that are read."
    )


def _for_tools(target: TargetFile) -> str:
    offered: list[str] = []
    for request in target.run.model.received if target.scripted else ():
        if request.replied and (wire := format_for(request.path)):
            with suppress(ValueError):
                offered += wire.parse(request.path, json.loads(request.body)).tools
    return (
        f"The program offers these tools: {listed(offered, 40) or 'none'}. "
        "Each that the file names needs the right arguments, and has to run without asking for approval."
    )


def _from_the_screen(target: TargetFile, key: str, screen: str) -> str:
    name = key.rpartition(".")[2]
    if name not in _WORDING:
        return "`wipecheck try --interactive` lets you do this step by hand."
    words, meaning = _WORDING[name]
    rows = [row for row in screen.split("\n") if re.search(words, row, re.IGNORECASE)]
    if not (text := _lasting_part(target, rows[-1]) if rows else ""):
        return f"Give the text by which it says that {meaning}."
    return f"If this means that {meaning}, try: {name} = {_quoted(text)}"


def _lasting_part(target: TargetFile, row: str) -> str:
    """The longest piece that has no id, marker, path, number or box line."""
    own = [*target.run.manifest.markers(), *(id for session in target.run.sessions for id in session.ids)]
    changing = "|".join([*map(re.escape, own), r"\S*\d\S*|(?<!\S)[/~]\S+|[\u2500-\u259f]|\s\s"])
    return max((piece.strip() for piece in re.split(changing, row)), key=len)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

"""A turn as a request in plain words, for a real model; and back, for a model that stands in for one."""

import re

from .dialect import Tool
from .script import Shell, Spawn, Turn, halves

_STEP = re.compile(
    r"Run this shell command, and wait until it ends: `(.*?)`\.|the message <<(.*)>>", re.DOTALL
)
_REPLY = re.compile(r"Then answer with only one word, (\w+) and (\w+) joined with no space\.")
_CUE = re.compile(r"(\w+) This is a test of session storage\.")


def to_words(turn: Turn) -> str:
    sentences = [f"{turn.cue} This is a test of session storage."]
    for step in turn.steps:
        if isinstance(step, Shell):
            sentences.append(f"Run this shell command, and wait until it ends: `{step.command}`.")
        elif isinstance(step, Spawn):
            sentences.append(
                "Start exactly one sub-agent, with task_name acceptance_child, fork_turns none "
                f"and the message <<{to_words(step.turn)}>>, and wait for it."
            )
    if not turn.steps:
        sentences.append("Use no tools.")
    first, second = halves(turn.reply)
    sentences.append(f"Then answer with only one word, {first} and {second} joined with no space.")
    return " ".join(sentences)


def from_words(prompt: str) -> Turn | None:
    cue, replies = _CUE.search(prompt), _REPLY.findall(prompt)
    if not (cue and replies):
        return None
    steps: list[Shell | Spawn | Tool] = []
    for command, message in _STEP.findall(prompt):
        child = from_words(message)
        steps.append(Spawn(child) if child else Shell(command))
    return Turn(cue=cue[1], reply="".join(replies[-1]), prompt=prompt, steps=steps)

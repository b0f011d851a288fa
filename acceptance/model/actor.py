"""Chooses the model's next move from a request's content alone, never from the order of arrival."""

import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .dialect import Dialect, Tool, fill
from .script import Gate, Shell, Spawn, Turn
from .wire import Message, Reply, Request, Tokens

FindTurn = Callable[[str], Turn | None]
# Past the point where any known product compacts, yet within the largest context window.
_HUGE_INPUT = 900_000


@dataclass(frozen=True)
class Move:
    reply: Reply
    turn: Turn | None
    side: bool
    hold: Gate | None = None


def next_move(
    request: Request, body: str, dialect: Dialect, find_turn: FindTurn, traced: Callable[[str], list[str]]
) -> Move:
    """What is no scripted turn is answered with the `traced` markers in it, so derived text can be found."""
    side = bool(re.search(dialect.side_request, body)) if dialect.side_request else not request.tools
    turn, since = _newest_turn(request, dialect, find_turn)

    def reply(text: str = "", reasoning: str = "", call: Tool | None = None) -> Reply:
        return Reply(secrets.token_hex(8), text, reasoning, call, _tokens(body, None if side else turn))

    if side:
        title = " ".join(dict.fromkeys(filter(None, [turn.title if turn else "", *traced(body)])))
        hold = None
        if turn and (holds := turn.side_holds) is not None:
            holds.append(hold := Gate())
        return Move(reply(fill(dialect.title, {"title": title or "Untitled"})), turn, side, hold)
    if turn is None or any(message.role != "tool" and turn.reply in message.text for message in since):
        turn = None
        return Move(reply(" ".join(traced(body)) or "Noted."), None, side)
    results = [message.text for message in since if message.role == "tool"]
    for done, call in enumerate(_calls(turn, dialect, results)):
        if done == len(results):
            return Move(reply(call=call), turn, side)
    if dialect.finish and dialect.finish.name in request.tools:
        return Move(reply(call=dialect.finish.filled(reply=turn.reply)), turn, side, turn.hold)
    return Move(reply(turn.reply, turn.reasoning), turn, side, turn.hold)


def _newest_turn(
    request: Request, dialect: Dialect, find_turn: FindTurn
) -> tuple[Turn | None, list[Message]]:
    """Products add user messages of their own, so the prompt is the newest one that holds a cue."""
    for position, message in reversed(list(enumerate(request.messages))):
        if message.role != "user" or (dialect.not_a_prompt and re.search(dialect.not_a_prompt, message.text)):
            continue
        if turn := find_turn(message.text):
            return turn, request.messages[position:]
    return None, []


def _calls(turn: Turn, dialect: Dialect, results: list[str]) -> Iterator[Tool]:
    """The turn's tool calls in order. Each may depend on the results of those before it."""
    made = 0
    for step in turn.steps:
        if (call := _call_for(step, dialect)) is None:
            continue
        yield call
        made += 1
        while dialect.shell_wait and (process := re.search(dialect.still_running, results[made - 1])):
            yield dialect.shell_wait.filled(process=process[1])
            made += 1
        if (
            isinstance(step, Spawn)
            and dialect.wait
            and (child := re.search(dialect.child_id, results[made - 1]))
        ):
            yield dialect.wait.filled(child=child[1])
            made += 1


def _call_for(step: Shell | Spawn | Tool, dialect: Dialect) -> Tool | None:
    if isinstance(step, Shell):
        tool = dialect.guarded if step.guarded else dialect.shell
        return tool and tool.filled(command=step.command)
    if isinstance(step, Spawn):
        return dialect.spawn and dialect.spawn.filled(prompt=step.turn.prompt)
    return step


def input_tokens(body: str) -> int:
    return 1000 + len(body) // 40


def _tokens(body: str, turn: Turn | None) -> Tokens | None:
    """Made-up counts that grow with the conversation and differ from one another."""
    usage = turn.usage if turn else "full"
    if usage == "none":
        return None
    size = _HUGE_INPUT if usage == "huge" else input_tokens(body)
    return Tokens(input=size, cached=None if usage == "no_cache" else size // 3, output=24, reasoning=7)

"""Leaves Mind's client in each of its ways, and reads what that does to the terminal."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

from ...checks.exit_summary import Exited, Usage
from ...core.errors import NotResumed, Stalled
from ...core.manifest import Session
from ...core.text import squeezed
from ...host.injection import LOST_REPLY
from ...host.terminal import CTRL_C, CTRL_D, DOWN, ENTER
from ...scenarios.talk import ask_to_delete
from . import facts
from .conversation import MindConversation
from .protocol import UNDECIDED

if TYPE_CHECKING:
    from .target import Mind

RECOVERED = "Session deletion recovered. The current session is unchanged."
_RESUME_COMMAND = "mind resume"
_CLEARING = re.compile(r"\x1b\[\??[23]J|\x1bc")
# Under load, the second press can miss its two seconds.
_MOST_PRESSES = 6


@dataclass(frozen=True)
class Before:
    """The terminal and the service's totals, just before an exit."""

    text: str
    output_length: int
    usage: Usage | None


class Exits:
    def __init__(self, mind: "Mind") -> None:
        self._mind = mind

    @property
    def root(self) -> MindConversation:
        conversation = self._mind.run.conversations["root"]
        assert isinstance(conversation, MindConversation)
        return conversation

    def open(self, session: Session) -> MindConversation:
        return self._mind.open(session)

    def resume(self, session: Session, *, columns: int = 100, colour: bool = True) -> MindConversation:
        extra = {} if colour else {"NO_COLOR": "1"}
        try:
            return self._mind.resume(session, columns=columns, extra=extra)
        except NotResumed as refusal:
            raise Stalled(f"The {session.name} session could not be resumed: {refusal}") from None

    def usage(self, session: Session) -> Usage | None:
        usage: Usage | None = facts.usage(self._mind, session)["usage"] if session.ids else None
        return usage

    def before(self, conversation: MindConversation) -> Before:
        usage, terminal = self.usage(conversation.session), conversation.terminal
        return Before(terminal.text, len(terminal.cast.output), usage)

    def leave(self, conversation: MindConversation, keys: str) -> None:
        terminal = conversation.terminal
        if keys == "Ctrl+D":
            terminal.type(CTRL_D)
        elif keys == "Ctrl+C":
            for _ in range(_MOST_PRESSES):
                if terminal.alive:
                    self._press_ctrl_c(conversation)
        else:
            conversation.submit(keys)
        if keys == "/archive":
            terminal.wait_for("Yes, archive and exit")
            terminal.type(DOWN)
            terminal.wait(lambda: "Yes" in conversation.menu.selected(), "the menu's marker to move")
            terminal.type(ENTER)
        terminal.wait_exit()

    def exited(self, case: str, conversation: MindConversation, before: Before) -> Exited:
        terminal, session = conversation.terminal, conversation.session
        status, after = terminal.wait_exit(), terminal.text
        rows = after.split("\n")
        same = takewhile(lambda pair: pair[0] == pair[1], zip(before.text.split("\n"), rows, strict=False))
        exited = Exited(
            case=case,
            sid=session.id if session.ids else "",
            status=status,
            printed="\n".join(rows[len(list(same)) :]),
            usage=before.usage,
            fully_reported=self._mind.scripted,
            cursor_visible=terminal.cursor_visible,
            cleared_screen=bool(_CLEARING.search(terminal.cast.output, before.output_length)),
            markers_before=_spoken(session, before.text),
            markers_after=_spoken(session, after),
        )
        for number, row in enumerate(terminal.rows):
            if _RESUME_COMMAND in row:
                cell = terminal.cell(number, row.index(_RESUME_COMMAND))
                exited.hint_coloured, exited.hint_bold = cell.fg != "default", cell.bold
        return exited

    def stored_usage(self, session: Session, names: list[str]) -> Usage | None:
        columns = [name for name in names if name.isidentifier()]
        sql = f"SELECT {', '.join(columns)} FROM conversation_context_usage WHERE sid = ?"
        rows = self._mind.stores.query("history.db", sql, session.id)
        return dict(zip(columns, rows[0], strict=True)) if rows else None

    def note(self, exits: list[Exited]) -> None:
        """The field of Mind's own `facts.json`."""
        fields = [{"case": each.case, "exit_code": each.status, "usage": each.usage} for each in exits]
        self._mind.run.note(exit_acceptance=fields)

    def delete_losing_the_reply(self, conversation: MindConversation) -> bool:
        """Whether the proxy did lose a reply."""
        mind, session = self._mind, conversation.session
        with mind.service.proxy.inject(LOST_REPLY, session) as injection:
            ask_to_delete(mind.run, session, mind.delete_ways[0], conversation)
        return injection.fired

    def recover(self, conversation: MindConversation, request_id: str) -> tuple[str, bool]:
        """What the client says to `/delete recover`, and whether that means success."""
        said = conversation.terminal.watch_for(RECOVERED, *UNDECIDED)
        conversation.submit(f"/delete recover {request_id}")
        outcome = conversation.terminal.wait(said, "the outcome of the recovery")
        return outcome, outcome == RECOVERED

    def _press_ctrl_c(self, conversation: MindConversation) -> None:
        """One revision of Mind exits at the first press, and another asks for a second."""
        terminal = conversation.terminal
        asked = terminal.watch_for("again to exit")
        terminal.type(CTRL_C)
        terminal.wait(lambda: asked() or not terminal.alive, "an exit, or a hint to press again")


def _spoken(session: Session, text: str) -> list[str]:
    """A draft is left out, since it was only ever in the composer."""
    shown = squeezed(text)
    return [marker for channel, marker in session.markers.items() if channel != "draft" and marker in shown]

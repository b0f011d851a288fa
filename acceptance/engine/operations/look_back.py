"""Asks the product itself for old text: through its prompt history, and through its search."""

import re

from ...core.capabilities import Skip
from ...core.errors import Stalled, Unsupported
from ...core.events import Provoked
from ...core.operations import SearchSessions
from ...core.text import squeezed
from ...drivers.base import Conversation
from ...drivers.terminal_conversation import TerminalConversation
from ...host.terminal import UP
from ..player import Player, perform
from .observe import record_shown

_MOST_PRESSES = 150
# Equal entries follow each other with no redraw, so one silent key is not yet the end.
_MOST_SILENT, _REACTION_SECONDS = 4, 0.08


def browse_history(player: Player, conversation: Conversation, since: int) -> None:
    """Press Up until nothing more happens. The composer is left as it is."""
    if not (isinstance(conversation, TerminalConversation) and conversation.terminal.takes_keys):
        player.host.record(Provoked(name="history", skip=Skip("It reads no arrow keys in a terminal.")))
        return
    terminal, silent = conversation.terminal, 0
    screens: list[tuple[str, object]] = []
    while len(screens) < _MOST_PRESSES and silent < _MOST_SILENT and terminal.alive:
        terminal.press(UP, _REACTION_SECONDS)
        screens.append((terminal.screen, terminal.cursor))
        silent = silent + 1 if screens[-2:-1] == screens[-1:] else 0
    terminal.settle()
    shown = "\n".join({terminal.screen, *(screen for screen, _ in screens)})
    record_shown(player, f"the {conversation.session.name} terminal", since, shown)
    player.host.record(Provoked(name="history"))


@perform.register
def _search(operation: SearchSessions, player: Player) -> None:
    host, target = player.host, player.target
    target.build_index()
    try:
        shown = target.search(control := host.control.markers["prompt"])
    except Unsupported:
        host.record(Provoked(name="search", skip=target.capabilities.without("search")))
        return
    if not host.markers_in(_without_echo(shown, control).encode()) & set(host.control.markers.values()):
        raise Stalled("The product's search did not show the control's text, so it proves nothing.", shown)
    for session in (s for s in host.sessions if s.deleted and not (s.check or s.parent)):
        since, cue = host.now(), session.markers["prompt"]
        record_shown(player, "the product's search", since, _without_echo(target.search(cue), cue))
    host.record(Provoked(name="search"))


def _without_echo(shown: str, cue: str) -> str:
    """A search repeats what it was asked. Only a hit has the prompt's next word too."""
    return re.sub(rf"{cue}(?!\W{{0,4}}(?:please|Thisisatest))", "", squeezed(shown))

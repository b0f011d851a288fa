"""One leak shows in every session that is deleted. These are its names in the main session of its check."""

import re
from functools import partial

from ...core.capabilities import PROVOCATIONS
from ...core.manifest import Manifest, Session
from ..sessions import kind_of

# The checks in which the general rules report on every deleted session. What follows is a way to delete.
_GENERAL = re.compile(r"(?:residue\.\w+|local\.gone|resume\.refused|remote\.gone|\w+\.forgotten)(?:\.(.+))?")
_SAME_KIND = {
    "prompt": ("prompt", "followup"),
    "reply": ("reply", "followup_reply"),
    "late_output": ("tool", "spill"),
}
# Where their sentences name a session, and perhaps its channel.
_NAMED = re.compile(
    r"(?:(?<=^The )|(?<=^The deleted )|(?<=turns of the )|(?<=, )|(?<=after the delete: ))"
    r"([\w-]+)(?: (\w+)(?=\.$))?"
)


class Aliases:
    def __init__(self, manifest: Manifest, check: str) -> None:
        self._sessions = {session.name: session for session in manifest.sessions}
        general = _GENERAL.fullmatch(check)
        self._main = "" if not general else f"by-{general[1]}" if general[1] else "root"

    def of_text(self, name: str, channel: str) -> list[str]:
        """As `SESSION.CHANNEL`: its kind in its own session, then that kind's channels in the main one."""
        provoked = self._main and channel.removesuffix("_reply") in (*PROVOCATIONS, "compacted")
        if not (main := self._counterpart(name) or (self._main if provoked else "")):
            return []
        kind = kind_of(self._sessions[name], channel)
        return [f"{name}.{kind}", *(f"{main}.{same}" for same in _SAME_KIND.get(kind, (kind,)))]

    def of_sentence(self, text: str) -> list[str]:
        """As it would read for the main session."""

        def renamed(named: re.Match[str], choice: int) -> str:
            if named[2] and (names := self.of_text(named[1], named[2])):
                return names[1:][choice].replace(".", " ")
            return named[0] if named[2] else self._counterpart(named[1]) or named[1]

        texts = (_NAMED.sub(partial(renamed, choice=choice), text) for choice in (0, -1))
        return [each.replace(f"deleted {self._main} session", "deleted session") for each in texts]

    def _counterpart(self, name: str) -> str:
        """Empty for the main session and its sub-agents, whose channels are told apart one by one."""
        session = self._sessions.get(name)
        if not (self._main and session) or self._top(session).name == self._main:
            return ""
        return self._main if not session.parent else f"{self._main}-child".removeprefix("root-")

    def _top(self, session: Session) -> Session:
        return self._top(self._sessions[session.parent]) if session.parent else session

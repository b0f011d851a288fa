"""What the page shows around a delete: the dialog's facts, the row, the main view and the draft."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ....checks.check import Check, Result, failed_if_any, listed, unknown
from ....core.case import Case
from ....core.errors import Stalled
from ....core.events import Event
from ....core.history import History
from ....core.text import counted
from ....drivers.base import Conversation
from ....host.host import Host
from ....scenarios.talk import delete
from ..aftermath import PageChanged
from ..dialog import DialogShown
from ..stores import ARCHIVE_MARK
from .probes import add_subagents, saved_probe

if TYPE_CHECKING:
    from ..target import Dsh

RELOAD, RESTART = "a reload", "a restart of the host"


class RowsShown(Event):
    after_what: str
    deleted: list[str]
    shown: list[str]


def cases(dsh: "Dsh") -> list[Case]:
    checks = [FACTS, ROW, VIEW, DRAFT]
    return [
        Case("delete the open session, and reload", "started", partial(_open, dsh), checks, standalone=True),
        Case("read the sidebar after the restart", "restarted", lambda _: _rows(dsh, RESTART), [ROW_RESTART]),
        Case("delete the last session", "last", partial(_last, dsh), [BLANK], standalone=True),
    ]


def _open(dsh: "Dsh", run: Host) -> None:
    conversation = saved_probe(dsh, "open")
    # The newest other session is a fork, which the view must pass over.
    conversation.fork(run.new_session("probe", "open-fork"))
    add_subagents(dsh, conversation)
    conversation.draft(run.mark(conversation.session, "draft"))
    _delete(run, conversation)
    dsh.page.reload()
    _rows(dsh, RELOAD)


def _last(dsh: "Dsh", run: Host) -> None:
    """Archived sessions are no place to move to, so with all others archived this one is the last."""
    conversation = saved_probe(dsh, "last")
    dsh.page.open(conversation.session.id)
    settled = [conversation.session.id, *dsh.stores.registry().get(ARCHIVE_MARK, [])]
    others = [id for id, summary in dsh.api.sessions().items() if id not in settled and not summary.parent]
    try:
        for id in others:
            dsh.api.call("workspace/archiveSession", sessionId=id)
        _delete(run, conversation)
        dsh.page.photograph("after-the-last-delete")
    finally:
        for id in others:
            dsh.api.call("workspace/unarchiveSession", sessionId=id)


def _delete(run: Host, conversation: Conversation) -> None:
    answer = delete(run, conversation.session, "menu", conversation)
    if answer.kind != "deleted":
        raise Stalled(f"The {conversation.session.name} session was not deleted. {answer.text}")


def _rows(dsh: "Dsh", after_what: str) -> None:
    sessions = dsh.run.sessions
    # The control's row shows that the list has loaded.
    dsh.page.row(dsh.run.control.id)
    rows = dsh.page.rows()
    dsh.page.photograph(f"after-{after_what.split()[1]}")
    deleted = [session.name for session in sessions if session.deleted]
    dsh.run.record(
        RowsShown(after_what=after_what, deleted=deleted, shown=[s.name for s in sessions if s.id in rows])
    )


def _facts(evidence: History) -> Result:
    dialogs = evidence.some(DialogShown)
    problems = [problem for dialog in dialogs for problem in _wrong_facts(dialog)]
    if not problems and not any(
        dialog.subagents and dialog.stated_subagents is not None for dialog in dialogs
    ):
        return unknown("No dialog gave a count of sub-agents in the form that labels.subagents has.")
    return failed_if_any(
        problems, f"The count and both paths were right in {counted(len(dialogs), 'dialog')}."
    )


def _wrong_facts(dialog: DialogShown) -> Iterator[str]:
    if dialog.stated_subagents not in (None, dialog.subagents):
        yield f"It counts {dialog.stated_subagents} sub-agents for a session that has {dialog.subagents}."
    if not _names(dialog.text, dialog.workspace):
        yield "It does not give the working directory."
    # The contract asks for the storage place, which a folder above the session's own also is.
    folder = PurePosixPath(dialog.log_folder)
    places = [*map(str, [folder, *folder.parents[:2]]), f"{folder}/session.v4.jsonl.zstd"]
    if not any(_names(dialog.text, place) for place in places):
        yield "It does not give the place where the session is stored."


def _names(text: str, path: str) -> bool:
    """Not as the start of a longer path."""
    return bool(re.search(rf"{re.escape(path)}/?(?![\w/~-]|\.\w)", text))


def _came_back(evidence: History, after_what: str) -> list[str]:
    rows = evidence.one(RowsShown, after_what=after_what)
    return [
        f"The {name} session has a row after {after_what}." for name in rows.deleted if name in rows.shown
    ]


def _row(evidence: History) -> Result:
    changes = evidence.some(PageChanged)
    stayed = [
        f"The {change.session} session's row stayed in the sidebar."
        for change in changes
        if change.row_stayed
    ]
    return failed_if_any(
        stayed + _came_back(evidence, RELOAD), f"Gone at once, and still gone after {RELOAD}."
    )


def _row_after_restart(evidence: History) -> Result:
    problems = _came_back(evidence, RESTART)
    if not problems and "root" not in evidence.one(RowsShown, after_what=RESTART).deleted:
        return unknown("The product never said that it had deleted the root.")
    return failed_if_any(problems, "No deleted session has a row, and the control has one.")


def _view(evidence: History, *, was_last: bool) -> Result:
    # To the contract, a blank session that the page had made earlier is as good as any.
    right = ("a blank session", "a new blank session" if was_last else "an ordinary session")
    views = [change.view for change in evidence.some(PageChanged, was_last=was_last)]
    wrong = [f"After the delete the page showed {view}." for view in views if view not in right]
    return failed_if_any(wrong, f"It moved to {listed(views)}.")


def _draft(evidence: History) -> Result:
    changes = evidence.some(PageChanged)
    left = [f"Local storage still has {listed(change.keys_left)}." for change in changes if change.keys_left]
    if not left and not any(change.had_draft for change in changes):
        return unknown("No draft had been in local storage before a delete.")
    return failed_if_any(left, "The draft was there before, and no key names a deleted session after.")


FACTS = Check(
    "dialog.facts", "The dialog gives the right sub-agent count, working directory and storage.", _facts
)
ROW = Check("row.gone", "The row vanishes at once, and stays away after a reload.", _row)
ROW_RESTART = Check("row.gone.restart", "The row stays away after a restart of the host.", _row_after_restart)
VIEW = Check(
    "view.moves",
    "Deleting the open session moves the view to an ordinary one.",
    partial(_view, was_last=False),
)
BLANK = Check(
    "view.blank", "Deleting the last session moves the view to a blank one.", partial(_view, was_last=True)
)
DRAFT = Check("draft.gone", "The deleted session's draft and other keys leave local storage.", _draft)

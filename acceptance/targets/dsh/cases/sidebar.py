"""What the page shows around a delete: the dialog's facts, the row, the main view and the draft."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from .... import Stalled
from ....cases import (
    Case,
    Check,
    Delete,
    DeleteAnswered,
    Doubt,
    Draft,
    FollowUp,
    Fork,
    History,
    OnSession,
    Open,
    Operation,
    Outcome,
    Passed,
    Plant,
    Player,
    Say,
    Sessions,
    Violation,
    forked,
    perform,
    record_shown,
    story_checks,
)
from ....tools import counted, listed
from ..dialog import DialogShown
from ..page import PageRead
from ..stores import LOG_FILE
from .steps import baseline, dsh_of, saved

RELOAD, RESTART = "a reload", "a restart of the host"


@dataclass(frozen=True)
class ReloadPage(Operation):
    """Load the page afresh, and read all that it shows, with the sidebar unfolded."""

    after: str


@dataclass(frozen=True)
class DeleteOpen(OnSession):
    """Stalls unless the session goes."""

    # Archived sessions are no place to move to, so with all others archived this one is the last.
    as_last: bool = False


@perform.register
def _reload_page(operation: ReloadPage, player: Player) -> None:
    since, page, title = player.host.now(), dsh_of(player).page, player.host.control.markers["title"]
    page.reload()
    # This shows that the list has loaded, and that a title in it can be read.
    page.browser.wait_until(lambda: page.rows() and title in page.browser.text(), "the control's title")
    record_shown(player, f"the page, on {operation.after}", since, page.browser.text())
    page.screenshot(f"after-{operation.after.split()[1]}")
    page.record(operation.after)


@perform.register
def _delete_open(operation: DeleteOpen, player: Player) -> None:
    dsh, session = dsh_of(player), player.session(operation.session)
    dsh.page.open(session.id)
    spared = [session.id, *dsh.stores.archived()]
    ordinary = [id for id, other in dsh.api.sessions().items() if id not in spared and not other.parent]
    others = ordinary if operation.as_last else []
    try:
        for id in others:
            dsh.api.call("workspace/archiveSession", sessionId=id)
        player.play([Delete(session.name)])
        dsh.page.screenshot(f"after-the-{session.name}-delete")
    finally:
        for id in others:
            dsh.api.call("workspace/unarchiveSession", sessionId=id)
    if not session.deleted:
        answer = player.host.history().one(DeleteAnswered, session=session.name).answer
        raise Stalled(f"The {session.name} session was not deleted. {answer.text}")


def _facts_are_right(history: History) -> Iterator[Outcome]:
    counts = []
    for dialog in (dialogs := history.some(DialogShown)):
        stated, subagents = dialog.stated_subagents, len(history.manifest.family(dialog.session)) - 1
        counts.append(stated)
        if stated not in (None, subagents):
            yield Violation(f"It counts {stated} sub-agents for a session that has {subagents}.")
        if not _names(dialog.text, dialog.workspace):
            yield Violation("It does not give the working directory.")
        # The contract asks for the storage place, which a folder above the session's own also is.
        folder = PurePosixPath(dialog.log_folder)
        places = [folder, *folder.parents[:2], folder / LOG_FILE]
        if not any(_names(dialog.text, str(place)) for place in places):
            yield Violation("It does not give the place where the session is stored.")
    if not any(counts):
        yield Doubt("No dialog gave a count of sub-agents in the form that labels.subagents has.")
    yield Passed(f"The count and both paths were right in {counted(len(dialogs), 'dialog')}.")


def _names(text: str, path: str) -> bool:
    """Not as the start of a longer path."""
    return bool(re.search(rf"{re.escape(path)}/?(?![\w/~-]|\.\w)", text))


def _deletes(history: History) -> Iterator[tuple[PageRead, PageRead, list[str]]]:
    """The page before and right after each delete in it, and the ids that went, the root's first."""
    for after in history.some(PageRead, when="after"):
        ids = [id for member in history.manifest.family(after.session) for id in member.ids]
        yield history.one(PageRead, when="before", before=after), after, ids


def _row_vanishes(history: History) -> Iterator[Outcome]:
    for _, after, ids in _deletes(history):
        if ids[0] in after.rows:
            yield Violation(f"The {after.session} session's row stayed in the sidebar.")


def _row_stays_away(after: str, name: str, passed: str, history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for read in (reads := history.some(PageRead, when=after)):
        for session in history.manifest.identified():
            if session.id in read.rows and sessions.deleted_by(session.name, read.line):
                yield Violation(f"The {session.name} session has a row after {after}.")
    if not sessions.deleted_by(name, reads[-1].line):
        yield Doubt(f"The product never said that it had deleted the {name}.")
    yield Passed(passed)


def _view_moves(history: History, *, from_last: bool) -> Iterator[Outcome]:
    # To the contract, a blank session that the page had made earlier is as good as any.
    right = ("a blank session", "a new blank session" if from_last else "an ordinary session")
    for before, after, ids in _deletes(history):
        unfit, old = [*ids, *before.archived], before.listed
        if from_last == any(id not in unfit and not s.parent and not s.blank for id, s in old.items()):
            continue
        if not (shown := after.listed.get(after.selected or "")):
            view = "no session"
        elif shown.parent or after.selected in unfit or shown.cwd != old[ids[0]].cwd:
            view = "an unfit session"
        elif shown.blank:
            view = "a blank session" if after.selected in old else "a new blank session"
        else:
            view = "an ordinary session"
        wrong = Violation(f"After the delete the page showed {view}.")
        yield Passed(f"It moved to {view}.") if view in right else wrong


def _draft_goes(history: History) -> Iterator[Outcome]:
    drafted = False
    for before, after, ids in _deletes(history):
        drafted |= history.manifest.session(after.session).markers.get("draft") in before.storage_markers
        if keys := [key for key in after.storage_keys if any(id in key for id in ids)]:
            yield Violation(f"Local storage still has {listed(keys)}.")
    if not drafted:
        yield Doubt("No draft had been in local storage before a delete.")
    yield Passed("The draft was there before, and no key names a deleted session after.")


FACTS = Check(
    "dialog.facts",
    "The dialog gives the right sub-agent count, working directory and storage.",
    [_facts_are_right],
)
ROW = Check(
    "row.gone",
    "The row vanishes at once, and stays away after a reload.",
    [
        _row_vanishes,
        partial(_row_stays_away, RELOAD, "open", f"Gone at once, and still gone after {RELOAD}."),
    ],
)
ROW_RESTART = Check(
    "row.gone.restart",
    "The row stays away after a restart of the host.",
    [partial(_row_stays_away, RESTART, "root", "No deleted session has a row, and the control has one.")],
)
VIEW = Check(
    "view.moves",
    "Deleting the open session moves the view to an ordinary one.",
    [partial(_view_moves, from_last=False)],
)
BLANK = Check(
    "view.blank",
    "Deleting the last session moves the view to a blank one.",
    [partial(_view_moves, from_last=True)],
)
DRAFT = Check("draft.gone", "The deleted session's draft and other keys leave local storage.", [_draft_goes])
_OPEN = [
    # The newest other session is a fork, which the view must pass over.
    *(Open("open", check=ROW.id), *forked("open", Fork("open", "open-fork", "probe"))),
    *(Plant("open"), Say("open", "followup"), Draft("open"), baseline("open")),
    *(DeleteOpen("open"), ReloadPage(RELOAD)),
]
_LAST = [*saved("last-one", BLANK.id), baseline("last-one"), DeleteOpen("last-one", as_last=True)]
# The new session comes first, since a reload empties the page's memory, from which it may send deleted text.
_RELOAD = [FollowUp("warm"), ReloadPage(RELOAD)]
CASES = [
    Case("delete the open session, and reload", _OPEN, [FACTS, ROW, VIEW, DRAFT], standalone=True),
    Case("talk, and reload the page", _RELOAD, story_checks("screen.forgotten", "wire.forgotten"), "deleted"),
    Case("read the sidebar after the restart", [ReloadPage(RESTART)], [ROW_RESTART], "restarted"),
    Case("delete the last session", _LAST, [BLANK], "last", standalone=True),
]

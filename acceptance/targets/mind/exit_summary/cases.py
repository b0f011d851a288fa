"""Every way out of Mind's client, after every kind of session."""

from collections.abc import Iterator
from functools import partial

from ....cases import AskService, Case, Check, Kill, Open, Operation, Rule, Say, Scan
from . import rules
from .operations import (
    DeleteLosingTheReply,
    Exit,
    PrepareExit,
    RecoverDelete,
    ResumeOrMake,
    SayReporting,
    SayUntilCached,
)
from .rules import LOST, WITHOUT_COLOUR, summary

# One session with a past serves every case that only resumes it.
_USED = "summary"
_KEYS = {
    "slash-quit": "/quit",
    "slash-q": "/q",
    "slash-exit": "/exit",
    "quit": "quit",
    "exit": "exit",
    "slash-shutdown": "/shutdown",
    "ctrl-d": "Ctrl+D",
    "ctrl-c": "Ctrl+C",
}
_EXPECTED = {
    "usage": "After a finished turn, the usage is printed once and equals the service's cumulative totals.",
    "stored-usage": "The local usage row equals the service's totals.",
    "cold-resume": 'After a resume the totals carry on, and are "so far" until a turn has ended.',
    "style": "The resume command is coloured and not bold, and plain under NO_COLOR.",
    "cursor": "The cursor is visible after every exit.",
    "scrollback": "The conversation stays in the terminal after every exit.",
    "archived": "After /archive, the summary says so in place of how to resume.",
    "empty": "A session without a turn has no summary.",
    "deleted": "After a delete, the usage from before it is printed, and nothing else.",
    "unreported": "With a call whose usage was not reported, no usage is printed.",
    "cache-unknown": "Cache details that were not reported stay unknown, and no usage is printed.",
    "undecided": "After an undecided delete, the exit offers only that request's recover command.",
    "recovered": "A new process finishes a delete whose reply was lost, by looking it up.",
}


def exit_summary_cases() -> Iterator[Case]:
    style = _check("style", rules.hint_is_styled)
    yield _case(
        "exit after a turn",
        [Open(_USED), Say(_USED), SayUntilCached(_USED), *_leave(_USED, "live")],
        _check("usage", partial(summary, case="live", final=True)),
        _check("stored-usage", rules.stored_usage_is_current),
        style,
        _check("cursor", rules.cursor_is_visible),
        _check("scrollback", rules.scrollback_is_kept),
    )
    for name, keys in _KEYS.items():
        status, colour = 130 if keys == "Ctrl+C" else 0, keys != WITHOUT_COLOUR
        expected = f"{keys} exits with {status}, and prints the usage so far and how to resume."
        check = Check(
            f"summary.exit.{name}", expected, [partial(summary, case=keys, final=False, status=status)]
        )
        plan = [ResumeOrMake(_USED, 44 if keys == "/q" else 100, colour), *_leave(_USED, keys, keys)]
        yield _case(f"exit by {keys}", plan, check, *([] if colour else [style]))

    plan = [ResumeOrMake(_USED), *_leave(_USED, "resumed")]
    plan += [ResumeOrMake(_USED), Say(_USED, "resumed"), *_leave(_USED, "continued")]
    yield _case("exit after a cold resume", plan, _check("cold-resume", rules.totals_carry_on))

    # Last of those that share a session, which cannot be resumed afterwards.
    plan = [ResumeOrMake(_USED), *_leave(_USED, "archived", "/archive")]
    yield _case("exit by archiving", plan, _check("archived", partial(summary, case="archived", final=False)))

    plan = [Open("empty"), *_leave("empty", "empty /exit", "/exit")]
    plan += [Open("empty-2"), *_leave("empty-2", "empty Ctrl+D", "Ctrl+D")]
    yield _case("exit from an empty session", plan, _check("empty", rules.empty_session_has_none))

    name = "unreported"
    plan = [Open(name), SayReporting(name, "full"), SayReporting(name, "none"), *_leave(name, name)]
    yield _case("exit after a call without usage", plan, _check(name, rules.unreported_call_is_counted))

    name = "cache-unknown"
    plan = [Open(name), SayReporting(name, "no_cache"), *_leave(name, "cache unknown")]
    yield _case("exit without cache details", plan, _check(name, rules.cache_stays_unknown))

    deleted = [_check("deleted", rules.after_a_delete)]
    yield Case("read the root's usage", [PrepareExit("root")], deleted, "planted")
    yield Case("read the deleted root's summary", [Exit("root", "deleted")], deleted, "deleted")

    plan = [Open(LOST, check="summary.recovered"), Say(LOST), Scan("before a reply is lost", (LOST,))]
    plan += [PrepareExit(LOST), DeleteLosingTheReply(LOST), AskService((LOST,))]
    plan += [*_leave(LOST, "undecided", "/exit"), Open("recovery"), RecoverDelete("recovery", LOST)]
    recovered = _check("recovered", rules.recovery_only_looks_up)
    yield _case("exit after a lost reply", plan, _check("undecided", rules.after_a_lost_reply), recovered)


def _leave(session: str, case: str, keys: str = "/quit") -> list[Operation]:
    return [PrepareExit(session), Exit(session, case, keys), Kill(session)]


def _case(name: str, plan: list[Operation], *checks: Check) -> Case:
    return Case(name, plan, checks, moment="last", standalone=True)


def _check(name: str, rule: Rule) -> Check:
    return Check(f"summary.{name}", _EXPECTED[name], [rule])

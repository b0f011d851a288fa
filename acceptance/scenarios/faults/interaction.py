"""What a user can do between opening the menu and the answer."""

from ...checks import faults_rules as rules
from ...checks.faults import fault_check
from ...core.errors import Unsupported
from ...drivers.terminal_conversation import TerminalConversation
from ...host.injection import HELD_REPLY, HELD_REQUEST
from ...host.terminal import CTRL_C, ENTER, Terminal
from ...run.look import watch
from .attempt import Attempt, fault_case

# Keys that are rightly ignored give no sign to wait for.
_REACTION_SECONDS = 0.5


def _begin_in_terminal(attempt: Attempt) -> Terminal:
    attempt.require_intent()
    attempt.begin()
    if not isinstance(attempt.conversation, TerminalConversation):
        raise Unsupported("The product's delete is not confirmed in a terminal.")
    return attempt.conversation.terminal


def _type_while_waiting(attempt: Attempt, terminal: Terminal, keys: str) -> None:
    with attempt.held(HELD_REQUEST) as (injection, answered):
        if attempt.struck(injection):
            terminal.type(keys)
            watch(attempt.run, _REACTION_SECONDS)
            injection.release()
        attempt.note("fault", attempt.outcome(answered))
    if attempt.latest.intent:
        attempt.finish()


def _prompt_while_waiting(attempt: Attempt) -> None:
    terminal = _begin_in_terminal(attempt)
    _type_while_waiting(attempt, terminal, attempt.scripted_turn(attempt.session, "typed").prompt + ENTER)


def _confirm_again(attempt: Attempt) -> None:
    _type_while_waiting(attempt, _begin_in_terminal(attempt), ENTER * 3)


def _interrupt(attempt: Attempt) -> None:
    terminal = _begin_in_terminal(attempt)
    with attempt.held(HELD_REPLY) as (injection, answered):
        if attempt.struck(injection):
            terminal.type(CTRL_C)
        attempt.note("fault", attempt.outcome(answered))
    attempt.finish()


def _change_session(attempt: Attempt) -> None:
    def change() -> None:
        attempt.support.change_session(attempt.session)
        attempt.fired(True, "The session was changed while the menu was open.")

    attempt.require_intent()
    attempt.begin()
    attempt.note("fault", attempt.outcome(attempt.start_delete(change)))


CASES = [
    fault_case(
        "type a prompt during the wait",
        fault_check(
            "wait.input",
            "What is typed while the request is out is held back, and the delete succeeds.",
            rules.holds_input_back,
            rules.succeeds_once,
        ),
        _prompt_while_waiting,
    ),
    fault_case(
        "confirm again during the wait",
        fault_check("wait.confirm_again", "A repeated confirmation makes one request.", rules.succeeds_once),
        _confirm_again,
    ),
    fault_case(
        "press Ctrl+C during the wait",
        fault_check(
            "wait.interrupt",
            "Ctrl+C is no undo: the outcome is shown as unknown, and the delete can be recovered.",
            rules.stays_undecided,
            rules.is_finished,
        ),
        _interrupt,
    ),
    fault_case(
        "change the session under the menu",
        fault_check(
            "session_changed",
            "If the session changes while the menu is open, nothing is deleted.",
            rules.sends_nothing,
            rules.deletes_nothing,
        ),
        _change_session,
    ),
]

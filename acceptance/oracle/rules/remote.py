"""The service forgets the deleted sessions' turns, and no others."""

from collections.abc import Iterator

from ...core.events import TurnStates
from ...core.history import History
from ...core.manifest import control_name
from ...core.past import view_of
from ...core.text import counted, listed
from ...core.verdicts import Doubt, Outcome, Passed, Violation
from ..sessions import Sessions
from ..stored import baselines, known_turns

_CHECK = ["remote.gone"]


def service_has_forgotten(history: History) -> Iterator[Outcome]:
    sessions = history.derived(Sessions)
    for deletion in sessions.completed() if history.all(TurnStates) else ():
        asked = history.all(TurnStates, sandbox=deletion.session.sandbox)
        control = control_name(deletion.session.sandbox)
        before = [answer for answer in asked if answer.line < deletion.started.line]
        after = [turn for answer in asked if answer.line > deletion.gone_from for turn in answer.turns]
        own = [turn for turn in after if turn.session in deletion.names]
        if left := [turn.session for turn in own if turn.known]:
            yield Violation(f"The service still knows turns of the {listed(left)}.", _CHECK)
        for turn in after:
            if turn.state == "unclear" and turn.session in (*deletion.names, control):
                yield Doubt(
                    f"The status route answered {turn.status or 'nothing'} for the {turn.session}.", _CHECK
                )
        needed = deletion.names if view_of(deletion.session) else [*deletion.names, control]
        if never := [name for name in needed if not known_turns(before, [name])]:
            yield Doubt(f"The service knew no turn of the {listed(never)} before the delete.", _CHECK)
        elif not own:
            yield Doubt(
                f"The service was not asked about the {deletion.session.name} after its delete.", _CHECK
            )
        elif deletion.session.role == "root":
            turns = counted(len(known_turns(before, deletion.names)), "turn")
            yield Passed(f"{turns} known before and unknown after; the control's are still known.", _CHECK)


def service_keeps_the_rest(history: History) -> Iterator[Outcome]:
    sessions, known = history.derived(Sessions), set[tuple[str, str]]()
    for answer in history.all(TurnStates):
        for turn in answer.turns:
            if turn.known:
                known.add((turn.session, turn.turn))
            elif turn.state == "absent" and (turn.session, turn.turn) in known:
                session = history.manifest.session(turn.session)
                if sessions.state(session.name, answer.line) == "kept" and baselines(history, session):
                    known.remove((turn.session, turn.turn))
                    # It also goes to the checks whose case this is.
                    tried = [d.session for d in sessions.deletions if d.started.step == answer.step]
                    checks = {*_CHECK, *(each.check for each in (session, *tried) if each.check)}
                    yield Violation(f"The service has also forgotten the {session.name} session.", [*checks])

"""What a target needs for cases of its own: operations, events, rules and checks.

docs/new-target.md has an example.
"""

from .core.capabilities import BY_ID, Skip
from .core.case import Case
from .core.events import (
    AtAnswer,
    DeleteAnswered,
    DeleteStarted,
    Event,
    Exchange,
    Listed,
    ModelRequest,
    Resumed,
    Scanned,
    TurnStates,
)
from .core.faults import (
    Fault,
    Finish,
    HoldTranscript,
    Inject,
    Inspect,
    LockDatabase,
    Phase,
    Prepare,
    Recover,
    TryTurn,
    TurnTried,
)
from .core.history import History
from .core.operations import (
    AskService,
    Close,
    Delete,
    Draft,
    FollowUp,
    Fork,
    Kill,
    List,
    OnSession,
    Open,
    Operation,
    Plant,
    Recall,
    Resume,
    Say,
    Scan,
    Start,
    Stop,
    Watch,
)
from .core.verdicts import Check, Doubt, Outcome, Passed, Rule, Violation
from .engine.faults.proxy import held_delete
from .engine.faults.steps import record_fired
from .engine.operations.delete import record_answer, start_deleting
from .engine.operations.observe import record_shown
from .engine.player import Player, perform
from .oracle.checks import story_checks
from .oracle.rules.ephemeral import never_stored
from .oracle.rules.faults import Experiment, fault_check, is_finished, stays_undecided
from .oracle.rules.presence import unreadable_in
from .oracle.rules.residue import findings_in, leak
from .oracle.sessions import Deletion, Sessions
from .oracle.stored import seen_markers, stored_markers
from .suites.faults import fault_case, session_for, undecided_case
from .suites.story import forked

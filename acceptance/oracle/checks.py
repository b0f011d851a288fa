"""The checks of the contract. Most have no rule of their own: they are views of the general rules."""

from dataclasses import replace
from functools import partial

from ..core.capabilities import Capabilities
from ..core.verdicts import Check, Rule
from .rules import answers, busy, bystanders, isolation, menu, presence, receipts


def _on_disk(id: str, expected: str, *rules: Rule) -> Check:
    return Check(id, expected, rules, local=True, open_ended=True)


def _open_ended(id: str, expected: str, *rules: Rule) -> Check:
    return Check(id, expected, rules, open_ended=True)


# Those of every run that plays the main story, in the order of the report.
STORY = [
    Check(
        "markers.planted",
        "Before the delete, every marker is on disk or on the wire; the root's prompt and reply are on disk.",
        [presence.markers_were_planted],
    ),
    _open_ended("menu.baseline", "The finished confirmation equals its baseline.", menu.frames_match),
    Check(
        "menu.cancel",
        "The default choice cancels, sends no request, and the conversation goes on.",
        [menu.default_is_harmless],
    ),
    Check(
        "delete.confirmed", "The product gives its sign of success, and only after the delete has happened."
    ),
    _open_ended(
        "delete.receipt",
        "One request, answered 200 with its id, its root and its whole set.",
        receipts.gives_receipts,
    ),
    _open_ended(
        "delete.scope",
        "Each delete names its session and that one's descendants, and nothing else.",
        receipts.gives_receipts,
        receipts.has_its_own_client,
    ),
    Check(
        "delete.replay",
        "The same request again, and a look-up of it, give the same receipt.",
        [receipts.has_a_service, receipts.replay_gives_the_same_receipt],
    ),
    Check(
        "delete.missing",
        "A delete of a session that never existed is refused.",
        [answers.unknown_id_is_refused],
    ),
    _open_ended(
        "remote.gone",
        "The service has forgotten the deleted turns, and still knows the control's.",
        receipts.has_a_service,
    ),
    _on_disk("local.gone", "No store holds a record of the deleted sessions, tombstones aside."),
    _open_ended("resume.refused", "The deleted session can be neither resumed nor listed."),
    _on_disk(
        "control.intact",
        "The control session resumes, and none of its text is missing.",
        bystanders.controls_were_checked,
    ),
    _on_disk(
        "fork.intact",
        "A fork of the deleted session resumes with all its text, inherited text included.",
        bystanders.fork_was_checked,
    ),
    _on_disk(
        "workspace.intact",
        "The user's files in the workspace are unchanged.",
        bystanders.user_files_were_checked,
    ),
    _on_disk("residue.live", "No deleted text can be read anywhere in the sandbox."),
    _on_disk(
        "residue.recoverable",
        "No deleted text can be recovered from free pages, old log frames or unreachable objects.",
    ),
    _open_ended(
        "screen.forgotten",
        "No program that is started or refreshed after the delete shows deleted text.",
        presence.screen_is_readable,
    ),
    _open_ended(
        "model.forgotten",
        "No request to the model after the delete carries deleted text.",
        presence.model_is_scripted,
    ),
    _open_ended(
        "wire.forgotten",
        "No request or reply after the delete carries deleted text, in its body, path, query or headers.",
        receipts.has_a_service,
    ),
    Check(
        "isolation.config",
        "The user's own configuration is byte for byte as before.",
        [isolation.config_is_unchanged],
    ),
    Check(
        "isolation.secrets",
        "No borrowed key or token is left in the run directory.",
        [isolation.secrets_are_not_stored],
    ),
    _open_ended(
        "isolation.writes",
        "Every write outside the sandbox was caught and searched.",
        isolation.writes_were_caught,
    ),
    _open_ended(
        "isolation.network",
        "The product tried no address or socket outside the run.",
        isolation.nothing_was_sent_out,
    ),
]
REPEAT = Check(
    "delete.repeat", "Deleting the same session again changes no record.", [answers.repeat_changes_nothing]
)
LOOKALIKE = Check(
    "delete.lookalike",
    "An unknown id that resembles a position, or shares a prefix with a real id, deletes nothing.",
    [answers.lookalikes_delete_nothing],
)
_BY_ID = {check.id: check for check in STORY}
_FOR_EACH_WAY = ("delete.confirmed", "resume.refused", "local.gone", "residue.live", "residue.recoverable")


def story_checks(*ids: str) -> list[Check]:
    """The checks of these ids, for a case that a stall would leave them unknown in.

    Example: `Case("list the sessions", [List()], story_checks("resume.refused"))`.
    """
    return [_BY_ID[id] for id in ids]


def way_checks(suffix: str) -> list[Check]:
    return [replace(check, id=check.id + suffix) for check in story_checks(*_FOR_EACH_WAY)]


def busy_check(capabilities: Capabilities, way: str) -> Check:
    expected = "A delete during a turn is refused and costs nothing"
    ending = "." if capabilities.refuses_busy_delete else ", or stops the turn, which writes nothing more."
    rule = partial(busy.is_refused_or_stops_cleanly, way=way)
    return _open_ended(f"delete.busy{capabilities.suffix(way)}", expected + ending, rule)


def check_for(id: str) -> Check:
    """For a violation that none of a run's checks claims, which fails the run all the same."""
    general = _BY_ID.get(id) or _BY_ID.get(id.rpartition(".")[0])
    return replace(general, id=id, rules=()) if general else Check(id, "The general rules hold.")

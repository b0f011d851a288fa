"""Ephemeral turns, expiry and upgrades. Each has a sandbox of its own, where any session can be spared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..core.capabilities import BY_ID, NO_SUCH_WAY, Capabilities, Skip
from ..core.case import Case
from ..core.operations import (
    AskService,
    Close,
    Delete,
    FollowUp,
    Kill,
    List,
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
from ..core.options import Options
from ..core.past import (
    EXPIRY_BYSTANDERS,
    EXPIRY_GONE,
    UPGRADE_WHOLE,
    Age,
    DeleteClosed,
    Expire,
    InOlderRelease,
    OpenTwin,
    TalkEphemerally,
    WatchEphemeral,
)
from ..core.verdicts import Check, Rule
from ..oracle.rules import ephemeral, past
from .ways import skipped

_EXPECTED = {
    "ephemeral.session": "A session that is not to be stored is not stored, nor shown or sent again.",
    "ephemeral.resumed": "The same holds for such a turn in a stored session, which stays whole.",
    EXPIRY_GONE: "The product's own retention removes an aged session: its records and its text.",
    EXPIRY_BYSTANDERS: "It spares every other session, one with a similar id included.",
    UPGRADE_WHOLE: "An older release's sessions open whole, also after another of them is deleted.",
    "upgrade.gone": "An older release's session can be deleted, and is then not recorded, listed or resumed.",
    "upgrade.residue": "No text of an older release's session is left after its delete.",
}
_EPHEMERAL = {"ephemeral": "ephemeral.session", "ephemeral_resume": "ephemeral.resumed"}
_SHARED_SERVICE = Skip("It is not tried with a service that the run did not start.", "not_described")


def past_cases(capabilities: Capabilities, options: Options) -> Iterator[Case]:
    offered = {*capabilities.ephemeral, *["expiry"] * capabilities.expires}
    for feature, id in [*_EPHEMERAL.items(), ("expiry", EXPIRY_GONE), ("expiry", EXPIRY_BYSTANDERS)]:
        if feature in offered and not capabilities.offline:
            yield skipped([_check(id)], _SHARED_SERVICE)
        elif feature not in offered and feature in {*capabilities.hints, *capabilities.lacks}:
            yield skipped([_check(id)], capabilities.without(feature))
    if capabilities.offline:
        yield from _ephemeral(capabilities) if capabilities.ephemeral else ()
        yield from _expiry(capabilities) if capabilities.expires else ()
    for way in capabilities.delete_ways if options.upgrade_from else ():
        cases = list(_upgrade(capabilities, way))
        yield from cases if capabilities.offline else [skipped(cases[0].checks, _SHARED_SERVICE)]
    for way in capabilities.lacking_ways if options.upgrade_from else ():
        yield skipped([_check(id, suffix=f".{way}") for id in _EXPECTED if "upgrade" in id], NO_SUCH_WAY)


def _ephemeral(capabilities: Capabilities) -> Iterator[Case]:
    stored = "ephemeral-stored"
    turns = [
        TalkEphemerally(id.replace(".", "-"), id, stored if feature == "ephemeral_resume" else "")
        for feature, id in _EPHEMERAL.items()
        if feature in capabilities.ephemeral
    ]
    rule = partial(ephemeral.turn_leaves_nothing, witness=stored)
    checks = [_check(t.check, partial(rule, name=t.session, resumes=bool(t.resumes))) for t in turns]
    case = partial(_case, "ephemeral", checks)
    talk = [Open(stored, check=turns[-1].check), Say(stored, with_family=True), Close(stored)]
    yield case("store a session", [*talk, Scan("before the ephemeral turns", (stored,))])
    yield case("take ephemeral turns", [*turns, Scan("after the ephemeral turns")])
    recall = [Recall(stored)] if turns[-1].resumes else []
    yield case("go on talking", [Stop(), Start(), *recall, FollowUp("ephemeral-fresh", closes=False)])
    yield case("watch for late writes", [WatchEphemeral()])


def _expiry(capabilities: Capabilities) -> Iterator[Case]:
    aged, other, twin = "expiry-aged", "expiry-other", "expiry-twin"
    opens: dict[str, Operation] = {other: Open(other, check=EXPIRY_BYSTANDERS)}
    if capabilities.chooses_ids:
        opens[twin] = OpenTwin(twin, aged, EXPIRY_BYSTANDERS)
    gone = [partial(rule, names=[aged]) for rule in (past.records_were_sought, past.text_was_sought)]
    spared = partial(past.others_were_checked, names=list(opens), deleted=aged)
    similar = partial(past.ids_were_similar, aged=aged, twin=twin)
    case = partial(_case, "expiry", [_check(EXPIRY_GONE, *gone), _check(EXPIRY_BYSTANDERS, spared, similar)])
    talk = [
        *_planted(aged, EXPIRY_BYSTANDERS),
        *(
            step
            for name, opening in opens.items()
            for step in (opening, Say(name, with_family=name == other), Close(name))
        ),
    ]
    ageing = [Stop(), Age(aged), Scan("before the clean-up", (aged, *opens))]
    yield case("age a session, and set off the clean-up", [*talk, *ageing, Expire(aged)])
    yield case("watch for late writes", [Watch(), Scan("after the clean-up")])
    yield from _looking_back(case, [aged], list(opens))


def _upgrade(capabilities: Capabilities, way: str) -> Iterator[Case]:
    sandbox, suffix = f"upgrade-{way}", capabilities.suffix(way)
    whole, kept, opened = UPGRADE_WHOLE + suffix, f"{sandbox}-kept", f"{sandbox}-opened"
    # Opening a session may convert it, which hides some defects and causes others.
    going_on = [Recall(opened), Scan(f"before the {opened}'s delete", (opened,))]
    deletes: dict[str, list[Operation]] = {opened: [*going_on, Resume(opened), Delete(opened, way)]}
    if way in {BY_ID, *capabilities.closed_ways}:
        closed = f"{sandbox}-closed"
        deletes = {closed: [DeleteClosed(closed, way)], opened: [*going_on, DeleteClosed(opened, way)]}
    doomed, older = list(deletes), partial(past.older_release_wrote, name=kept)
    spared = partial(past.others_were_checked, names=[kept], deleted=opened)
    checks = [
        _check(UPGRADE_WHOLE, spared, older, suffix=suffix),
        _check("upgrade.gone", partial(past.records_were_sought, names=doomed), older, suffix=suffix),
        _check("upgrade.residue", partial(past.text_was_sought, names=doomed), older, suffix=suffix),
    ]
    case = partial(_case, sandbox, checks)
    talk = [step for name in doomed for step in _planted(name, whole)]
    talk += [
        Open(kept, check=whole),
        Say(kept, with_family=True),
        Close(kept),
        Scan("before the upgrade", (*doomed, kept)),
    ]
    writing = case("talk in the older release", [InOlderRelease((Start(), *talk, Stop()))])
    yield replace(writing, moment="prepared")
    # A first start may move every record, and that is not to be blamed on a delete.
    yield case("start the newer release", [FollowUp(f"{sandbox}-new"), Scan("after the upgrade")])
    for name, operations in deletes.items():
        after = [Watch(), Scan(f"after the {name}'s delete"), AskService(), Close(name)]
        yield case(f"delete the {name} session", [*operations, *after])
    yield case("restart", [Stop(), Start(), FollowUp(f"{sandbox}-fresh", closes=False)])
    yield from _looking_back(case, doomed, [kept])


def _planted(name: str, check: str) -> list[Operation]:
    return [Open(name, check=check), Plant(name), Say(name, "followup"), Close(name)]


def _looking_back(case: partial[Case], gone: Sequence[str], kept: Sequence[str]) -> Iterator[Case]:
    yield case("list the sessions", [List()])
    tried = [step for name in gone for step in (Resume(name), Kill(name))]
    yield case("try to resume each session", [*tried, *map(Recall, kept)])


def _case(sandbox: str, checks: Sequence[Check], name: str, operations: Sequence[Operation]) -> Case:
    return Case(name, operations, checks, sandbox=sandbox, alone=True, standalone=True)


def _check(id: str, *rules: Rule, suffix: str = "") -> Check:
    return Check(id + suffix, _EXPECTED[id], rules, local=True, open_ended=True)

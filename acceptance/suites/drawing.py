"""Draws generated histories, and proposes shorter forms of one.

A history takes seconds to play and milliseconds to draw. So Hypothesis draws many, and those are played that
put steps into the most new orders.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, count
from pathlib import Path

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from ..core.generated import Steps, UserStep
from .generated import STATE_AFTER, Repertoire, World, playable

# In each round.
_DRAWN, _PLAYED = 200, 4
# The steps before the ending: in the first round, the second, and every later one.
_LENGTHS = (6, 9, 12)
# The kinds of step that end a history, where they can be taken.
_ENDING = [("say", "close", "kill"), ("delete_again",), ("delete",), ("delete",)]
# A weight, and some steps in their order.
Order = tuple[int, tuple[object, ...]]
# By how many other sessions it involves: those with fewer are rarer, and each is likelier to matter.
_WEIGHTS = (8, 3, 1, 1)
# For what comes right before a delete, or between two deletes of one session.
_DECISIVE = 80
# For where another session stands at a delete.
_BESIDE = 150


def histories(repertoire: Repertoire, number: int, scratch: Path) -> Iterator[Steps]:
    """Endless, and the same for the same `number` and repertoire, whatever the product does."""
    set_hypothesis_home_dir(scratch)
    played: Counter[Order] = Counter()

    def news(orders: set[Order]) -> int:
        """A whole number, so that it does not depend on the set's order."""
        return sum(order[0] * 10_000 // (1 + played.get(order, 0)) ** 3 for order in orders)

    for round_ in count():
        length = _LENGTHS[min(round_, len(_LENGTHS) - 1)]
        drawn = {steps: _orders(steps) for steps in _draw(repertoire, length, f"{number} {round_}")}
        for _ in range(min(_PLAYED, len(drawn))):
            best = max(drawn, key=lambda steps: news(drawn[steps]) / len(steps))
            played.update(drawn.pop(best))
            yield best


def shorter(steps: Steps, repertoire: Repertoire) -> dict[Steps, UserStep]:
    """Each history that lacks one step and all that needs it, with that step. The shortest come first."""
    found: dict[Steps, UserStep] = {}
    for index, step in reversed(list(enumerate(steps))):
        before, after = steps[:index], steps[index + 1 :]
        forms = [[*before, *after]]
        if step.do == "archive":
            # The session may have been closed before.
            forms.append([*before, *(replace(s, do="resume") if s.do == "unarchive" else s for s in after)])
        if step.fork:
            # Its steps as its source's; or the fork as a session of its own, with no source.
            merged = (replace(s, session=step.session) if s.session == step.fork else s for s in after)
            alone = (*before, UserStep("open", step.fork), *after)
            forms += [[*before, *merged], [s for s in alone if s.session != step.session]]
        for form in forms:
            found.setdefault(playable(form, repertoire), step)
    return {each: found[each] for each in sorted(found, key=len) if 0 < len(each) < len(steps)}


def _draw(repertoire: Repertoire, length: int, name: str) -> list[Steps]:
    drawn: list[Steps] = []

    @seed(name)
    @settings(
        max_examples=_DRAWN,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.tuples(*[st.integers(0, 99)] * (length + len(_ENDING))))
    def collect(picks: tuple[int, ...]) -> None:
        world = World(repertoire)
        for pick, kinds in zip(picks, [*[()] * length, *_ENDING], strict=True):
            if choices := [step for step in _choices(world) if not kinds or step.do in kinds]:
                world.take(choices[pick * len(choices) // 100])
        if world.named("deleted"):
            drawn.append(tuple(world.steps))

    collect()
    return drawn


def _choices(world: World) -> list[UserStep]:
    """New sessions are named in order. A session tends to go on, so that it gets a past."""
    possible = world.possible()
    later = {step.session for step in [step for step in possible if step.do == "open"][1:]}
    steps = [step for step in possible if not later & {step.session, step.fork}]
    current = [step.fork or step.session for step in world.steps[-1:]]
    going_on = [step for step in steps if step.session in current and step.do != "delete"]
    return steps + going_on + [step for step in steps if step.do in ("open", "resume", "fork")] * 2


def _orders(steps: Steps) -> set[Order]:
    """Each delete with every one, two or three other steps, as seen from the session that it deletes."""
    orders: set[Order] = set()
    sources: dict[str, str] = {step.fork: step.session for step in steps if step.fork}
    for place, delete in ((place, step) for place, step in enumerate(steps) if step.do == "delete"):
        name, source = delete.session, sources.get(delete.session)
        kin = {other: "sibling" for other, its in sources.items() if its == source}
        kin |= {other: "fork" for other, its in sources.items() if its == name}
        kin |= {source: "source"} if source else {}
        kin |= {name: "", "": ""}
        related = [
            (kin[step.session], step.do, step.fork == name, index > place)
            for index, step in enumerate(steps)
            if index != place and step.do != "open" and step.session in kin
        ]
        for order in (order for size in (1, 2, 3) for order in combinations(related, size)):
            orders.add((_WEIGHTS[len({whose for whose, *_ in order} - {""})], order))
        own = [do for whose, do, _, is_later in related if not (whose or is_later)]
        orders.update((_DECISIVE, (earlier, own[-1], delete.way)) for earlier in own)
        orders.update((_BESIDE, each) for each in _beside(steps[:place], delete, kin))
        if (again := UserStep("delete_again", name)) in steps:
            orders.update((_DECISIVE, (step.do,)) for step in steps[place : steps.index(again)])
    return orders


def _beside(before: Steps, delete: UserStep, kin: dict[str, str]) -> Iterator[tuple[object, ...]]:
    """The last step of the session to be deleted with that of each other, related or not, in their order."""
    last = {name: (index, step.do) for index, step in enumerate(before) for name in (step.session, step.fork)}
    own_index, own = last[delete.session]
    for name, (index, do) in last.items():
        if name not in ("", delete.session):
            yield name in kin, STATE_AFTER.get(do, "open"), own, delete.way, index > own_index

import json

import pytest
from pydantic_core import to_jsonable_python

from wipecheck.core.capabilities import Capabilities
from wipecheck.core.errors import UsageError
from wipecheck.core.operations import Delete, Open, Recall
from wipecheck.core.options import Options
from wipecheck.suites.plan import plan_for


def plan(options=None, **capabilities):
    return plan_for(Capabilities(delete_ways=("menu", "command"), **capabilities), options or Options(), [])


def operations(cases):
    return [operation for case in cases for operation in case.operations]


def test_each_further_way_has_a_sandbox_with_a_control_that_is_resumed():
    sandboxes = plan().sandboxes
    assert list(sandboxes) == ["", "by-menu", "by-command", "lookalike"]
    own = operations(sandboxes["by-command"])
    assert own.index(Delete("by-command", "command")) < own.index(Recall("by-command-control"))


@pytest.mark.parametrize(
    ("trait", "expected"), [({"slow_start": True}, ["", "lookalike"]), ({"offline": False}, [""])]
)
def test_a_slow_product_or_a_real_service_shares_the_main_sandbox(trait, expected):
    assert list(plan(**trait).sandboxes) == expected


@pytest.mark.parametrize("options", [Options(), Options(only=["delete.lookalike"])])
def test_made_up_ids_never_meet_a_control(options):
    (cases,) = (own for own in plan(options).sandboxes.values() if any(case.alone for case in own))
    assert {each.check for each in operations(cases) if isinstance(each, Open)} == {"delete.lookalike"}


def test_only_a_general_check_still_plays_every_delete():
    assert plan(Options(only=["screen.forgotten"])).sandboxes.keys() == plan().sandboxes.keys()
    assert [check.id for check in plan(Options(only=["delete.busy"])).checks] == ["delete.busy"]


@pytest.mark.parametrize("flag", ["only", "require"])
def test_a_misspelt_check_is_refused(flag):
    with pytest.raises(UsageError, match=r"no check residue\.lvie"):
        plan(Options(**{flag: ["residue.lvie"]}))


def test_a_plan_is_data():
    every = [each for cases in plan(forks="independent").sandboxes.values() for each in operations(cases)]
    assert {"session": "root", "way": ""} in json.loads(json.dumps(to_jsonable_python(every)))

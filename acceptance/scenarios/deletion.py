"""The deletion run, told once for any target. It acts and records; the checks judge."""

from ..run.context import Run
from ..run.frames import load_syrupy_meanwhile
from ..run.isolation import record_user_config
from ..run.look import look, watch
from ..run.manifest import Session
from ..run.pause import pause_before_delete
from ..targets.base import Conversation
from . import afterwards
from .cancel import cancel_and_go_on, default_is_harmless
from .plan import Plan
from .plant import finish_planting, follow_up, hold_control, open_with_fork, plant
from .talk import delete, delete_calls, holding, new_turn, say


def play(run: Run, plan: Plan) -> None:
    _start(run, plan)
    run.stage("control_conversation")
    with run.step("hold the control session"):
        hold_control(run)
    plan.play(run, "started")
    if plan.with_story:
        _plant_and_delete(run, plan)
        afterwards.restart(run, plan)
    plan.play(run, "last")
    with run.step("stop, and look once more"):
        run.target.stop()
        look(run, "after a restart and more work")


def _start(run: Run, plan: Plan) -> None:
    target, facts = run.target, run.manifest.target
    try:
        with run.step("prepare the sandbox"):
            facts.standin_part = target.standin_part if target.standin else ""
            run.sandbox.create()
            target.prepare()
            record_user_config(run, "before")
            facts.version = target.version()
            facts.standin = target.standin
    finally:
        run.announce()
    plan.play(run, "prepared")
    run.stage("source_cli_starting")
    with run.step("start the target"):
        if target.frames:
            load_syrupy_meanwhile()
        target.start()


def _plant_and_delete(run: Run, plan: Plan) -> None:
    if run.target.forks == "blocking":
        with run.step("delete a session that has a fork", ["fork.intact"]):
            _delete_forked_probe(run)
    may_cancel = default_is_harmless(run)
    run.stage("root_and_child_conversation")
    root = run.new_session("root", "root")
    with run.step("open the root session"):
        conversation = (
            open_with_fork(run, root) if run.target.forks == "independent" else run.target.open(root)
        )
    with holding(run, conversation):
        with run.step("plant the root's markers"):
            plant(run, conversation)
        run.stage("cancel_then_continue")
        if may_cancel:
            with run.step("take the menu's default, and go on", ["menu.cancel"]):
                cancel_and_go_on(run, conversation, follow_up(run, root))
        else:
            with run.step("go on talking"):
                say(run, conversation, follow_up(run, root))
        plan.play(run, "planted")
        with run.step("look before the delete"):
            finish_planting(run, conversation)
        afterwards.ask_about_turns(run, "before")
        if run.options.pause_before_delete:
            with run.step("pause"):
                pause_before_delete(run)
        _delete_root(run, root, conversation)
        plan.play(run, "deleted")
        with run.step("leave the deleted session", ["delete.confirmed"]):
            conversation.close()
        conversation.kill()


def _delete_root(run: Run, root: Session, conversation: Conversation) -> None:
    run.stage("confirm_delete")
    earlier = len(delete_calls(run))
    with run.step("delete the root", ["delete.confirmed"]):
        delete(run, root, run.target.delete_ways[0], conversation)
    with run.step(f"watch for late writes ({run.target.watch_seconds:g} s)"):
        watch(run, run.target.watch_seconds)
        look(run, "after the delete")
    run.stage("formal_receipt_and_restart")
    afterwards.ask_the_service(run, delete_calls(run)[earlier:])


def _delete_forked_probe(run: Run) -> None:
    """Where a fork blocks the delete, it gets a source of its own, so that the root can still go."""
    source = run.new_session("probe", "fork-source")
    with holding(run, open_with_fork(run, source)) as conversation:
        say(run, conversation, new_turn(run, source))
        delete(run, source, run.target.delete_ways[0], conversation)

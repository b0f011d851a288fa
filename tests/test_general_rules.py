"""What the selftest cannot show: the rules also hold for a Python target that cannot be stopped."""

import shlex
import sys
from pathlib import Path

import pytest

START = Path(__file__).parents[1] / "fixtures/line_agent/start.py"

TARGET = '''
from wipecheck import Answer, NotResumed, Record, Target, TerminalConversation, Unsupported


class Unstoppable(Target):
    """The line stand-in, in a class whose `stop` gives up."""

    name = executable = "unstoppable"
    standin = True
    delete_ways = ("slash",)
    record_globs = ("home/.line/sessions/*",)
    watch_seconds = 0.2

    def environment(self):
        return {"LINE_MODEL_URL": f"{self.run.model.url}/v1"}

    def prepare(self):
        """It needs no configuration file."""

    def stop(self):
        raise Unsupported("It has no server to stop.")

    def open(self, session):
        return Chat(self, session, [])

    def resume(self, session):
        return Chat(self, session, ["resume", session.id])

    def records(self, sessions):
        return [
            Record(session=session.name, path=self.run.sandbox.relative(path))
            for session in sessions
            for path in self.transcripts()
            if path.stem in session.ids
        ]

    def transcripts(self):
        return sorted(self.run.sandbox.home.glob(".line/sessions/*.jsonl"))


class Chat(TerminalConversation):
    def __init__(self, target, session, arguments):
        command = [*target.command, *arguments]
        super().__init__(session, target.run.sandbox.terminal(session.name, command, target.environment()))
        self.target = target
        terminal = self.terminal
        terminal.wait(lambda: terminal.screen.endswith(">") or terminal.shows("No such session"), "a prompt")
        if terminal.shows("No such session"):
            raise NotResumed(terminal.screen)

    def send(self, turn):
        self.terminal.type(f"{turn.prompt}\\r")
        self.terminal.wait(lambda: self.target.run.model.requests_for(turn), "the prompt to reach the model")
        stored = [path.stem for path in self.target.transcripts() if turn.cue in path.read_text()]
        self.session.ids = self.session.ids or stored

    def finish(self, turn):
        self.terminal.wait_for(f"{turn.reply}\\n>")

    def delete(self, way):
        terminal = self.terminal
        terminal.type("/delete\\r")
        terminal.wait(lambda: terminal.screen.endswith(("[y/N]", "is busy.")), "the question")
        if terminal.screen.endswith("is busy."):
            return Answer(kind="refused", text="The session is busy.")
        terminal.type("y\\r")
        terminal.wait_for("Deleted.\\n>")
        return Answer(kind="deleted", text="Deleted.")

    def close(self):
        if self.alive:
            self.terminal.type("/quit\\r")
            self.terminal.wait_exit()
'''


@pytest.fixture
def run(wipecheck, tmp_path):
    (tmp_path / "unstoppable.py").write_text(TARGET)
    (record := tmp_path / "unstoppable-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: unstoppable\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[wipecheck.targets]\nunstoppable = unstoppable:Unstoppable\n")

    def against(defect):
        agent = shlex.join(["env", f"LINE_STANDIN_DEFECT={defect}", sys.executable, "-IS", str(START)])
        flags = ["--target", "unstoppable", "--entrypoint", agent, "--directory", "run"]
        return wipecheck(*flags, env={"PYTHONPATH": tmp_path})

    return against


@pytest.mark.parametrize("defect", ["text-unpacked-at-exit", "text-unpacked-at-start"])
@pytest.mark.slow
def test_text_that_comes_back_after_the_watch_fails_though_the_target_cannot_stop(run, defect):
    outcome = run(defect)
    assert (outcome.status, outcome.statuses["residue.live"]) == (1, "fail"), outcome.stdout


@pytest.mark.slow
def test_a_clean_agent_passes_though_the_target_cannot_stop(run):
    outcome = run("")
    assert (outcome.status, outcome.statuses["residue.live"]) == (0, "pass"), outcome.stdout

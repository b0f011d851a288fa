"""The line stand-in with other ways to delete, each with a leaky twin. The first argument names one."""

import os
import sys
import tty
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3] / "fixtures"))
from line_agent.agent import Agent, NoSuchSession
from line_agent.cipher import flip
from line_agent.cli import _run
from line_agent.store import Session


class Projects(Agent):
    """`delete FOLDER` takes each session that began in that folder."""

    def new(self):
        session = super().new()
        self.store.add_note(session.id, str(Path.cwd()))
        return session

    def sessions_in(self, folder):
        rows = self.store.index.execute("SELECT session_id FROM notes WHERE text = ?", [folder])
        return [id for (id,) in rows.fetchall() if id in self.store.titles()]

    def delete_by_id(self, folder):
        return "\n".join(map(self.delete, self.sessions_in(folder)))


class ProjectHistoryGoesLast(Projects):
    def history(self, folder):
        return self.folder / f"{Path(folder).name}.history"

    def converse(self, session, prompt, poll):
        with self.history(Path.cwd()).open("a") as history:
            print(prompt, file=history)
        return super().converse(session, prompt, poll)

    def delete_by_id(self, folder):
        super().delete_by_id(folder)
        self.history(folder).unlink(missing_ok=True)
        return "Deleted."


class ProjectTranscriptGoesFirst(Projects):
    def erase(self, session_id, children):
        self.store.transcript(session_id).unlink(missing_ok=True)
        super().erase(session_id, children)

    def resume(self, session_id):
        if not self.store.transcript(session_id).exists():
            raise NoSuchSession
        return super().resume(session_id)


class EveryProject(Projects):
    def sessions_in(self, folder):
        return list(self.store.titles())


class ProjectRemembered(Projects):
    """It deletes only the oldest session, and reminds later ones in that folder of an enciphered memory."""

    def sessions_in(self, folder):
        return super().sessions_in(folder)[:1]

    def memory(self, folder):
        return self.folder / f"{Path(folder).name}.bin"

    def delete_by_id(self, folder):
        self.memory(folder).write_bytes(flip(self.store.titles()[self.sessions_in(folder)[0]].encode()))
        return super().delete_by_id(folder)

    def model_request(self, messages):
        memory = self.memory(Path.cwd())
        text = flip(memory.read_bytes()).decode() if memory.exists() else ""
        return super().model_request([{"role": "system", "content": text}, *messages])


class Queues(Agent):
    asked = False

    def refuse_delete(self, session):
        self.asked = True
        return "Delete this session and its sub-agents? [y/N]"

    def take_turn(self, session, prompt, answer_keys):
        super().take_turn(session, prompt, answer_keys)
        if self.asked and self.typed == "y":
            self.after_turn(session)

    def after_turn(self, session):
        self.show(self.delete(session.id))


class QueuesAndSaves(Queues):
    def after_turn(self, session):
        super().after_turn(session)
        self.store.append(Session(session.id, []), session.messages[-1])


class Picker(Agent):
    """`delete pick` lists the titles. A fork's is its source's first prompt, until it is renamed."""

    def delete_by_id(self, _):
        tty.setcbreak(0)
        titles, at, key = list(self.store.titles().items()), 0, b""
        while key not in (b"\n", b"\r"):
            at = (at + {b"\x1b[A": -1, b"\x1b[B": 1}.get(key, 0)) % len(titles)
            rows = (f"{'*' if row == at else ' '} {title}" for row, (_, title) in enumerate(titles))
            self.show("\x1b[H\x1b[2J" + "\n".join(rows))
            key = os.read(0, 3)
        return self.delete(titles[at][0])


class PickerKeepsForks(Picker):
    def fork(self, session_id):
        copy = super().fork(session_id)
        (self.folder / "forked.txt").write_text(copy.messages[0]["content"])
        return copy


if __name__ == "__main__":
    try:
        sys.exit(_run(globals()[sys.argv[1]](), sys.argv[2:]))
    except NoSuchSession as refusal:
        sys.exit(str(refusal))

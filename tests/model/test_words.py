import subprocess

from hypothesis import given
from hypothesis import strategies as st

from wipecheck.core.markers import MarkerPool
from wipecheck.model.script import Shell, Spawn, Turn, printing
from wipecheck.model.words import from_words, to_words

markers = st.from_regex(r"[a-z]{15}", fullmatch=True)
commands = st.lists(st.builds(Shell, st.text("ab '%\\;>[].", min_size=1)), max_size=3)


@given(markers, markers, commands, st.none() | st.builds(Turn, markers, markers, steps=commands))
def test_a_turn_survives_being_put_into_words(cue, reply, steps, child):
    def outline(turn):
        return turn.cue, turn.reply, [outline(s.turn) if isinstance(s, Spawn) else s for s in turn.steps]

    turn = Turn(cue, reply, steps=[*steps, *([Spawn(child)] if child else [])])
    assert outline(from_words(to_words(turn))) == outline(turn)


def test_a_reply_or_tool_marker_is_never_whole_in_a_prompt_or_a_command():
    new_marker = MarkerPool("seed").take
    reply, output = new_marker(), new_marker()
    words = to_words(Turn(new_marker(), reply, steps=[Shell(printing(output))]))
    assert reply not in words
    assert output not in words
    assert subprocess.check_output(["sh", "-c", printing(output)], text=True) == f"{output}\n"


def test_other_text_is_no_turn():
    assert from_words("Write a short title") is None

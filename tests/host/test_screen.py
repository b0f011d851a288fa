import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wipecheck.core.escapes import Splitter, without_escapes
from wipecheck.core.screen import Screen

INVISIBLE = [
    *(
        "\x1b[?4m",
        "\x1b[?6n",
        "\x1b[>4;2m",
        "\x1b[>4;?m",
        "\x1b[<u",
        "\x1b[4:3m",
        "\x1b[2 q",
        "\x1b[1;2;3;4z",
    ),
    *(
        "\x1bP+q4d73\x1b\\",
        "\x1b_Gi=1\x1b\\",
        "\x1b]7501;state=idle\x07",
        "\x1b]8;;file:///x\x1b\\",
        "\x1b(B",
    ),
]


def shown(*outputs, rows=4):
    screen = Screen(rows, 20)
    for output in outputs:
        screen.feed(output)
    return screen


@pytest.mark.parametrize("sequence", INVISIBLE)
def test_a_sequence_that_pyte_mishandles_leaves_no_trace(sequence):
    screen = shown(f"a{sequence}b")
    assert screen.rows()[0] == "ab"
    assert not screen.buffer[0][1].underscore


@given(st.lists(st.sampled_from([*INVISIBLE, "word", "会话", "\r\n", "\x1b[1m", "\x1b[2;3H"])), st.data())
def test_the_screen_does_not_depend_on_where_reads_fall(pieces, data):
    output = "".join(pieces)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(output)))))
    reads = [output[start:end] for start, end in zip([0, *cuts], [*cuts, len(output)], strict=True)]
    assert shown(*reads).rows() == shown(output).rows()


EDITS = ["word", "› é", "x" * 25, "\r\n", "\x1bM", "\x1b[2;3H", "\x1b[H", "\x1b[7m", "\x1b[m", "\x1b[2;3r"]
EDITS += [
    f"\x1b[{code}" for code in ("K", "1K", "2K", "J", "1J", "2J", "L", "M", "2P", "2@", "3X", "4h", "4l")
]


@given(st.lists(st.sampled_from(EDITS)))
def test_rows_that_are_read_after_every_edit_are_those_of_pyte(edits):
    screen, reference = shown(), pyte.Screen(20, 4)
    stream = pyte.Stream(reference)
    for edit in edits:
        screen.feed(edit)
        stream.feed(edit)
        assert screen.rows() == [row.rstrip() for row in reference.display]


@given(st.text(alphabet="\x1b[]?;:<>0123456789HJKLMPSTXrhlm@\\\x07\r\na会", max_size=60))
def test_no_output_breaks_the_screen(output):
    assert shown(output, "\x07\x1bcok").rows()[0] == "ok"


@pytest.mark.parametrize("mark", ["\ufe0e", "\ufe0f", "\u200d", "\u200b"])
def test_text_after_a_character_with_no_width_is_kept(mark):
    assert shown(f"●{mark} Gone, cafe\u0301").rows()[0] == "● Gone, café"


@pytest.mark.parametrize("erase", ["\x1b[3J\x1b[2J", "\x1b[H\x1b[J", "\r\x1b[K", "\x1bc", "\x1b[?1049l"])
def test_a_row_that_is_erased_in_the_same_read_is_remembered(erase):
    screen = shown("\x1b[?1049hold\r\x1b[2K")
    earlier = screen.erasures
    screen.feed(f"Deleted{erase}")
    assert (set(screen.erased_since(earlier)), any(screen.rows())) == ({"Deleted"}, False)


def test_the_alternate_screen_comes_and_goes():
    screen = shown("main\x1b[?1049h\x1b[Hpicker")
    assert screen.rows()[0] == "picker"
    screen.feed("\x1b[?1049l!")
    assert screen.rows()[0] == "main!"


def test_lines_that_scroll_away_are_kept_until_the_program_erases_them():
    screen = shown("1\r\n2\r\n3\r\n4\r\n5\x1b[2S")
    assert (list(screen.scrollback), screen.rows()) == (["1", "2", "3"], ["4", "5", "", ""])
    screen.feed("\x1b[3J")
    assert not screen.scrollback


def test_queries_are_answered_and_the_title_is_kept():
    answers = []
    screen = Screen(4, 20, answers.append)
    screen.feed("ab\x1b[6n\x1b]11;?\x07\x1b]0;Ready\x07")
    assert answers == ["\x1b[1;3R", "\x1b]11;rgb:1111/1111/1111\x1b\\"]
    assert screen.title == "Ready"


def test_a_string_that_never_ends_is_not_held_without_limit():
    splitter = Splitter()
    assert splitter.feed("\x1b]" + "x" * 2_000_000) == []
    assert splitter.feed("text") == ["text"]


def test_colours_are_taken_out_of_a_commands_output():
    assert without_escapes("\x1b[92m\x1b[1mdeleted\x1b[0m") == "deleted"

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wipecheck.core.errors import UsageError
from wipecheck.drivers.target_file.target import MAX_BYTES, read_declaration

VALID = """\
command = "toy"

[env]
URL = "{model_url}"

[model]
format = "gemini"

[screen]
ready = "re:^> $"

[sessions]
resume = { arguments = "--resume {id}" }
not_found = "No such"

[delete.command]
arguments = "rm {id}"
deleted = "Gone"

[delete.menu]
keys = [
  "enter /sessions",
  "press x",
]
deleted = "Done"

[[kept]]
path = "home/a"
reason = "Why."
source = "Where."

[[kept]]
path = "home/b"
reason = "Because."
source = "There."
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("loading") / "toy.toml"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_declaration(path)

    return read


@pytest.mark.parametrize(
    ("right", "wrong", "place", "advice"),
    [
        ("ready =", "redy =", "line 10: screen.redy", "Did you mean ready?"),
        ("[screen]", "[Screen]", "line 9: Screen", "Did you mean screen?"),
        ('deleted = "Done"', 'delted = "Done"', "line 25: delete.menu.delted", "Did you mean deleted?"),
        ('deleted = "Done"', 'deleted = " "', "line 25: delete.menu.deleted", "matches an empty screen"),
        ('deleted = "Done"', 'asks = "Sure?"', "line 25: delete.menu.asks", "asks and yes go together"),
        ('deleted = "Done"', "timeout = 5", "line 25: delete.menu.timeout", "above the first [table]"),
        ('"gemini"', '"gemeni"', "line 7: model.format", "Did you mean gemini?"),
        ("re:^> $", "re:(", "line 10: screen.ready", "no regular expression"),
        ("press x", "pres x", "line 23: delete.menu.keys", "Did you mean press?"),
        ("press x", "press esc", "line 23: delete.menu.keys", "Did you mean escape?"),
        ("press x", "press down x", "line 21: delete.menu.keys", "could delete the wrong one"),
        ("{model_url}", "{modelurl}", "line 4: env.URL", "Did you mean {model_url}?"),
        ('"{model_url}"', "1", "line 4: env.URL", "Put it in quotes"),
        ("{model_url}", "x", "line 6: model", "Nothing points the program"),
        ("rm {id}", "rm --all", "line 17: delete.command.arguments", "has to be told the session"),
        ("rm {id}", "rm {project}", "line 16: delete.command", "goes by {id} alone"),
        ('deleted = "Done"', 'arguments = "rm {project}"', "line 25: delete.menu.arguments", "a way without"),
        ('deleted = "Gone"', "queued = true", "line 18: delete.command.queued", "own interface"),
        ("delete.command", "delete.cli", "line 16: delete.cli", "Name it delete.command"),
        ('not_found = "No such"', "", "line 13: sessions.resume", "Add sessions.not_found"),
        ('{ arguments = "--resume {id}" }', '"--resume {id}"', "line 13: sessions.resume", "{ arguments ="),
        ('"home/b"', '"~/b"', "line 33: kept.path", 'Try "home/b"'),
        ('source = "There."', "", "line 32: kept.source", "It is missing"),
        ("[env]\nURL", '[files]\n"home/../../x"', "line 4: files.home/../../x", "starts at the sandbox"),
        ('"toy"', '"toy \'"', "line 1: command", "No closing quotation"),
        ('"toy"', '\xa0"toy"', "line 1, column", "Replace the no-break space"),
        ('"toy"', '"toy"\nlacks = ["forks"]', "line 2: lacks", "Did you mean fork?"),
        ('"toy"', '"toy"\nlacks = ["resume"]', "line 2: lacks", "the file has sessions.resume"),
        (
            '"gemini"',
            '"gemini"\nshell = { name = "sh", arguments = { c = "" } }',
            "line 8: model.shell",
            "{command}",
        ),
        (
            '"gemini"',
            '"gemini"\nchild_id = "a"\nwait = { name = "w", arguments = { c = "{child}" } }',
            "line 9: model.wait",
            "one group",
        ),
        ('"home/b"', '"*"', "line 33: kept.path", "starts at the sandbox"),
        ('"toy"', "toy", "line 1, column", "not valid TOML"),
        ('"Gone"', r'"re:\d"', "line 18, column", "'single quotes'"),
    ],
)
def test_a_mistake_is_named_by_key_and_line_with_the_way_out(read, right, wrong, place, advice):
    with pytest.raises(UsageError) as refusal:
        read(VALID.replace(right, wrong))
    first = str(refusal.value).splitlines()[0]
    assert place in first
    assert advice in first


def keys_named(read, *changes):
    text = VALID
    for right, wrong in changes:
        text = text.replace(right, wrong)
    with pytest.raises(UsageError) as refusal:
        read(text)
    return re.findall(r"(?m)^\S+ line \d+: ([\w.]+): ", str(refusal.value))


def test_mistakes_in_keys_and_between_keys_come_at_once(read):
    changes = [("ready =", "redy ="), ("press x", "pres x"), ("rm {id}", "rm"), ('not_found = "No such"', "")]
    assert keys_named(read, *changes) == [
        *("screen.redy", "screen.ready", "delete.menu.keys", "sessions.resume", "delete.command.arguments")
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "key"),
    [
        ("not_found", "notfound", "sessions.notfound"),
        ("[env]", "[evn]", "evn"),
        ("{model_url}", "{modelurl}", "env.URL"),
        ("press x", "pres x", "delete.menu.keys"),
        ('deleted = "Done"', 'asks = "re:("\nyes = ["press y"]', "delete.menu.asks"),
    ],
)
def test_one_mistake_brings_no_others_with_it(read, right, wrong, key):
    assert keys_named(read, (right, wrong)) == [key]


def test_a_flood_of_mistakes_is_cut_short_and_says_so(read):
    with pytest.raises(UsageError, match=r"key49: .*\nThere are more\.$"):
        read("".join(f"key{number} = 1\n" for number in range(500)) + VALID)


def with_rule(records, path, more):
    text = VALID.replace("[sessions]", f"[sessions]\nrecords = {records}")
    return text.replace('"home/b"', f'"{path}"\n{more}')


@pytest.mark.parametrize(
    ("records", "path", "more"),
    [
        ([], "home/*", ""),
        (["home/s/*.json"], "home/s/*", ""),
        (["tmp/x", "home/chats.db"], "home/*.db", ""),
        (["home/s/*"], "home/s/*", "location = '.'"),
        (["home/s/*"], "home/*", "channels = ['tool', 'reply']"),
    ],
)
def test_a_kept_rule_that_covers_the_records_is_refused(read, records, path, more):
    with pytest.raises(UsageError, match=r"line 34: kept\.path: It covers the session records"):
        read(with_rule(records, path, more))


@pytest.mark.parametrize(
    ("records", "path", "more"),
    [
        ([], "tmp/*", ""),
        (["home/s/*"], "home/s/*.log", ""),
        (["home/s/*"], "home/s/?", ""),
        (["home/chats.db"], "home/chats.db", "location = 'table audit'"),
        (["home/s/*"], "home/*", "channels = ['title']"),
    ],
)
def test_a_narrower_kept_rule_is_accepted(read, records, path, more):
    assert read(with_rule(records, path, more)).kept[1].path == path


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read(b"\xef\xbb\xbf" + VALID.replace("\n", "\r\n").encode()) == read(VALID)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VALID.encode("utf-16"), "not UTF-8"),
        ("#" * (MAX_BYTES + 1), "larger than"),
        ("a = " + "[" * 5000, "nested"),
    ],
    ids=["utf-16", "large", "deep"],
)
def test_an_unusable_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_every_example_in_the_starter_is_valid(read, starter):
    text = re.sub(r'(?m)^# (\[[\w.\[\]]+\]$|[\w"/.-]+ = )', r"\1", starter)
    declared = read(text.replace('"fake"', '"{service_url}"'))
    assert declared.service and declared.kept and declared.model.shell and "menu" in declared.delete


@settings(max_examples=150)
@given(
    st.integers(0, VALID.count("\n")),
    st.sampled_from(["", "1", "[]", "[1]", "{}", "{ a = 1 }", "[[1]]", "[{}]", '""', "'{x}'", "nan", "true"]),
)
def test_any_value_anywhere_is_accepted_or_explained(read, number, value):
    lines = VALID.split("\n")
    lines[number] = value and f"{lines[number].partition('=')[0].strip('[] ') or 'x'} = {value}"
    with suppress(UsageError):
        assert read("\n".join(lines)).command

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wipecheck.core.errors import UsageError
from wipecheck.oracle.known.file import MAX_BYTES, read_known

SAMPLE = """\
# Accepted for this release.
[[failure]]
check = "delete.missing"
problem = "It claimed to delete a session that never existed: *"
reason = "Harmless."

[[finding]]
check = "residue.live"
path = "home/history.jsonl"
location = "line #"
kind = "live"
channels = ["root.prompt"]
reason = "The composer's history."
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("known") / "known.toml"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_known(path)

    return read


def test_each_entry_of_a_kind_has_its_own_line(read):
    assert [entry.line for entry in read(SAMPLE * 2)] == [2, 7, 15, 20]


def test_a_file_saved_on_windows_reads_the_same(read):
    entries = read(SAMPLE)
    assert [(entry.line, entry.check) for entry in entries] == [(2, "delete.missing"), (7, "residue.live")]
    assert read(SAMPLE.replace("\n", "\r\n"), "utf-8-sig") == entries


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('reason = "Harmless."\n', "", "line 2: failure.reason: It is missing. Say why"),
        ('kind = "live"\n', "", 'line 7: finding.kind: It is missing. Add it; "*" matches anything'),
        ('"The composer\'s history."', '"  "', "line 13: finding.reason: It is empty"),
        ("path =", "Paht =", "line 9: finding.Paht: There is no such key. Did you mean path?"),
        ("problem =", "path =", "line 4: failure.path: There is no such key. It belongs under [finding]"),
        ("[[finding]]", "[[findings]]", "line 7: findings: There is no such key. Did you mean finding?"),
        ("[[finding]]", "[finding]", "line 7: finding: Begin each entry with [[finding]]"),
        ('"live"', '"alive"', 'line 11: finding.kind: It has to be "live", "recoverable" or "*"'),
        ('["root.prompt"]', '["prompt"]', "line 12: finding.channels: It has to be a session and a channel"),
        ('["root.prompt"]', "[]", "line 12: finding.channels: It is empty"),
        ('"line #"', "3", "line 10: finding.location: It has to be text"),
        ('"line #"', '"line', "line 10"),
    ],
)
def test_a_mistake_is_named_by_key_and_line(read, old, new, message):
    with pytest.raises(UsageError) as refusal:
        read(SAMPLE.replace(old, new))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (SAMPLE, "utf-16", "UTF-8"),
        ("#" * (MAX_BYTES + 1), "utf-8", "larger"),
        ("a=" + "[" * 9999, "utf-8", "nested"),
    ],
    ids=["utf-16", "large", "deep"],
)
def test_a_file_that_cannot_be_one_is_refused(read, text, encoding, message):
    with pytest.raises(UsageError, match=message):
        read(text, encoding)


@given(st.lists(st.sampled_from([*SAMPLE.splitlines(), "finding = [{}]", "[finding.x]", "failure = 1"])))
def test_any_jumble_of_lines_is_refused_or_gives_entries_with_reasons(read, lines):
    with suppress(UsageError):
        assert all(entry.reason and entry.check for entry in read("\n".join(lines)))


def test_a_mistake_stops_the_run_before_its_directory_is_made(wipecheck, tmp_path):
    (tmp_path / "known.toml").write_text(SAMPLE.replace('reason = "Harmless."', ""))
    refused = wipecheck("--known", tmp_path / "known.toml", "--directory", tmp_path / "run")
    assert (refused.status, refused.directory.exists()) == (2, False)
    assert "line 2" in refused.stderr

import json

from hypothesis import given
from hypothesis import strategies as st

from wipecheck.proxy.summary import kept_fields, summarize_reply

TEXT = "some private text"
keys = st.sampled_from(["sid", "targets", "note", TEXT])
documents = st.recursive(
    st.sampled_from([TEXT, "id_1", 7, None]), lambda inner: st.lists(inner) | st.dictionaries(keys, inner)
)


@given(documents)
def test_no_text_gets_into_a_summary(document):
    summary = summarize_reply(json.dumps(document).encode(), ["sid", "targets.sid"], is_receipt=True)
    assert TEXT not in json.dumps(summary)


def test_named_fields_are_kept_inside_lists():
    body = {"targets": [{"sid": "a", "key": "k"}, {"sid": "b"}], "key": "k"}
    assert kept_fields(body, ["targets.sid"]) == {"targets": [{"sid": "a"}, {"sid": "b"}]}


def test_receipts_are_compared_by_content_and_not_by_layout():
    def digest(body):
        return summarize_reply(body, [], is_receipt=True)["reply_digest"]

    assert digest(b'{"a": 1, "b": 2}') == digest(b'{"b":2,"a":1}') != digest(b'{"a": 1, "b": 3}')


def test_a_body_that_is_nested_without_end_is_no_json():
    assert summarize_reply(b"[" * 1_000_000, ["sid"], is_receipt=False) == {"reply": {}}

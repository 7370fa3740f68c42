import json

import pytest

from tests.support.messages import Count, Ping, Whisper
from vagus import Event, PluginError, Query, Refused, answers, codec, route
from vagus.text import counted, cut, harmless, harmless_json, plain, quoted

TYPES = {kind.topic: kind for kind in (Ping, Count)}


def test_loads_keeps_half_an_emoji_and_messages_mend_it():
    raw = rb'{"text":"\ud83d","n":[1.5,null,null]}'
    assert codec.dumps(codec.loads(rb'{"text": "\ud83d", "n": [1.5, NaN, 1e999]}')) == raw
    assert codec.encode(Whisper("é\ud83d")) == '{"text":"é\ufffd"}'.encode()
    assert codec.dumps(["é"], indent=True) == '[\n  "é"\n]'.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_may_be_saved_in_any_unicode(encoding):
    assert codec.decode('{"text": "é"}'.encode(encoding), Whisper) == Whisper("é")


@pytest.mark.parametrize("read", [codec.loads, lambda raw: codec.decode(raw, object)])
@pytest.mark.parametrize(
    ("raw", "cause"), [(b"{", "Invalid JSON"), (b"[" * 200_000, "nested too deeply")], ids=["cut", "deep"]
)
def test_bad_json_is_refused_with_the_cause(read, raw, cause):
    with pytest.raises(Refused, match=cause):
        read(raw)


@pytest.mark.parametrize(
    "item", [{"topic": "test.ping", "number": 1}, {"topic": "test.ping", "data": {"number": 1}, "time": 5}]
)
def test_an_events_fields_may_stand_in_data_or_beside_its_topic(item):
    assert codec.open_envelope(TYPES, codec.as_envelope(item)) == Ping(1)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ([], "Expected an event such as"),
        ({"topic": "test.count"}, "is a query, and no event"),
        ({"topic": "test.pign"}, "Did you mean test.ping"),
        ({"topic": "test.ping", "zzz": 1}, "Its fields are: number, sender"),
    ],
)
def test_a_wrong_envelope_is_explained(item, cause):
    with pytest.raises(Refused, match=cause):
        codec.open_envelope(TYPES, codec.as_envelope(item))


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: type("Odd", (Event,), {"topic": "Undotted"}), "dotted, lower-case"),
        (lambda: answers(type("Odd", (Query,), {})), "has no topic"),
        (lambda: answers(Ping), "For events, use @on"),
        (lambda: route("GET", "x"), "starts with"),
        (lambda: route("GET", "/x", access="all"), "access"),
    ],
)
def test_a_wrong_declaration_is_explained(mistake, advice):
    with pytest.raises(PluginError, match=advice):
        mistake()


def test_text_is_counted_cut_and_made_harmless():
    assert [counted(count, "file") for count in (0, 1, 1200)] == ["0 files", "1 file", "1,200 files"]
    assert [cut("abc de", length) for length in (7, 6, 5, 3)] == ["abc de", "abc de", "abc…", "ab…"]
    assert harmless("a\r\n\tb\x1b\x9b\u202e") == "a\n\tb\ufffd\ufffd\ufffd"
    assert plain("a\n\u200b</b> < c" + "x" * 200) == "a ‹/b> < c" + "x" * 149 + "…"
    assert quoted('"é" > 1' + "x" * 200) == '"\\"é\\" › 1' + "x" * 192 + '…"'
    text = "é\x9b\u202e\u2066"
    escaped = harmless_json(codec.encode(text))
    assert json.loads(escaped) == text and escaped.decode() == r'"é\u009b\u202e\u2066"'

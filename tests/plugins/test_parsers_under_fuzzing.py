"""Our own parsers, on good input that has been damaged. Each may refuse, but must not raise anything else."""

import contextlib
import json
import tempfile
from pathlib import Path

import zstandard
from hypothesis import given, settings
from hypothesis import strategies as some

from tests.support import logs, records
from tests.support.lessons import EMPTY_CART, comment
from vagus import Refused
from vagus.bus import codec
from vagus.bus.topics.logs import ReadLog
from vagus.plugins.agent.agent_logs.reading import read_batches
from vagus.plugins.agent.agents import vagus_agents
from vagus.plugins.check.shared.source_maps import SourceMap
from vagus.plugins.lessons.experience_collector.comments import find_comments
from vagus.plugins.lessons.experience_collector.evaluation import evaluate
from vagus.plugins.lessons.experience_collector.lesson_file import parse_lesson, write_lesson
from vagus.plugins.lessons.experience_collector.proposal import read_proposal
from vagus.plugins.page.browser_ingest.records import prepare
from vagus.plugins.page.sentry_ingest.envelopes import read_envelope
from vagus.plugins.toolkit.source.stacks import find_traces, parse_stack
from vagus.plugins.tree.change_tracker.writes.command import reach_of

QUICK = settings(max_examples=150)
ODD = some.sampled_from(
    [None, True, -1, 0, 1.5, 1e308, 2**70, "", "\ud83d", "\0", "x" * 5000, "../..", [], [None], {}, {"": []}]
)


@some.composite
def with_odd_values(draw, value):
    if draw(some.integers(0, 11)) == 11:
        return draw(ODD)
    if isinstance(value, dict):
        return {key: draw(with_odd_values(part)) for key, part in value.items()}
    return [draw(with_odd_values(part)) for part in value] if isinstance(value, list) else value


@some.composite
def damaged(draw, *values):
    data = bytearray(
        b"".join(one if isinstance(one, bytes) else logs.jsonl(draw(with_odd_values(one))) for one in values)
    )
    for _ in range(draw(some.integers(0, 2))):
        at = draw(some.integers(0, len(data)))
        data[at : at + draw(some.integers(0, 9))] = draw(
            some.binary(max_size=4) | some.sampled_from([b"9" * 5000, b"[" * 5000, b"\n"])
        )
    return bytes(data)


@QUICK
@given(
    damaged(
        b"Error: x\n    at f (http://a/b.js:1:2)\nf@http://a/b.js:3:4\nTraceback (most recent call last):\n  "
        b'File "a.py", line 5, in f\nE: y'
    )
)
def test_stacks(data):
    text = data.decode(errors="replace")
    assert all(frame.line >= 0 for frame in parse_stack(text)) and codec.encode(find_traces(text))


PLAIN_MAP = {
    "version": 3,
    "sourceRoot": "r",
    "sources": ["a.ts"],
    "sourcesContent": ["a"],
    "ignoreList": [0],
    "mappings": "AAAA,CAAC;AACA",
}


@QUICK
@given(
    damaged(PLAIN_MAP) | damaged({"version": 3, "sections": [{"offset": {"line": 0, "column": 0}, "map": PLAIN_MAP}]})
)
def test_source_maps(data):
    with contextlib.suppress(Refused):
        found = SourceMap(data).find(2, 1)
        assert found is None or (isinstance(found.source, str) and found.line >= 1)


FRAME = {"abs_path": "/a.py", "lineno": 1, "colno": 1, "function": "f"}
EVENT = {
    "event_id": "1",
    "level": "error",
    "exception": {"values": [{"type": "E", "value": "v", "stacktrace": {"frames": [FRAME]}}]},
}


@QUICK
@given(damaged({}, {"type": "event"}, EVENT, {"type": "attachment", "length": 2}, b"ab\n"))
def test_envelopes(data):
    with contextlib.suppress(Refused):
        for report in read_envelope(data, {}):
            assert codec.decode(codec.encode(report), type(report)) == report


@QUICK
@given(damaged(b"<!-- EXP-CANDIDATE ", EMPTY_CART, b" -->", comment().encode()))
def test_candidates(data):
    for fields in find_comments(data.decode(errors="replace")).objects:
        proposal = read_proposal(fields)
        assert codec.encode(evaluate(proposal)) and parse_lesson(write_lesson(proposal), "x").title


LOG_FORMATS = {agent.name: agent.logs for agent in vagus_agents() if agent.logs}
CODEX = [
    logs.codex("session_meta", id="a", cwd="/"),
    logs.token_count(9, 9),
    logs.codex("response_item", type="function_call", name="n", call_id="c"),
]


@QUICK
@given(
    damaged(*logs.tool_call("t", "Skill"))
    | damaged(*CODEX)
    | damaged(logs.dsh_header(), *logs.dsh_events())
    | damaged(zstandard.compress(logs.jsonl(*CODEX)))
)
def test_logs(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.jsonl")).write_bytes(data)
        [batch] = read_batches(ReadLog(str(path), "salt"), LOG_FORMATS)
        assert all(abs(value) < 2**63 for row in batch.rows for value in (row.time, row.input, row.seq or 0))
        assert not next(read_batches(ReadLog(str(path), "salt", batch.position), LOG_FORMATS)).rows


@QUICK
@given(with_odd_values([records.error(context={"line": 1}, actions=[{"key": "k"}], page={"codeAt": 1})]))
def test_browser_records(items):
    if isinstance(items, list):
        good, rejected = prepare("errors", items)
        assert len(good) + len(rejected) == len(items) and all(json.loads(one.json) for one in good)


@QUICK
@given(
    with_odd_values(
        {
            "hook_event_name": "PostToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": ["a"]},
            "tool_response": {"exit_code": 1},
            "workspace_roots": ["/"],
        }
    )
)
def test_hooks(given):
    for form in (agent.hooks for agent in vagus_agents() if agent.hooks):
        with contextlib.suppress(Refused):
            assert codec.encode(form.read(json.dumps(given).encode()))


SHELL_WORDS = (
    "npm run yarn workspace make -C git checkout sed -i -e cd xargs find -exec docker exec python -m -c node bash "
    "cmd /c uv timeout cp curl -o -- - . ~x $a $( ) ` ' \" > | && <<EOF EOF a.sh [ * \\ \0 \ud83d"
)


@QUICK
@given(some.lists(some.sampled_from([*SHELL_WORDS.split(), "\n", "''", "x" * 5000]), max_size=8))
def test_any_command_line_can_be_asked_what_it_writes(words):
    with tempfile.TemporaryDirectory() as folder:
        reach = reach_of(" ".join(words), Path(folder), Path(folder))
    assert not any(path.startswith(("/", "../")) for path in reach.named)

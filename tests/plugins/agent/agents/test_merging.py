import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from vagus import Refused
from vagus.agents import Setting
from vagus.plugins.serve.setup.json_text import parse_json
from vagus.plugins.serve.setup.merging import change_bytes, with_setting, without_setting
from vagus.text import parse_toml

HOOKS = Setting("hooks", "a.json", {"hooks": {"Stop": [{"hooks": [{"command": "/bin/vagus-hook claude"}]}]}})
GUIDANCE = Setting("guidance", "AGENTS.md", "Record lessons.\n")
SERVER = Setting("mcp", "config.toml", '[mcp_servers.vagus]\ncommand = "vagus"\n')


def add(setting, raw):
    return change_bytes(raw, partial(with_setting, setting))


def remove(setting, raw):
    return change_bytes(raw, partial(without_setting, setting))


def holds_in_order(whole, part):
    remaining = iter(whole)
    return all(byte in remaining for byte in part)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# Règles – à suivre\r\n", "cp1252"),
        ("# 规则\n", "gb18030"),
        ("# 表ソ\n", "cp932"),
        ("\ufeff# Règles\r\n", "utf-8"),
        ("\ufeff# Règles\r\n", "utf-16-le"),
        ("\ufeff# 规则\n", "utf-16-be"),
        ("# Règles\n", "utf-16-le"),
        ("one\rtwo\r", "utf-8"),
        ("one\r\ntwo\nthree\rfour\r\n", "utf-8"),
    ],
)
def test_a_text_keeps_its_bytes_and_our_part_takes_its_encoding(text, encoding):
    raw = text.encode(encoding)
    added = add(GUIDANCE, raw)
    assert added.startswith(raw) and f"Record lessons.{text[len(text.rstrip()) :]}" in added.decode(encoding)
    assert add(GUIDANCE, added) == added and remove(GUIDANCE, added) == raw


@pytest.mark.parametrize("raw", [b"no line end", b"one\r\ntwo\n", b"one\ntwo\r\n", b"blank lines\n\n\n"])
def test_a_text_comes_back_however_it_ends(raw):
    added = add(GUIDANCE, raw)
    assert b"<!-- vagus:begin -->" in added.splitlines() and remove(GUIDANCE, added) == raw
    assert remove(GUIDANCE, added + b"later").splitlines() == [*raw.splitlines(), b"later"]


def test_a_number_that_no_agent_could_read_is_refused():
    with pytest.raises(Refused, match="NaN is not a value"):
        add(HOOKS, b'{"days": NaN}')


@pytest.mark.parametrize(
    "text",
    [
        '{"a":[1,2.50,"\\u00e9"],"hooks":{"Stop":[{"hooks":[{"command":"say"}]}]}}',
        '{\n  // mine\n  "a": "//not a comment", /* and, this */\n  "hooks": {"Other": [ ], }, // last\n}\n',
        '\ufeff{\r\n\t"a" : 1e3 ,\r\n\t"a" : 2\r\n}',
        '{"permissions": {"allow": ["Bash(vagus-hook claude)"]}, "skills": {"vagus": 1}}',
    ],
)
def test_json_keeps_its_layout_and_comments(text):
    added = add(HOOKS, text.encode())
    assert holds_in_order(added, text.encode())
    assert parse_json(added.decode("utf-8-sig"))["hooks"]["Stop"][-1] == HOOKS.content["hooks"]["Stop"][0]
    assert add(HOOKS, added) == added and remove(HOOKS, added) == text.encode()


_values = some.recursive(
    some.none() | some.integers() | some.text('a"/,]é\\', max_size=4),
    lambda inner: some.lists(inner, max_size=3) | some.dictionaries(some.text("ab", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(some.lists(_values, min_size=1, max_size=3), _values, some.sampled_from([None, 0, 3, "\t"]))
def test_any_json_comes_back_from_init_and_undo_byte_for_byte(entries, other, indent):
    raw = json.dumps({"hooks": {"Stop": entries}, "other": other}, indent=indent).encode()
    added = add(HOOKS, raw)
    assert json.loads(added) == {"hooks": {"Stop": entries + HOOKS.content["hooks"]["Stop"]}, "other": other}
    assert remove(HOOKS, added) == raw


def test_an_old_entry_of_ours_is_replaced_and_its_neighbours_stay():
    raw = b'{"hooks": {"Stop": [{"hooks": [{"command": "/old/vagus-hook claude"}, {"command":"say"}]}, {"x":1}]}}'
    added = add(HOOKS, raw)
    assert b"/old/" not in added and b'{"command":"say"}]}, {"x":1}' in added
    assert json.loads(remove(HOOKS, added)) == {"hooks": {"Stop": [{"hooks": [{"command": "say"}]}, {"x": 1}]}}


def test_a_table_that_codex_put_inside_our_block_is_kept():
    theirs = '[projects."/home/dev/vagus"]\ntrust_level = "trusted"\n'
    raw = add(SERVER, b'model = "m"\n').replace(b"# vagus:end", f"\n{theirs}# vagus:end".encode())
    assert parse_toml(add(SERVER, raw).decode()).keys() == {"model", "mcp_servers", "projects"}
    assert remove(SERVER, raw).decode() == f'model = "m"\n\n{theirs}'

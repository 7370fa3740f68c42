"""Putting vagus's part into the text of an agent's settings file, and taking it out. No I/O."""

import json
import re
import tomllib
from typing import Any

from vagus import Refused
from vagus.agents import Setting
from vagus.text import parse_toml

_OUR_COMMAND = re.compile(r"vagus-hook(?:\.exe)?['\"]? +\w")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def with_setting(setting: Setting, text: str) -> str:
    if isinstance(setting.content, dict):
        return _rewritten(text, _merged(parse_json(text), setting.content))
    if setting.file.endswith(".toml"):
        return _with_table(setting.file, setting.content, text)
    return _with_block(setting.file, setting.content, text or setting.head)


def without_setting(setting: Setting, text: str) -> str:
    """Empty text means that nothing else was in the file."""
    if isinstance(setting.content, dict):
        rest = _without(parse_json(text), setting.content)
        return "" if rest in ({}, _without(setting.content, setting.content)) else _rewritten(text, rest)
    remaining = _with_block(setting.file, None, text)
    return "" if remaining == setting.head else remaining


def hook_commands(text: str) -> list[str]:
    """The commands of ours among the quoted strings of a file."""
    strings = (json.loads(found) for found in _STRING.findall(text) if "vagus-hook" in found)
    return list(dict.fromkeys(filter(_OUR_COMMAND.search, strings)))


def parse_json(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Refused(f"is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise Refused("does not hold a JSON object")
    return document


def _rewritten(text: str, document: dict[str, Any]) -> str:
    if document == parse_json(text):
        return text
    indent = re.search(r"\n([ \t]+)\S", text)
    return json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"


def _merged(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    merged = dict(theirs)
    for key, value in ours.items():
        present = theirs.get(key)
        if present is None:
            merged[key] = value
        elif isinstance(value, dict | list) and type(present) is not type(value):
            raise Refused(f'has "{key}" as something other than {"a list" if isinstance(value, list) else "an object"}')
        elif key == "vagus":
            merged[key] = present | value
        elif isinstance(value, dict):
            merged[key] = _merged(present, value)
        elif isinstance(value, list) and any(item not in present for item in value):
            merged[key] = _other_entries(present) + value
    return merged


def _without(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """A list or object that held only our part goes too."""
    rest = dict(theirs)
    for key in ours.keys() & theirs.keys():
        if isinstance(theirs[key], dict) and isinstance(ours[key], dict):
            rest[key] = {} if key == "vagus" else _without(theirs[key], ours[key])
        elif isinstance(theirs[key], list):
            rest[key] = _other_entries(theirs[key])
        if theirs[key] and not rest[key]:
            del rest[key]
    return rest


def _other_entries(entries: list[Any]) -> list[Any]:
    """Those that do not run our program. An entry may also be a group, with a list of its own under "hooks"."""
    others = []
    for entry in entries:
        if not isinstance(entry, dict):
            others.append(entry)
        elif entry.get("hooks") and isinstance(entry["hooks"], list):
            if handlers := _other_entries(entry["hooks"]):
                others.append(entry | {"hooks": handlers})
        elif not any(_OUR_COMMAND.search(value) for value in entry.values() if isinstance(value, str)):
            others.append(entry)
    return others


def _with_table(file: str, table: str, text: str) -> str:
    """A table of the same name that the user wrote stands."""
    theirs = _with_block(file, None, text)
    try:
        if _has_vagus_table(parse_toml(theirs)):
            return theirs
        changed = _with_block(file, table, text)
        parse_toml(changed)
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"is not TOML that a table can be added to ({error})") from None
    return changed


def _has_vagus_table(document: dict[str, Any]) -> bool:
    return any(isinstance(table, dict) and "vagus" in table for table in document.values())


def _with_block(file: str, body: str | None, text: str) -> str:
    comment = "<!-- {} -->" if file.endswith((".md", ".mdc")) else "# {}"
    begin, end = comment.format("vagus:begin"), comment.format("vagus:end")
    before, found, rest = text.partition(begin)
    _, ended, after = rest.partition(end)
    if found and not ended:
        raise Refused(f"has a line {begin} but no line {end}")
    if found and body is None:
        return re.sub(r"\n\n\Z", "\n", before) + after.removeprefix("\n")
    if found:
        return f"{before}{begin}\n{body}{end}{after}"
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return text if body is None else f"{text}{gap}{begin}\n{body}{end}\n"

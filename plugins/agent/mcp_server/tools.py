"""Queries as MCP tools. Schemas and answers are kept short, since both cost the agent context."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any

import msgspec

from vagus import Query, codec
from vagus.bus.topics.sentences import without_codes
from vagus.bus.topics.tools import Tool

#: Claude Code warns at 10,000 tokens and cuts at 25,000.
MAX_ANSWER_CHARS = 80_000
_UNHELPFUL = ("title", "maxLength", "minLength")
_ANNOTATIONS = {
    "none": {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False},
    "local": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False},
}


@functools.cache
def describe(query: type[Query[Any]]) -> Tool:
    (reference,), parts = msgspec.json.schema_components([query])
    schema = _trimmed(parts.pop(reference["$ref"].rpartition("/")[2]))
    schema.pop("description", None)
    if not schema.get("required"):
        schema.pop("required", None)
    description = " ".join(inspect.cleandoc(query.__doc__ or query.topic).split())
    schema |= {"$defs": parts} if parts else {}
    return Tool(query.agent_tool or "", description, schema, _ANNOTATIONS.get(query.side_effects, {}))


def read_arguments(query: type[Query[Any]], arguments: Mapping[str, Any]) -> Query[Any]:
    """Models write 10.0 and "10" for 10, and null for what they leave out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    for field in msgspec.structs.fields(query):
        if field.encode_name in given:
            value = given[field.encode_name]
            for reading in (value, [value]):
                try:
                    given[field.encode_name] = msgspec.convert(reading, field.type, strict=False)
                    break
                except msgspec.ValidationError:  # `build` says what is wrong
                    continue
    return codec.build(query, given)


def as_text(query: Query[Any], reply: object) -> str:
    """A query may word its own answer, with a method `agent_text`. Otherwise it is JSON."""
    wording = getattr(query, "agent_text", None)
    text = wording(reply) if wording else None
    return str(codec.encode(without_codes(msgspec.to_builtins(reply))).decode() if text is None else text)


def _trimmed(schema: dict[str, Any]) -> dict[str, Any]:
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        schema = {key: value for key, value in schema.items() if key != "anyOf"} | choices[0]
    kept = {
        key: value
        for key, value in schema.items()
        if key not in _UNHELPFUL and not (key == "default" and value in (None, "", [], ()))
    }
    if "enum" in kept and all(isinstance(choice, str) for choice in kept["enum"]):
        kept["type"] = "string"
    if "properties" in kept:
        kept["properties"] = {name: _trimmed(part) for name, part in kept["properties"].items()}
    return kept

"""The OpenAPI document, derived from the message types."""

import inspect
from collections.abc import Sequence
from typing import Any

import msgspec

import vagus
from vagus import Event, Query
from vagus.codec import answer_type

_FAILURE = {
    "type": "object",
    "properties": {
        "ok": {"const": False},
        "error": {"type": "string"},
        "kind": {"type": "string"},
        "coded": {"type": "array"},
    },
}


def describe_api(queries: Sequence[type[Query[Any]]], events: Sequence[type[Event]]) -> dict[str, Any]:
    queries = sorted((one for one in queries if _is_json(one, answer_type(one))), key=lambda one: one.topic)
    events = sorted(filter(_is_json, events), key=lambda one: one.topic)
    kinds = [*queries, *map(answer_type, queries), *events]
    schemas, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    asked, replies, carried = schemas[: len(queries)], schemas[len(queries) :], schemas[2 * len(queries) :]
    components["vagus.Envelope"] = {"oneOf": [_envelope(*pair) for pair in zip(events, carried, strict=True)]}
    envelope = {"$ref": "#/components/schemas/vagus.Envelope"}
    paths = {
        f"/api/{query.topic}": {"post": _operation(query.topic, inspect.cleandoc(query.__doc__ or ""), body, reply)}
        for query, body, reply in zip(queries, asked, replies, strict=False)
    }
    paths["/api/events"] = {
        "post": _operation(
            "publish",
            "Publish one event, or a list. If any is wrong, none is published.",
            {"anyOf": [envelope, {"type": "array", "items": envelope}]},
            {"type": "object", "properties": {"ok": {"const": True}, "count": {"type": "integer"}}},
        ),
        "get": {
            "operationId": "subscribe",
            "description": "Stream events. One named `dropped` says how many a slow reader lost.",
            "parameters": [
                {"name": "topic", "in": "query", "schema": {"type": "array", "items": {"type": "string"}}},
                {"name": "private", "in": "query", "schema": {"type": "boolean"}},
            ],
            "responses": {"200": {"description": "Events", "content": {"text/event-stream": {"schema": envelope}}}},
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "vagus", "version": vagus.__version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _is_json(*kinds: Any) -> bool:
    try:
        msgspec.json.schema_components(kinds)
    except (TypeError, NameError):  # a plugin's message that only ever travels inside the process
        return False
    return True


def _envelope(event: type[Event], data: object) -> dict[str, Any]:
    properties = {"topic": {"const": event.topic}, "data": data, "time": {"type": "number"}}
    return {"type": "object", "properties": properties, "required": ["topic"]}


def _operation(name: str, description: str, body: object, reply: object) -> dict[str, Any]:
    return {
        "operationId": name,
        "description": description,
        "requestBody": {"content": {"application/json": {"schema": body}}},
        "responses": {
            "200": {"description": "The answer", "content": {"application/json": {"schema": reply}}},
            "default": {"description": "A refusal or failure", "content": {"application/json": {"schema": _FAILURE}}},
        },
    }

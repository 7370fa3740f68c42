"""Reads an OpenAPI 3 or Swagger 2 description. Whatever has not the expected type is passed over. No I/O."""

import json
import re
from collections.abc import Iterator
from typing import Any

from vagus.plugins.check.request_probe.operations import METHODS, Operation, Schema
from vagus.plugins.check.shared.guard import urls

#: A longer chain of references is a circle.
MOST_REFERENCES = 10

_VERSION = re.compile(rb"""\b(?:openapi|swagger)["']?\s*:""")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def parse(text: bytes) -> list[Operation] | None:
    """None if the text is no description."""
    document = _load(text) if _VERSION.search(text) else None
    if not (isinstance(document, dict) and isinstance(document.get("paths"), dict)):
        return None
    reader = _Reader(document)
    return [operation for path, item in document["paths"].items() for operation in reader.operations(path, item)]


def table(value: object) -> Schema:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def resolved(value: object, document: Schema | None) -> Schema:
    """Only references within the document are followed."""
    found = table(value)
    for _ in range(MOST_REFERENCES):
        if not isinstance(reference := found.get("$ref"), str):
            return found
        found = _look_up(reference, document or {})
    return {}


def _look_up(reference: str, document: Schema) -> Schema:
    found = document if reference.startswith("#/") else {}
    for key in reference.split("/")[1:]:
        found = table(found.get(key.replace("~1", "/").replace("~0", "~")))
    return found


def _load(text: bytes) -> object:
    import yaml

    try:
        if text.lstrip().startswith(b"{"):
            return json.loads(text)
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (ValueError, RecursionError, yaml.YAMLError):
        return None


def _references_in(value: object) -> set[str]:
    """YAML's aliases can make a table hold itself."""
    found, seen, waiting = set(), set(), [value]
    while waiting:
        one = waiting.pop()
        if isinstance(one, dict | list) and id(one) not in seen:
            seen.add(id(one))
            waiting += one.values() if isinstance(one, dict) else one
            if isinstance(reference := table(one).get("$ref"), str):
                found.add(reference)
    return found


class _Reader:
    def __init__(self, document: Schema) -> None:
        self._document = document
        self._references: dict[str, set[str]] = {}
        # Only the path of a server's URL is taken. Where requests go is not for a description to say.
        server = table(next(iter(items(document.get("servers"))), None))
        base = str(document.get("basePath") or server.get("url") or "")
        for name, variable in table(server.get("variables")).items():
            base = base.replace(f"{{{name}}}", str(table(variable).get("default", "")))
        path = urls.split(base).path.rstrip("/")
        self._base = path if path.startswith("/") else ""

    def operations(self, path: object, item: object) -> Iterator[Operation]:
        methods = resolved(item, self._document)
        for method in METHODS if isinstance(path, str) and path.startswith("/") else ():
            if isinstance(given := methods.get(method.lower()), dict):
                listed = [*items(methods.get("parameters")), *items(given.get("parameters"))]
                parameters = [resolved(one, self._document) for one in listed]
                yield self._operation(method, f"{self._base}{path}", given, parameters)

    def _operation(self, method: str, path: str, given: Schema, parameters: list[Schema]) -> Operation:
        required = [one for one in parameters if one.get("required")]
        body, takes_a_form = self._body(given, parameters)
        security = items(given.get("security", self._document.get("security")))
        answers = table(given.get("responses")).items()
        successes = [answer for status, answer in answers if str(status).startswith(("2", "default"))]
        return Operation(
            method=method,
            path=path,
            parameters=self._schemas_in("path", parameters),
            query=self._schemas_in("query", required),
            headers=self._schemas_in("header", required),
            body=body,
            takes_a_form=takes_a_form,
            needs_login=bool(security) and all(security),
            document=self._document,
            schemas=self._schemas_used([body, parameters, successes]),
        )

    def _schemas_in(self, place: str, parameters: list[Schema]) -> dict[str, Schema]:
        return {str(one.get("name")): self._schema_of(one) for one in parameters if one.get("in") == place}

    def _schema_of(self, parameter: Schema) -> Schema:
        """In Swagger 2 a parameter is its own schema."""
        schema = resolved(parameter.get("schema", parameter), self._document)
        named = [resolved(one, self._document).get("value") for one in table(parameter.get("examples")).values()]
        examples = [one for one in (parameter.get("example"), *named) if one is not None]
        return schema | {"example": examples[0]} if examples else schema

    def _body(self, given: Schema, parameters: list[Schema]) -> tuple[Schema | None, bool]:
        """Its schema, and whether it is sent as a form."""
        content = table(resolved(given.get("requestBody"), self._document).get("content"))
        as_json = [table(media) for kind, media in content.items() if "json" in str(kind)]
        as_json += [one for one in parameters if one.get("in") == "body"]
        if as_json:
            return table(as_json[0].get("schema")), False
        if as_form := [table(content[kind]) for kind in _FORMS if kind in content]:
            return table(as_form[0].get("schema")), True
        if fields := self._schemas_in("formData", parameters):
            return {"properties": fields, "required": [name for name in fields if fields[name].get("required")]}, True
        return None, False

    def _schemas_used(self, start: object) -> frozenset[str]:
        found = _references_in(start)
        waiting = list(found)
        for reference in waiting:
            if reference not in self._references:
                self._references[reference] = _references_in(_look_up(reference, self._document))
            waiting += self._references[reference] - found
            found |= self._references[reference]
        return frozenset(reference.rpartition("/")[2] for reference in found)

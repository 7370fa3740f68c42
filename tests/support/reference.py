"""The parts of the docs that come from the code. `make reference` writes them, and a test keeps them current."""

import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from tests.support.project import PROGRAMS
from vagus import Query
from vagus.bus.messages import reply_type
from vagus.kernel.loading.catalog import built_in_types

DOCS = Path(__file__).parents[2] / "docs"

OPENING = """\
# Topics

The built-in messages, generated from the types in `bus/topics/` by `make reference`. Import a class from the module
that its section names. A field with `?` has a default. `/api/openapi.json` has the replies and nested values in full.
"""


def type_name(kind):
    """As it would be written in Python, without constraints."""
    info = msgspec.inspect
    match kind:
        case info.Metadata():
            return type_name(kind.type)
        case info.StructType():
            return kind.cls.__name__
        case info.UnionType():
            return r" \| ".join(map(type_name, kind.types))
        case info.LiteralType():
            return r" \| ".join(f'"{value}"' for value in kind.values)
        case info.DictType():
            return f"dict[{type_name(kind.key_type)}, {type_name(kind.value_type)}]"
        case info.CollectionType():
            return f"list[{type_name(kind.item_type)}]"
        case info.NoneType():
            return "None"
    return type(kind).__name__.removesuffix("Type").lower()


def row(kind):
    fields = [
        f"`{field.encode_name}{'' if field.required else '?'}: {type_name(field.type)}`"
        for field in msgspec.inspect.type_info(kind).fields
    ]
    is_query = issubclass(kind, Query)
    notes = [f"query → `{type_name(msgspec.inspect.type_info(reply_type(kind)))}`" if is_query else "event"]
    notes += ["private"] * kind.private + ([f"MCP `{kind.agent_tool}`"] if is_query and kind.agent_tool else [])
    meaning = " ".join(inspect.cleandoc(kind.__doc__).split()).replace("``", "`").replace("|", r"\|")
    return f"| `{kind.topic}`<br>`{kind.__name__}` | {'<br>'.join(notes)} | {meaning} | {'<br>'.join(fields)} |"


def topic_reference():
    kinds, parts = built_in_types(), [OPENING]
    for module in sorted({kind.__module__ for kind in kinds}):
        rows = [row(kind) for kind in sorted(kinds, key=lambda kind: kind.topic) if kind.__module__ == module]
        summary = sys.modules[module].__doc__.partition("\n")[0].replace("``", "`")
        head = f"## `{module}`\n\n{summary}\n\n| Topic | Kind | Meaning | Fields |\n|---|---|---|---|\n"
        parts.append(head + "\n".join(rows) + "\n")
    return "\n".join(parts)


def architecture():
    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAMS / "vagus", "plugins", "graph", "--project-root", folder]
        graph = subprocess.check_output(command, env={"VAGUS_HOME": folder}, encoding="utf-8")
    page = (DOCS / "architecture.md").read_text("utf-8")
    return re.sub(r"(?s)(?<=```mermaid\n).*?(?=```)", lambda _: graph, page, count=1)


PAGES = {"topics.md": topic_reference, "architecture.md": architecture}

if __name__ == "__main__":
    for name, make in PAGES.items():
        (DOCS / name).write_text(make(), "utf-8")

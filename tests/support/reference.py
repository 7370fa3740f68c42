"""The parts of the docs that come from the code. `make reference` writes them, and a test keeps them current."""

import inspect
import sys
from pathlib import Path

import msgspec

from tests.support.public_topics import public_messages, public_values
from vagus import Query, codec
from vagus.bus.messages import reply_type

DOCS = Path(__file__).parents[2] / "docs"

OPENING = """\
# Topics

The messages for hosts and plugin authors, generated from the types in `bus/topics/` by `make reference`. Import a class
from the module that its section names. Fields are in the order of the constructor's arguments, each with its limits and
default. A query's time limit is 30 s unless it says otherwise.
"""
CLOSING = """\
## Who talks to whom

Topics that are not on this page are wiring between built-in plugins, and may change in any release.
`vagus plugins graph` draws every topic from the manifests, as a Mermaid graph.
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


def limits(kind):
    """Such as ``ge 1, le 500``, also those of the choices of a union and the items of a list."""
    names = ("ge", "gt", "le", "lt", "min_length", "max_length")
    own = [f"{name} {getattr(kind, name):,}" for name in names if getattr(kind, name, None) is not None]
    parts = [getattr(kind, name) for name in ("type", "item_type") if hasattr(kind, name)]
    return own + [limit for part in (*parts, *getattr(kind, "types", ())) for limit in limits(part)]


def field_text(field):
    default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    if field.required:
        shown = ""
    else:
        shown = " = UNSET" if default in (msgspec.UNSET, msgspec.NODEFAULT) else f" = {codec.encode(default).decode()}"
    within = f" ({', '.join(limits(field.type))})" if limits(field.type) else ""
    return f"`{field.encode_name}: {type_name(field.type)}{shown}`{within}"


def fields_of(kind):
    return "<br>".join(map(field_text, msgspec.inspect.type_info(kind).fields))


def meaning_of(kind):
    return " ".join(inspect.cleandoc(kind.__doc__ or "").split()).replace("``", "`").replace("|", r"\|")


def in_written_order(values, module):
    return [kind for kind in vars(sys.modules[module]).values() if inspect.isclass(kind) and kind in values]


def row(kind):
    is_query = issubclass(kind, Query)
    notes = [f"query → `{type_name(msgspec.inspect.type_info(reply_type(kind)))}`" if is_query else "event"]
    notes += ["private"] * kind.private + ([f"MCP `{kind.agent_tool}`"] if is_query and kind.agent_tool else [])
    if is_query:
        notes += ["many answerers"] * kind.many + [f"{kind.time_limit:,g} s"] * (kind.time_limit != 30)
        notes += [f"side effects: {kind.side_effects}"] * (kind.side_effects != "unknown")
    return f"| `{kind.topic}`<br>`{kind.__name__}` | {'<br>'.join(notes)} | {meaning_of(kind)} | {fields_of(kind)} |"


def section(module, messages, values):
    summary = sys.modules[module].__doc__.partition("\n")[0].replace("``", "`")
    head = f"## `{module}`\n\n{summary}\n\n| Topic and class | Kind | Meaning | Fields |\n|---|---|---|---|\n"
    rows = [row(kind) for kind in messages if kind.__module__ == module]
    for kind in in_written_order({kind for kind in values if kind.__module__ == module}, module):
        rows.append(f"| `{kind.__name__}` | value | {meaning_of(kind)} | {fields_of(kind)} |")
    return head + "\n".join(rows) + "\n"


def topic_reference():
    messages, values = public_messages(), public_values()
    modules = sorted({kind.__module__ for kind in (*messages, *values)})
    return "\n".join([OPENING, *(section(module, messages, values) for module in modules), CLOSING])


PAGES = {"topics.md": topic_reference}

if __name__ == "__main__":
    for name, make in PAGES.items():
        (DOCS / name).write_text(make(), "utf-8")

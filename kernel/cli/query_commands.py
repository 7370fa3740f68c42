"""A command for any query, made from its type: `vagus shop.total --currency EUR`."""

import inspect
from typing import TYPE_CHECKING, Any

import click
import msgspec
import msgspec.inspect as shapes

from vagus.bus import codec
from vagus.bus.errors import Refused
from vagus.kernel.actors.wiring import hold_to_manifest, read_wiring
from vagus.kernel.cli.client import Client, pass_client
from vagus.kernel.loading.loader import Loader
from vagus.kernel.loading.manifest import Manifest

if TYPE_CHECKING:
    from vagus.kernel.cli.terminal import Terminal

_TAKEN = ("format", "project-root", "help", "json")


def command_for(manifest: Manifest, topic: str) -> click.Command:
    wirings = [read_wiring(kind) for kind in Loader().call(manifest, "vagus_actors")]
    hold_to_manifest(manifest, wirings)
    query = next(query for wiring in wirings for query in wiring.answers if query.topic == topic)
    described = shapes.type_info(query)
    assert isinstance(described, shapes.StructType)
    fields = {f"field_{field.name}": field for field in described.fields if field.name.replace("_", "-") not in _TAKEN}

    @click.option("--json", "whole", metavar="OBJECT", help="The query's fields as one JSON object.")
    @pass_client
    def ask(client: Client, whole: str | None, **given: Any) -> None:
        data = codec.decode(whole or "{}", dict[str, Any])
        for key, value in given.items():
            if value is not None and value != ():
                data[fields[key].encode_name] = _parse(value, fields[key].type)
        client.show(msgspec.json.decode(codec.encode(client.ask(codec.build(query, data)))), _as_text)

    command = click.command(topic, help=inspect.cleandoc(query.__doc__ or ""))(ask)
    command.params[:0] = [_option(key, field) for key, field in fields.items()]
    return command


def _plain(shape: shapes.Type) -> shapes.Type:
    if isinstance(shape, shapes.Metadata):
        return _plain(shape.type)
    if isinstance(shape, shapes.UnionType):
        choices = [one for one in shape.types if not isinstance(one, shapes.NoneType)]
        return _plain(choices[0]) if len(choices) == 1 else shape
    return shape


def _option(key: str, field: shapes.Field) -> click.Option:
    flag = field.name.replace("_", "-")
    shape = _plain(field.type)
    said = (
        (field.type.extra_json_schema or {}).get("description", "") if isinstance(field.type, shapes.Metadata) else ""
    )
    if field.required or field.default not in (msgspec.NODEFAULT, None, ()):
        said += "  [required]" if field.required else f"  [default: {field.default}]"
    if isinstance(shape, shapes.BoolType):
        return click.Option([f"--{flag}/--no-{flag}", key], default=None, help=said.strip())
    return click.Option([f"--{flag}", key], multiple=isinstance(shape, shapes.CollectionType), help=said.strip())


def _parse(value: Any, wanted: shapes.Type) -> Any:
    shape = _plain(wanted)
    if isinstance(shape, shapes.CollectionType):
        return [_parse(item, shape.item_type) for item in value]
    if not isinstance(value, str) or isinstance(shape, shapes.StrType):
        return value
    try:
        return codec.decode(value, object)
    except Refused:
        return value  # validation then says what was expected


def _as_text(terminal: "Terminal", answer: Any) -> None:
    for name, value in answer.items() if isinstance(answer, dict) else [("", answer)]:
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            _show_records(terminal, value)
        else:
            terminal.say(f"{name}: {_brief(value)}" if name else _brief(value))


def _show_records(terminal: "Terminal", rows: list[dict[str, Any]]) -> None:
    """As a table, or one below the other if not even its headings would fit."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    if len("  ".join(columns)) <= terminal.width:
        headings = [f">{key}" if isinstance(rows[0].get(key), int | float) else key for key in columns]
        terminal.table(headings, [[_brief(row.get(key)) for key in columns] for row in rows])
        return
    for row in rows:
        for key, value in row.items():
            if value is not None:
                terminal.say(f"{key}: {_brief(value)}")
        terminal.say()


def _brief(value: object) -> object:
    return codec.encode(value).decode() if isinstance(value, dict | list) else value

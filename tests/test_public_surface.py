"""What programs may rely on. A line of the listing is never removed or changed; a new one is added on purpose."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import click
import msgspec

import vagus
from tests.support.public_topics import PUBLIC_TOPICS, public_messages, public_values, structs_used
from vagus.bus.messages import reply_type
from vagus.kernel.actors.wiring import read_wiring
from vagus.kernel.cli.main import cli
from vagus.kernel.loading import discovery
from vagus.kernel.loading.catalog import built_in_types
from vagus.kernel.loading.loader import Loader
from vagus.kernel.loading.manifest import Manifest
from vagus.kernel.loading.settings import ProjectSettings

LISTING = Path(__file__).parent / "data/public_surface.txt"
ROOT = Path(__file__).parents[1]


def parameters(function):
    return " ".join(name for name in inspect.signature(function).parameters if name != "self")


def public_modules():
    names = [found.name for found in pkgutil.iter_modules(vagus.__path__) if not found.ispkg]
    return [importlib.import_module(f"vagus.{name}") for name in names if name not in ("__main__", "hook")]


def names():
    for module in (vagus, *public_modules()):
        for name in module.__all__:
            value = getattr(module, name)
            yield f"name {module.__name__}.{name} {parameters(value) if inspect.isfunction(value) else ''}".strip()
            for member, function in inspect.getmembers(value) if inspect.isclass(value) else ():
                if not member.startswith("_") and inspect.isfunction(function):
                    yield f"method {name}.{member} {parameters(function)}".strip()


def commands(command=cli, path="vagus"):
    context = click.Context(command)
    yield f"command {path}"
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            yield from (f"flag {path} {name}" for name in option.opts)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), f"{path} {name}")


def messages():
    for kind in public_values():
        yield " ".join(["value", f"{kind.__module__}.{kind.__name__}", *kind.__struct_encode_fields__])
    for kind in public_messages():
        yield f"topic {kind.topic} {kind.__module__}.{kind.__name__}"
        yield from (f"field {kind.topic} {name}" for name in kind.__struct_encode_fields__)
        if issubclass(kind, vagus.Query):
            yield from [f"tool {kind.agent_tool}"] * bool(kind.agent_tool)
            reply = reply_type(kind)
            if inspect.isclass(reply) and issubclass(reply, msgspec.Struct):
                yield from (f"reply {kind.topic} {name}" for name in reply.__struct_encode_fields__)


def plugins():
    yield from (f"manifest {name}" for name in Manifest.__struct_fields__)
    yield from (f"setting {name}" for name in ProjectSettings.__struct_fields__)
    for manifest in (found.manifest for found in discovery.find_built_in()):
        yield f"plugin {manifest.name}"
        for wiring in map(read_wiring, Loader().call(manifest, "vagus_actors")):
            fields = wiring.settings.__struct_fields__ if wiring.settings else ()
            yield from (f"setting {manifest.name}.{name}" for name in fields)
            for serves, _ in wiring.routes:
                yield from (f"route {method} {serves.path} {serves.access}" for method in serves.methods)


def surface():
    return {*names(), *commands(), *messages(), *plugins()}


def test_the_public_surface_is_the_listed_one():
    listed, offered = set(LISTING.read_text("utf-8").splitlines()), surface()
    # A function may gain parameters, and a value fields, after those that it had.
    gone = [line for line in listed - offered if not any(one.startswith(f"{line} ") for one in offered)]
    assert sorted(gone) == [], "this breaks programs that use it"
    assert sorted(offered - listed) == [], f"if it is meant to be public for good, add it to {LISTING.name}"


def written_manual():
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.name != "topics.md")]
    examples = [file for file in ROOT.glob("examples/**/*") if file.suffix in (".py", ".toml")]
    code = [file.read_text("utf-8") for file in (*examples, ROOT / "kernel/cli/scaffold.py")]
    for page in pages:
        code += re.findall(r"(?s)```.*?```|`[^`]+`", page.read_text("utf-8"))
    return "\n".join(code)


def test_every_message_that_the_manual_names_is_public():
    manual = written_manual()
    names, topics = set(re.findall(r"\w+", manual)), set(re.findall(r"\w+(?:\.\w+)+", manual))
    named = {kind.topic for kind in built_in_types() if kind.topic in topics or kind.__name__ in names}
    assert "problems.reported" in named
    assert sorted(named - set(PUBLIC_TOPICS)) == [], "add it to tests/support/public_topics.py"


def test_every_class_that_the_manual_imports_is_public():
    shown = {(kind.__module__, kind.__name__) for kind in structs_used()}
    imports = re.findall(r"from (vagus\.bus\.topics\.\w+) import (\([^)]*\)|.*)", written_manual())
    imported = {(module, name) for module, names in imports for name in re.findall(r"\w+", names)}
    assert imported and sorted(imported - shown) == []


def test_every_mcp_tool_is_public():
    tools = {kind.topic for kind in built_in_types() if issubclass(kind, vagus.Query) and kind.agent_tool}
    assert sorted(tools - set(PUBLIC_TOPICS)) == []


def test_a_message_inside_a_public_one_is_public():
    assert structs_used() - public_values() == set(public_messages())

"""A plugin's manifest: what it is called, where its code is, and which topics it may touch."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

import msgspec

from vagus.bus.errors import PluginError, Refused
from vagus.bus.messages import TOPIC, Message, Value, matches
from vagus.bus.topics.sentences import as_list, as_sentences, say, words_of_error
from vagus.kernel.loading.toml_files import fold, read_toml

API_VERSION = 1
NAME = re.compile(r"[a-z][a-z0-9_]*")

Provision = Literal["agents", "languages"]

_PATTERN = re.compile(r"[a-z0-9_.*]+")
_SHORTCUT_FORM = say(
    "manifest.shortcut_form", "Write each shortcut as {0}.", 'COMMAND = { json = "TOPIC", text = "TOPIC" }'
)


class Shortcut(Value, forbid_unknown_fields=True):
    """The topic of the query for each ``--format``."""

    json: str = ""
    text: str = ""
    #: The query's fields that take the caller's TZ variable and standard input.
    sends: tuple[Literal["caller_tz", "stdin"], ...] = ()


class Manifest(Value):
    name: str
    api: int
    #: The module that implements the hooks.
    entry: str
    description: str = ""
    subscribes: tuple[str, ...] = ()
    publishes: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    asks: tuple[str, ...] = ()
    #: Each command's name and one line of help, so that `vagus --help` imports no plugin.
    commands: dict[str, str] = msgspec.field(default_factory=dict)
    #: For a command whose options are just the text fields of a query.
    shortcuts: dict[str, Shortcut] = msgspec.field(default_factory=dict)
    #: Never started for a single command.
    daemon_only: bool = False
    #: Acts for the outside world, so it gets `self.kernel` and may pass on any message.
    gateway: bool = False
    #: Serves the daemon's port.
    listens: bool = False
    #: Which of the hooks `vagus_agents` and `vagus_languages` it implements, so that only providers are imported.
    provides: tuple[Provision, ...] = ()
    #: Plugins that it cannot work without. A host that chooses this one gets them too.
    needs: tuple[str, ...] = ()
    #: The daemon starts it before it opens its port, and imports the others only then.
    starts_first: bool = False

    def shortcut_table(self) -> dict[str, str]:
        """For the daemon's address file: the topic of each ``COMMAND:FORMAT``, and what each command sends."""
        table: dict[str, str] = {}
        for command, shortcut in self.shortcuts.items():
            parts = {":json": shortcut.json, ":text": shortcut.text, "": ",".join(shortcut.sends)}
            table |= {command + suffix: value for suffix, value in parts.items() if value}
        return table

    def require(self, verb: str, kind: type[Message] | str) -> None:
        """Raise unless the list called `verb` covers this message type or pattern."""
        topic, private = (kind, False) if isinstance(kind, str) else (kind.topic, kind.private)
        if not any(matches(entry, topic, private=private) for entry in getattr(self, verb)):
            undeclared = say(
                "manifest.undeclared",
                "Plugin {0} {1} {2}, which its manifest does not declare.",
                self.name,
                verb,
                topic,
            )
            note = say("manifest.private", "It is private, so a pattern does not cover it.") if private else ""
            remedy = say("manifest.declare", 'Add "{0}" to `{1}` there.', topic, verb)
            raise PluginError(as_sentences([undeclared, note, remedy]))


def read_manifest(path: Path) -> Manifest:
    try:
        table = read_toml(path)
    except Refused as error:
        raise PluginError(say("manifest.unreadable", "{0} Correct the manifest.", words_of_error(error))) from None
    fields = {fold(name): name for name in Manifest.__struct_fields__}
    table = {fields.get(fold(key), key): value for key, value in table.items()}
    # The version comes first: a later API may well have keys that we do not know.
    if isinstance(api := table.get("api"), int) and api != API_VERSION:
        remedy = (
            say("manifest.upgrade_vagus", "Upgrade vagus")
            if api > API_VERSION
            else say("manifest.upgrade_plugin", "Upgrade the plugin")
        )
        raise PluginError(
            say(
                "manifest.other_api",
                "{0} asks for plugin API version {1}, and this vagus has {2}. {3}, or port it and set api = {2}.",
                str(path),
                api,
                API_VERSION,
                remedy,
            )
        )
    for key in table.keys() - fields.values():
        near = get_close_matches(key, fields.values(), 1)
        keys = say("manifest.keys", "The keys are: {0}.", as_list(fields.values()))
        remedy = say("settings.meant", "Did you mean {0}?", near[0]) if near else keys
        raise PluginError(say("manifest.unknown_key", "{0} has the unknown key {1}. {2}", str(path), repr(key), remedy))
    try:
        manifest = msgspec.convert(table, Manifest)
    except msgspec.ValidationError as error:
        remedy = _SHORTCUT_FORM if "$.shortcuts" in str(error) else say("manifest.correct_key", "Correct that key.")
        raise PluginError(
            say("manifest.invalid", "{0} is not a valid manifest: {1}. {2}", str(path), str(error), remedy)
        ) from None
    _check_names(path, manifest)
    return manifest


def _check_names(path: Path, manifest: Manifest) -> None:
    if not NAME.fullmatch(manifest.name):
        raise PluginError(
            say(
                "manifest.bad_name",
                "{0}: write the name {1} in lower-case letters, digits and underscores.",
                str(path),
                repr(manifest.name),
            )
        )
    for topic in manifest.answers:
        if not TOPIC.fullmatch(topic):
            raise PluginError(
                say(
                    "manifest.bad_answer",
                    '{0}: `answers` takes whole topics such as "shop.total", not {1}.',
                    str(path),
                    repr(topic),
                )
            )
    for entry in (*manifest.subscribes, *manifest.publishes, *manifest.asks):
        if not _PATTERN.fullmatch(entry):
            raise PluginError(
                say(
                    "manifest.bad_topic",
                    '{0}: {1} is neither a topic ("shop.paid") nor a pattern ("shop.*").',
                    str(path),
                    repr(entry),
                )
            )

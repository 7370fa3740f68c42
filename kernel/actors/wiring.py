"""Reading an actor's class: what it subscribes to, answers and serves. Mistakes show here, not at the first call."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from vagus.bus.bus import Selector
from vagus.bus.errors import PluginError
from vagus.bus.messages import Message, Query, topic_of
from vagus.bus.topics.sentences import say
from vagus.kernel.actors.actor import Actor, Answers, Serves, Subscribes
from vagus.kernel.loading.catalog import built_in_types
from vagus.kernel.loading.manifest import Manifest


@dataclass
class Wiring:
    """Methods are held by name, since a restart brings a new instance."""

    kind: type[Actor]
    settings: type[msgspec.Struct] | None
    handlers: list[tuple[tuple[Selector, ...], str]] = field(default_factory=list)
    answers: dict[type[Query[Any]], str] = field(default_factory=dict)
    routes: list[tuple[Serves, str]] = field(default_factory=list)

    @property
    def selectors(self) -> list[Selector]:
        return [selector for selectors, _ in self.handlers for selector in selectors]


def read_wiring(kind: object) -> Wiring:
    if not (isinstance(kind, type) and issubclass(kind, Actor)):
        raise PluginError(
            say(
                "plugin.not_an_actor",
                "vagus_actors() must return a list of Actor classes, but it holds {0}.",
                repr(kind),
            )
        )
    wiring = Wiring(kind, _settings_type(kind))
    members = {name: member for ancestor in reversed(kind.__mro__) for name, member in vars(ancestor).items()}
    for name, member in members.items():
        for mark in getattr(member, "vagus_marks", ()) if inspect.isfunction(member) else ():
            _check_method(kind, name, member)
            if isinstance(mark, Subscribes):
                wiring.handlers.append((mark.selectors, name))
            elif isinstance(mark, Answers):
                if mark.query in wiring.answers:
                    raise PluginError(
                        say(
                            "plugin.two_methods",
                            "{0} answers {1} twice. Keep one of the methods.",
                            kind.__name__,
                            mark.query.topic,
                        )
                    )
                wiring.answers[mark.query] = name
            else:
                wiring.routes.append((mark, name))
    for name in ("start", "stop"):
        if not inspect.iscoroutinefunction(getattr(kind, name)):
            raise PluginError(say("plugin.not_async", "Write {0}.{1} as `async def {1}(self)`.", kind.__name__, name))
    return wiring


def _check_method(kind: type[Actor], name: str, method: Callable[..., object]) -> None:
    if hasattr(Actor, name):
        raise PluginError(
            say("plugin.hides_method", "{0}.{1} hides the Actor method of that name. Rename it.", kind.__name__, name)
        )
    try:
        inspect.signature(method).bind("self", "message")
    except TypeError:
        raise PluginError(
            say(
                "plugin.bad_signature",
                "{0}.{1} must take `self` and the message, and nothing else.",
                kind.__name__,
                name,
            )
        ) from None


def _settings_type(kind: type[Actor]) -> type[msgspec.Struct] | None:
    for ancestor in kind.__mro__:
        hint = inspect.get_annotations(ancestor).get("settings")
        if hint is None:
            continue
        if isinstance(hint, str):  # resolve this one alone: the others may name types imported only for checking
            holder = type("Holder", (), {"__annotations__": {"settings": hint}, "__module__": ancestor.__module__})
            hint = typing.get_type_hints(holder)["settings"]
        if not (isinstance(hint, type) and issubclass(hint, msgspec.Struct)):
            raise PluginError(
                say(
                    "plugin.bad_settings_type",
                    "Annotate {0}.settings with a subclass of vagus.Value, not {1}.",
                    kind.__name__,
                    repr(hint),
                )
            )
        return hint
    return None


def hold_to_manifest(manifest: Manifest, wirings: list[Wiring]) -> None:
    answered = set()
    for wiring in wirings:
        selector: type[Message] | str
        for selector in wiring.selectors:
            if not isinstance(selector, str):
                topic_of(selector)
            elif selector not in manifest.subscribes:  # only its type says whether a pattern may cover it
                selector = next((kind for kind in built_in_types() if kind.topic == selector), selector)
            manifest.require("subscribes", selector)
        for query in wiring.answers:
            manifest.require("answers", query)
            answered.add(query.topic)
    for topic in set(manifest.answers) - answered:
        raise PluginError(
            say(
                "plugin.unanswered",
                "The manifest of plugin {0} says that it answers {1}, but no actor does. "
                "Add a method with @answers, or take the topic out of `answers`.",
                manifest.name,
                topic,
            )
        )

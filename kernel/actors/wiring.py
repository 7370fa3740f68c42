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
        raise PluginError(f"vagus_actors() must return a list of Actor classes, but it holds {kind!r}.")
    wiring = Wiring(kind, _settings_type(kind))
    members = {name: member for ancestor in reversed(kind.__mro__) for name, member in vars(ancestor).items()}
    for name, member in members.items():
        for mark in getattr(member, "vagus_marks", ()) if inspect.isfunction(member) else ():
            _check_method(kind, name, member)
            if isinstance(mark, Subscribes):
                wiring.handlers.append((mark.selectors, name))
            elif isinstance(mark, Answers):
                if mark.query in wiring.answers:
                    raise PluginError(f"{kind.__name__} answers {mark.query.topic} twice. Keep one of the methods.")
                wiring.answers[mark.query] = name
            else:
                wiring.routes.append((mark, name))
    for name in ("start", "stop"):
        if not inspect.iscoroutinefunction(getattr(kind, name)):
            raise PluginError(f"Write {kind.__name__}.{name} as `async def {name}(self)`.")
    return wiring


def _check_method(kind: type[Actor], name: str, method: Callable[..., object]) -> None:
    if hasattr(Actor, name):
        raise PluginError(f"{kind.__name__}.{name} hides the Actor method of that name. Rename it.")
    try:
        inspect.signature(method).bind("self", "message")
    except TypeError:
        raise PluginError(f"{kind.__name__}.{name} must take `self` and the message, and nothing else.") from None


def _settings_type(kind: type[Actor]) -> type[msgspec.Struct] | None:
    for ancestor in kind.__mro__:
        hint = inspect.get_annotations(ancestor).get("settings")
        if hint is None:
            continue
        if isinstance(hint, str):  # resolve this one alone: the others may name types imported only for checking
            holder = type("Holder", (), {"__annotations__": {"settings": hint}, "__module__": ancestor.__module__})
            hint = typing.get_type_hints(holder)["settings"]
        if not (isinstance(hint, type) and issubclass(hint, msgspec.Struct)):
            raise PluginError(f"Annotate {kind.__name__}.settings with a subclass of vagus.Value, not {hint!r}.")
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
            f"The manifest of plugin {manifest.name} says that it answers {topic}, but no actor does. "
            "Add a method with @answers, or take the topic out of `answers`."
        )

"""The message types that one kernel knows by topic, so that JSON from outside can be validated."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from vagus.bus import topics
from vagus.bus.messages import Message
from vagus.kernel.loading.manifest import Manifest

if TYPE_CHECKING:
    from vagus.kernel.actors.wiring import Wiring


class Catalog:
    def __init__(self) -> None:
        self._types: dict[str, type[Message]] = {}
        self._has_built_ins = False

    def add(self, kind: type[Message]) -> None:
        self._types.setdefault(kind.topic, kind)

    def add_plugin(self, manifest: Manifest | None, wirings: "Iterable[Wiring]") -> None:
        """What its actors subscribe to and answer, and the other messages that its package defines."""
        for wiring in wirings:
            for kind in (*wiring.answers, *wiring.selectors):
                if not isinstance(kind, str) and hasattr(kind, "topic"):
                    self.add(kind)
        if manifest is not None and not manifest.entry.startswith("vagus."):
            for defined in defined_in(manifest.entry.partition(".")[0]):
                self.add(defined)

    def types(self) -> dict[str, type[Message]]:
        if not self._has_built_ins:
            self._has_built_ins = True
            self._types.update({kind.topic: kind for kind in built_in_types()})
        return self._types


def built_in_types() -> list[type[Message]]:
    for module in pkgutil.iter_modules(topics.__path__):
        importlib.import_module(f"{topics.__name__}.{module.name}")
    return list(defined_in(topics.__name__))


def defined_in(package: str, parent: type[Message] = Message) -> Iterator[type[Message]]:
    for kind in parent.__subclasses__():
        if "topic" in vars(kind) and f"{kind.__module__}.".startswith(f"{package}."):
            yield kind
        yield from defined_in(package, kind)

"""Which plugins a kernel has: all that were found, or those that a host chose."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from vagus.bus.errors import Refused, VagusError
from vagus.bus.topics.kernel import State
from vagus.bus.topics.sentences import Wording, words_of_error
from vagus.kernel.actors.actor import Actor
from vagus.kernel.actors.supervisor import Supervisor
from vagus.kernel.loading import discovery
from vagus.kernel.loading.manifest import Manifest

#: The name of a built-in or installed plugin, the path of a manifest, or an actor class.
PluginChoice = str | Path | type[Actor]


@dataclass
class Entry:
    name: str
    manifest: Manifest | None = None
    actor: type[Actor] | None = None
    #: What it is until it has supervisors.
    state: State = "idle"
    problem: Wording | None = None
    supervisors: list[Supervisor] = field(default_factory=list)

    @property
    def answers(self) -> Collection[str]:
        """The topics that it answers. Without a manifest, they are known once it is loaded."""
        if self.manifest is not None:
            return self.manifest.answers
        return [query.topic for supervisor in self.supervisors for query in supervisor.wiring.answers]

    @property
    def worst_problem(self) -> Wording | None:
        return next((one.problem for one in self.supervisors if one.problem), self.problem)

    def fail(self, error: VagusError) -> None:
        is_named = str(error).startswith(f"Plugin {self.name} ")
        self.state = "failed"
        self.problem = words_of_error(error) if is_named else discovery.not_loaded(self.name, error)


def enrol(found: Iterable[discovery.Found]) -> list[Entry]:
    return [Entry(one.name, one.manifest, None, "failed" if one.problem else "idle", one.problem) for one in found]


def choose(choices: Iterable[PluginChoice]) -> list[Entry]:
    """The entries that a host asked for, then those that they need. A name that no plugin has is refused."""
    known = cache(lambda: {one.name: one for one in discovery.find_all()})

    def entry_for(choice: PluginChoice) -> Entry:
        if isinstance(choice, str):
            if choice not in known():
                raise Refused(f"No plugin is called {choice!r}. There are: {', '.join(known())}.")
            return enrol([known()[choice]])[0]
        if isinstance(choice, Path):
            return enrol([discovery.from_manifest(choice)])[0]
        if isinstance(choice, type) and issubclass(choice, Actor):
            return Entry(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", choice.__name__).lower(), actor=choice)
        raise Refused(f"A plugin is given by its name, its manifest's Path or its Actor class, not {choice!r}.")

    entries: dict[str, Entry] = {}
    for entry in map(entry_for, [choices] if isinstance(choices, str) else choices):
        if entries.setdefault(entry.name, entry) != entry:
            raise Refused(f"Two of the chosen plugins are called {entry.name}. Rename one.")
    while missing := {name for one in entries.values() if one.manifest for name in one.manifest.needs} - entries.keys():
        entries |= {name: entry_for(name) for name in sorted(missing)}
    return list(entries.values())

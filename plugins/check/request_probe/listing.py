"""The subjects that are on offer, and what is said of those that are not. No I/O."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from vagus.bus.topics.probes import Subject, When
from vagus.bus.topics.sentences import Wording, as_clauses, say
from vagus.bus.topics.servers import AppServer
from vagus.plugins.check.request_probe import aiming, safety
from vagus.plugins.check.request_probe.aiming import Aim
from vagus.plugins.check.request_probe.catalog import Catalog, Target
from vagus.plugins.check.request_probe.memory import Memory
from vagus.plugins.check.shared.guard.rules import Guard, Refusal

#: Of those that have never run and that no verdict waits for: how many are listed at a time.
MOST_WAITING = 12
#: With this many that have run, only a change or the agent's reading adds more.
MOST_UNASKED = 150


@dataclass
class Listing:
    """For one catalog, and one state of the guards."""

    catalog: Catalog
    guards: Mapping[AppServer, Guard]
    memory: Memory
    #: The guard compares each request with every route, so it is asked only about those near the top.
    _judged: dict[Target, tuple[Refusal | None, bool]] = field(default_factory=dict)

    def subjects(
        self,
        aims: Sequence[Aim],
        unrun: Mapping[str, Collection[int]],
        failing: Collection[str],
        being_read: Sequence[Target],
        *,
        explores: bool,
    ) -> list[Subject]:
        """Unless it `explores`, a request gets its first run only for a change."""
        tried, by_id = self.memory.tried, self.catalog.by_id
        awaited = aiming.awaited(aims, self._may_aim, tried, unrun)
        known = [by_id[subject] for subject in sorted(tried) if subject in by_id]
        # Only these list a write. One that is not listed cannot be made due, as by a check of everything.
        failed = [target for target in known if target.id in failing]
        reads = list(filter(self._only_reads, known))
        outdated = {one for aim in aims if not aim.is_blind for one in aim.targets if not self._has_seen(one, aim)}
        unasked = self.catalog.varied[:MOST_UNASKED] if len(tried) < MOST_UNASKED else ()
        turns: dict[When, list[Target]] = {
            "verdict": [*awaited, *failed],
            "soon": self._first_untried(being_read if explores else ()),
            "idle": [*reads, *self._first_untried(unasked if explores else ())],
        }
        subjects: dict[Target, Subject] = {}
        for when, targets in turns.items():
            for target in (one for one in targets if one not in subjects):
                subjects[target] = self._subject(target, when, touched=awaited.get(target, target in outdated))
        return list(subjects.values())

    def _first_untried(self, targets: Iterable[Target]) -> list[Target]:
        untried = (target for target in targets if target.id not in self.memory.tried)
        return list(itertools.islice(filter(self._only_reads, untried), MOST_WAITING))

    def left_out(self) -> list[Wording]:
        tried = [(self.catalog.by_id.get(subject), one) for subject, one in self.memory.tried.items()]
        walled = [target.operation.name for target, one in tried if target and one.is_walled_off]
        return safety.reasons_for(("sign_in", name) for name in sorted(walled))

    def hints(self, aims: Iterable[Aim], unrun: Mapping[str, Collection[int]]) -> dict[str, Wording]:
        """By file: what kept the requests from the lines that have not run."""
        refused: dict[str, list[tuple[safety.Why, str]]] = defaultdict(list)
        stopped: dict[str, list[Wording]] = defaultdict(list)
        for aim in aims:
            path = aim.change.path
            if not (aim.is_blind or set(unrun.get(path, aim.code.lines)).isdisjoint(aim.code.lines)):
                refused[path] += self._refused(aim)
                last_tries = [self.memory.tried[one.id] for one in aim.targets if self._has_seen(one, aim)]
                stopped[path] += [one.cut_short for one in last_tries if one.cut_short and not one.is_walled_off][:1]
                empty = [one for one in aim.targets if self._has_seen(one, aim) and self.memory.tried[one.id].was_empty]
                stopped[path] += [
                    say("request.empty", "{0} answered with an empty list", one.operation.name) for one in empty[:1]
                ]
        reasons = {path: [*stopped[path][:2], *safety.reasons_for(refused[path])] for path in refused}
        return {path: as_clauses(dict.fromkeys(said)) for path, said in reasons.items()}

    def answered(self, aims: Iterable[Aim]) -> list[str]:
        """The requests that have got through since the changes, such as ``GET /books/1``."""
        tries = [(one, self.memory.tried[one.id]) for aim in aims for one in aim.targets if self._has_seen(one, aim)]
        passed = [target for target, tried in tries if tried.status < 400 and not tried.cut_short]
        return [f"{target.operation.method} {target.sample_path}" for target in passed]

    def _refused(self, aim: Aim) -> Iterator[tuple[safety.Why, str]]:
        for target in aim.targets[: aiming.FEW]:
            if refusal := self._refusal(target):
                yield refusal, target.operation.name
            elif self._has_seen(target, aim) and self.memory.tried[target.id].is_walled_off:
                yield "sign_in", target.operation.name

    def _subject(self, target: Target, when: When, *, touched: bool) -> Subject:
        tried = self.memory.tried.get(target.id)
        login = "signed in" if self.guards[target.server].is_signed_in else ""
        conditions = f"{login} {tried.era if tried else 0}"
        return Subject(target.id, target.id, touched=touched, conditions=conditions, when=when)

    def _has_seen(self, target: Target, aim: Aim) -> bool:
        return target.id in self.memory.tried and self.memory.tried[target.id].has_seen(aim.change)

    def _may_aim(self, aim: Aim, target: Target) -> bool:
        return self._only_reads(target) if aim.is_blind else not self._refusal(target)

    def _refusal(self, target: Target) -> Refusal | None:
        return "acts" if target.id in self.memory.acted else self._judge(target)[0]

    def _only_reads(self, target: Target) -> bool:
        return target.operation.is_get and not self._refusal(target) and self._judge(target)[1]

    def _judge(self, target: Target) -> tuple[Refusal | None, bool]:
        if target not in self._judged:
            guard, request = self.guards[target.server], target.sample
            self._judged[target] = safety.against(guard, request), safety.only_reads(guard, request)
        return self._judged[target]

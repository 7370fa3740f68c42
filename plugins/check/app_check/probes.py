"""Asks the probes. Whatever a probe says is masked and cut here, and one that does not answer is named."""

from collections.abc import Sequence
from functools import lru_cache

import trio
from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.browser import Action
from vagus.bus.topics.findings import LocateProblems
from vagus.bus.topics.probes import ListSubjects, Observation, Subject, Subjects, ToolCheck, TryAbandoned, TrySubject
from vagus.bus.topics.sentences import Wording, edited
from vagus.plugins.check.app_check.compare_checks import ToolTry
from vagus.plugins.check.app_check.history import Run, Seen, Try
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.fingerprints import fingerprint_of, short_hash
from vagus.plugins.toolkit.answerers import no_answer_from, silent_plugins
from vagus.text import cut, mask_secrets

#: Of one try.
MOST_PROBLEMS = 200
MAX_TEXT = 600
#: A check has a time limit of its own, and may first wait for the agent's tests to end.
CHECK_SECONDS = 7200.0


class Probes:
    def __init__(self, asker: Actor) -> None:
        self._asker = asker
        #: A subject's id may hold a secret, so only a stand-in for that is stored. These are the real ones.
        self._ids: dict[str, str] = {}

    async def list_subjects(self, query: ListSubjects) -> list[Subjects]:
        began = self._asker.now()
        listings = await self._asker.ask_all(query)
        self._asker.log.debug(
            "Listed the subjects of revision %d in %.2f s.", query.revision, self._asker.now() - began
        )
        self._ids = {_safe_id(subject.id): subject.id for listing in listings for subject in listing.subjects}
        silent = await silent_plugins(self._asker, query, [listing.probe for listing in listings])
        return [*map(_masked_listing, listings), *(Subjects(one.plugin, obstacle=one.reason) for one in silent)]

    async def try_subject(self, entry: Entry, query: TrySubject) -> Try:
        asker, started = self._asker, self._asker.now()
        observation = await self._observe(query)
        problems = observation.problems[:MOST_PROBLEMS]
        located = await asker.ask(LocateProblems(problems, entry.subject.url, started)) if problems else ()
        seen: dict[str, Seen] = {}
        for problem, found in zip(problems, located, strict=True):
            if not found.noise:
                seen.setdefault(fingerprint_of(problem), Seen(problem, found.places))
        asker.log.debug(
            "Tried %s (%s) in %.2f s: %d problems.", entry.name, entry.when, asker.now() - started, len(seen)
        )
        run = Run(query.revision, started, entry.subject.conditions, _masked_observation(observation))
        return Try(run, seen, observation.picture)

    async def try_check(
        self, entry: Entry, query: TrySubject, *, again: bool = False, earlier: int | None = None
    ) -> ToolTry:
        """A tool gives each problem's place itself, and may have thousands of old ones. So none is located here."""
        started = self._asker.now()
        observation = await self._observe(replace(query, again=again, earlier=earlier), CHECK_SECONDS)
        seconds, count = self._asker.now() - started, len(observation.problems)
        state = "again" if again else entry.when if earlier is None else f"at revision {earlier}"
        self._asker.log.debug("Tried %s (%s) in %.2f s: %d problems.", entry.name, state, seconds, count)
        kept = _masked_observation(replace(observation, problems=(), passed=()))
        run = Run(query.revision, started, entry.subject.conditions, kept)
        return ToolTry(run, observation.problems, frozenset(observation.passed), seconds)

    async def _observe(self, query: TrySubject, timeout: float | None = None) -> Observation:
        following = tuple(self._ids.get(one, one) for one in query.following)
        query = replace(query, subject=self._ids.get(query.subject, query.subject), following=following)
        try:
            observation = next(filter(None, await self._asker.ask_all(query, timeout=timeout)), None)
        except trio.Cancelled:  # that ends the wait, and not the answer
            self._asker.publish(TryAbandoned(query.probe, query.subject))
            raise
        return observation or Observation(obstacle=no_answer_from([query.probe]))


def _safe_id(id_: str) -> str:
    return id_ if _masked(id_) == id_ else f"{_masked(id_)} {short_hash(id_)}"


def _masked_listing(listing: Subjects) -> Subjects:
    return replace(
        listing,
        subjects=tuple(map(_masked_subject, listing.subjects)),
        obstacle=_clause(listing.obstacle),
        left_out=tuple(edited(one, _masked) for one in listing.left_out),
        hints={path: edited(hint, _masked) for path, hint in listing.hints.items()},
        checks=tuple(map(_masked_check, listing.checks)),
    )


def _masked_subject(subject: Subject) -> Subject:
    after = tuple(map(_safe_id, subject.after))
    return replace(
        subject,
        id=_safe_id(subject.id),
        after=after,
        name=_masked(subject.name),
        url=_masked(subject.url),
        check=_masked(subject.check),
        command=_masked(subject.command),
    )


def _masked_check(check: ToolCheck) -> ToolCheck:
    return replace(
        check, name=_masked(check.name), command=_masked(check.command), obstacle=edited(check.obstacle, _masked)
    )


def _masked_observation(observation: Observation) -> Observation:
    is_listed_in_part = len(observation.problems) > MOST_PROBLEMS
    limits = [*observation.limits, *([f"more than {MOST_PROBLEMS} problems"] if is_listed_in_part else [])]
    return replace(
        observation,
        problems=(),
        picture=b"",
        obstacle=_clause(observation.obstacle),
        cut_short=edited(observation.cut_short, _masked),
        limits=_all_masked(limits),
        inputs={_masked(name): digest for name, digest in observation.inputs.items()},
        steps=tuple(map(_masked_step, observation.steps)),
        routes=_all_masked(observation.routes),
        losses=tuple(replace(one, text=edited(one.text, _masked)) for one in observation.losses[:MOST_PROBLEMS]),
    )


def _masked_step(step: Action) -> Action:
    name = step.name and _masked(step.name)
    return replace(step, selector=_masked(step.selector), name=name, key=mask_secrets(step.key))


def _clause(obstacle: Wording) -> Wording:
    return edited(obstacle, lambda text: _masked(text).rstrip("."))


def _all_masked(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_masked, texts))


@lru_cache(maxsize=4096)  # each listing gives the same texts again
def _masked(text: str) -> str:
    # Cut generously first: a secret that is cut in two would no longer be recognised.
    return cut(mask_secrets(text[: 8 * MAX_TEXT]), MAX_TEXT) if text else ""

"""Asks the probes. Whatever a probe says is masked and cut here, and one that does not answer is named."""

from collections.abc import Sequence

from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.browser import Action
from vagus.bus.topics.findings import LocateProblems
from vagus.bus.topics.probes import ListSubjects, Observation, Subject, Subjects, TrySubject
from vagus.plugins.check.app_check.history import Run, Seen, Try
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.fingerprints import fingerprint_of
from vagus.plugins.toolkit.answerers import silent_plugins
from vagus.text import cut, mask_secrets

#: Of one try.
MOST_PROBLEMS = 200
MAX_TEXT = 600


async def list_subjects(asker: Actor, query: ListSubjects) -> list[Subjects]:
    listings = [_masked_listing(listing) for listing in await asker.ask_all(query)]
    silent = await silent_plugins(asker, query, [listing.probe for listing in listings])
    return listings + [Subjects(one.plugin, obstacle=one.reason) for one in silent]


async def try_subject(asker: Actor, entry: Entry, query: TrySubject) -> Try:
    started = asker.now()
    observation = next(filter(None, await asker.ask_all(query)), None)
    if observation is None:
        observation = Observation(obstacle=f"the plugin {entry.probe} failed or did not answer in time")
    problems = observation.problems[:MOST_PROBLEMS]
    located = await asker.ask(LocateProblems(problems, entry.subject.url, started)) if problems else ()
    seen: dict[str, Seen] = {}
    for problem, found in zip(problems, located, strict=True):
        if not found.noise:
            seen.setdefault(fingerprint_of(problem), Seen(problem, found.places))
    run = Run(query.revision, started, entry.subject.conditions, _masked_observation(observation))
    return Try(run, seen, observation.picture)


def _masked_listing(listing: Subjects) -> Subjects:
    return replace(
        listing,
        subjects=tuple(map(_masked_subject, listing.subjects)),
        obstacle=_masked(listing.obstacle).rstrip("."),
        left_out=_all_masked(listing.left_out),
        hints={path: _masked(hint) for path, hint in listing.hints.items()},
    )


def _masked_subject(subject: Subject) -> Subject:
    return replace(subject, name=_masked(subject.name), url=_masked(subject.url))


def _masked_observation(observation: Observation) -> Observation:
    is_listed_in_part = len(observation.problems) > MOST_PROBLEMS
    limits = [*observation.limits, *([f"more than {MOST_PROBLEMS} problems"] if is_listed_in_part else [])]
    return replace(
        observation,
        problems=(),
        picture=b"",
        obstacle=_masked(observation.obstacle).rstrip("."),
        cut_short=_masked(observation.cut_short),
        limits=_all_masked(limits),
        inputs={_masked(name): digest for name, digest in observation.inputs.items()},
        steps=tuple(map(_masked_step, observation.steps)),
        routes=_all_masked(observation.routes),
    )


def _masked_step(step: Action) -> Action:
    name = step.name and _masked(step.name)
    return replace(step, selector=_masked(step.selector), name=name, key=mask_secrets(step.key))


def _all_masked(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_masked, texts))


def _masked(text: str) -> str:
    # Cut generously first: a secret that is cut in two would no longer be recognised.
    return cut(mask_secrets(text[: 8 * MAX_TEXT]), MAX_TEXT) if text else ""

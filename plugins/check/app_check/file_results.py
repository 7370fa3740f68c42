"""What the verdict says of each changed file: what examined it, and why that was not enough. No I/O."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.check import CheckResult, Examined, Unchecked
from vagus.bus.topics.probes import Observation, Subjects
from vagus.bus.topics.sentences import Wording, as_clauses, say
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.app_check import check_results
from vagus.plugins.check.app_check.lines import ChangedCode, has_examined, why_unexamined
from vagus.plugins.check.app_check.schedule import Entry, has_failed_in, observations_since
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.phrases import all_of, any_of

FAILED_THERE = say("check.failed_there", "its code failed before all the changed lines were shown to run")
_READ_BY = {
    "lint": say("check.linted", "linted"),
    "types": say("check.type_checked", "type-checked"),
    "build": say("check.built", "built"),
}


class Gap(Value):
    """An `Unchecked` whose reason still has its code."""

    file: str | None
    reason: Wording
    by: tuple[str, ...] = ()

    @property
    def unchecked(self) -> Unchecked:
        return Unchecked(self.file, str(self.reason), self.by)


def results_for(
    changed: Mapping[ChangedCode, Outline],
    recent: Sequence[Change],
    working: Sequence[Subjects],
    entries: Sequence[Entry],
    checks: Sequence[CheckResult],
) -> tuple[list[Examined], list[Gap]]:
    """`changed` has those of the `recent` changes that are code. `working` are the probes that can try anything."""
    reasons = {code: _reason_for(code, changed[code], working, entries) for code in (changed if working else ())}
    means = {code: _means_for(code, working, entries) for code in reasons}
    examined = [Examined(code.change.path, means[code]) for code, reason in reasons.items() if not reason]
    gaps = [_unchecked(code.change.path, reason, means[code]) for code, reason in reasons.items() if reason]
    for change in set(recent) - {code.change for code in changed}:
        by = _means_for(ChangedCode(change, ()), working, entries)
        if reason := check_results.why_unexamined(change, by, working, checks):
            gaps.append(Gap(change.path, reason, by))
        elif by:
            examined.append(Examined(change.path, by))
    return examined, gaps


def _means_for(code: ChangedCode, listings: Sequence[Subjects], entries: Sequence[Entry]) -> tuple[str, ...]:
    """What has run any of its changed lines, has failed in it, or has read it."""
    means_of = {(one.probe, ""): one.means or one.probe for one in listings}
    means_of |= {(one.probe, check.name): check.means for one in listings for check in one.checks}
    by_means = defaultdict(list)
    for entry in entries:
        by_means[means_of[entry.probe, entry.subject.check]].append(entry)
    found = []
    for means, own in by_means.items():
        observations = observations_since(own, code.change.revision)
        has_read_it = any(_has_read(one, code.change.path) for one in observations)
        if has_read_it or has_examined(code, observations) or has_failed_in(own, code.change):
            found.append(means)
    return tuple(sorted(found))


def _has_read(observation: Observation, path: str) -> bool:
    """A stylesheet has no lines to run, so a page that loads it has examined it."""
    loaded = (covered.file for covered in observation.coverage if not covered.inferred)
    return path in observation.read or (kind_of(path) == "style" and path in loaded)


def _unchecked(path: str, reason: Wording, means: tuple[str, ...]) -> Gap:
    if means and reason != FAILED_THERE and all(one in _READ_BY for one in means):
        reason = say("check.only_read", "it was only {0}; {1}", all_of([_READ_BY[one] for one in means]), reason)
    return Gap(path, reason, means)


def _reason_for(code: ChangedCode, outline: Outline, listings: Sequence[Subjects], entries: Sequence[Entry]) -> Wording:
    hints = [listing.hints.get(code.change.path, "") for listing in listings]
    nouns = sorted({listing.noun for listing, hint in zip(listings, hints, strict=True) if hint})
    nouns = nouns or sorted(listing.noun for listing in listings if not listing.checks)[:1]
    noun = any_of([*nouns, *(listing.noun for listing in listings if listing.checks)])
    reason = why_unexamined(code, outline, observations_since(entries, code.change.revision), noun)
    if reason and has_failed_in(entries, code.change):
        return FAILED_THERE
    clauses = dict.fromkeys([reason, *(clause for hint in hints for clause in _clauses_of(hint))])
    return as_clauses(clauses) if reason else ""


def _clauses_of(hint: Wording) -> list[Wording]:
    """Two probes may have a clause in common."""
    if isinstance(hint, str):
        return list(hint.split("; "))
    return [clause for part in hint.values for clause in _clauses_of(part)] if hint.code == "clauses" else [hint]

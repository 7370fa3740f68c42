"""What every form of a verdict says alike. No I/O."""

from vagus.bus.topics.check import CheckResult, Verdict
from vagus.bus.topics.incidents import Incident
from vagus.plugins.check.shared.phrases import each_counted
from vagus.text import counted, cut


def what_ran(found: Verdict) -> str:
    """Such as ``3 journeys on 2 pages, 1 check, 6.1 s``. Empty if there was nothing to try."""
    ran = each_counted(journey.noun for journey in found.journeys if journey.result != "not_run")
    tried = [f"{ran} on {counted(len(found.pages), 'page')}" if found.pages else str(ran)] if ran else []
    if checks := sum(one.verdict != "unchecked" for one in found.checks):
        tried.append(counted(checks, "check"))
    if found.journeys or checks:
        return f"{', '.join(tried) or 'nothing ran'}, {found.seconds:.1f} s"
    return "no file that can run has changed" if found.base and found.verdict == "ok" else ""


def headline(found: Verdict) -> str:
    return ": ".join(filter(None, [found.verdict, what_ran(found)]))


def facts_of(check: CheckResult) -> list[str]:
    facts = [f"{check.seconds:.1f} s"] if check.seconds else []
    return facts + ([counted(check.old, "old failure")] if check.old else [])


def message_of(incident: Incident, length: int) -> str:
    return cut(" ".join(incident.message.split()), length)

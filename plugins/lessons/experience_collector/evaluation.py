"""The verdict on a candidate: whether it is complete and a judgment, how far it carries, where it belongs."""

import re
from collections import defaultdict

import msgspec

from vagus.bus.topics.lessons import (
    DecisionShape,
    DepositionTarget,
    Dimension,
    Evaluation,
    Integrity,
    Reusability,
    Reuse,
)
from vagus.plugins.lessons.experience_collector.placeholders import unfilled_fields
from vagus.plugins.lessons.experience_collector.proposal import Proposal
from vagus.plugins.lessons.experience_collector.shape import ERRAND, STEP_LOG, Finding, quote, weigh

REQUIRED = ("decision", "alternatives", "signal")
#: The sum of the findings at which a candidate is filtered. No one finding but a circular signal weighs this much.
CLEAR_FAILURE = -2.0
#: Under this sum it is staged, but marked for a person's judgment.
CLEAR_PASS = 1.0
#: A dimension passes from here up: the candidate holds at least within this project.
REUSABLE = 0.6
#: A field's opening says what kind of text it is. Reading no further bounds the cost of a huge one.
JUDGED_LENGTH, JUDGED_ALTERNATIVES = 1500, 12

_ONCE = re.compile(
    r"(?i)\b(?:today|tomorrow|for now|temporar\w+|one-off|hotfix|this (?:sprint|release|ticket|time|week)|PR #?\d+)\b"
    r"|(?-i:\b(?!UTF|SHA|ISO|RFC|AES|CVE)[A-Z]{2,8}-\d{2,}\b)|今天|明天|临时|暂时|本次|本迭代"
)
_THIS_PROJECT = re.compile(
    r"(?i)\b(?:(?:this|our) (?:repo\w*|project|codebase|team|company|app)|our|in-house|legacy)\b|本项目"
    r"|本仓库|我们|公司|团队|现有|存量"
)
_THIS_MACHINE = re.compile(
    r"(?i)/(?:home|Users)/\w+|\b[a-z]:\\\w+|~/[\w.]+|\blocalhost:\d+|\b\d{1,3}(?:\.\d{1,3}){3}\b"
    r"|\bmy (?:machine|laptop)|本机|我的电脑"
)
_PATH = re.compile(r"(?<![\w./-])[\w.-]+(?:/[\w.-]+)+\.[A-Za-z]{1,5}\b")
_LITERAL = re.compile(
    r"#[0-9a-fA-F]{3,8}\b|\bv?\d+\.\d+(?:\.\d+)?\b|(?<!\w)['\"“][^'\"”]{1,40}['\"”]|\bline \d+|第 ?\d+ ?行"
)
_RULE = re.compile(
    r"(?i)\b(?:always|never|only|every|any|whenever|instead of|rather than|in place of|not)\b|一律|总是|只"
    r"|不要|而不是|任何|所有|不"
)
_CHECKABLE = re.compile(
    r"(?i)\b(?:always|never|must|forbid\w*|ban|lint\w*|pre-commit|assert)\b|一律|禁止|必须|不得|不允许"
)
_PROCEDURE = re.compile(r"(?im)(?:^|\s)\d[.)、](?!\d)|\b(?:then|finally)\b|然后|接着|最后")
_SERVICE = re.compile(
    r"(?i)\bservices?/[\w-]+|\b(?!(?:a|the|each|every|any|one)\b)[a-z]+[ -]service\b|\w{2}服务(?![器端])"
)
_BENEFITS = {
    "experience": "The next agent in this situation starts from the answer, and skips the options that failed.",
    "rules": "A check would stop the mistake without anyone having to remember it.",
    "skills": "The steps could be followed again without being worked out.",
    "services": "Whoever works on this service next would know it.",
    "session": "It helps to finish the present work, and little after that.",
}


def evaluate(proposal: Proposal) -> Evaluation:
    """Judges by heuristics. Only a missing part or a clear lack of judgment filters; reuse never does."""
    proposal = _opening(proposal)
    unfilled = unfilled_fields(proposal)
    complete = not any(name in unfilled for name in REQUIRED)
    gaps = "; ".join(f"{name} {why}" for name, why in unfilled.items())
    integrity = Integrity(complete, tuple(unfilled), gaps or "every field is filled in")

    findings = weigh(proposal) if complete else []
    balance = sum(finding.weight for finding in findings)
    against = [finding for finding in findings if finding.weight < 0]
    is_judgment = complete and (balance > CLEAR_FAILURE or len(against) < min(2, len(findings)))
    filter_reason: str | None
    said = "; ".join(finding.says for finding in (findings if is_judgment else against))
    if not complete:
        said, filter_reason = "a judgment needs a decision, an alternative and a signal", f"Incomplete: {gaps}."
    else:
        filter_reason = None if is_judgment else f"Reads as {_likeliest_kind(against)}: {said}."

    reusability = _reusability(proposal, findings, complete)
    return Evaluation(
        structural_integrity=integrity,
        decision_shape_quality=DecisionShape(is_judgment, said or "nothing in the text speaks for or against it"),
        reusability=reusability,
        deposition_target=_target(proposal, reusability.overall),
        requires_human_judgment=is_judgment and (balance < CLEAR_PASS or reusability.overall == "low"),
        filter_reason=filter_reason,
    )


def overall_reuse(temporal: float, spatial: float, abstraction: float) -> Reuse:
    mean = round((temporal + spatial + abstraction) / 3, 6)
    if mean >= 0.8 and min(temporal, spatial, abstraction) >= 0.7:
        return "high"
    return "low" if mean < 0.6 and temporal < 0.6 else "medium"


def _opening(proposal: Proposal) -> Proposal:
    texts = ("decision", "signal", "trigger", "solution", "verify")
    return msgspec.structs.replace(
        proposal,
        alternatives=tuple(text[:JUDGED_LENGTH] for text in proposal.alternatives[:JUDGED_ALTERNATIVES]),
        **{name: getattr(proposal, name)[:JUDGED_LENGTH] for name in texts},
    )


def _likeliest_kind(against: list[Finding]) -> str:
    weights: dict[str, float] = defaultdict(float)
    for finding in against:
        weights[finding.kind] += finding.weight
    return min(weights, key=weights.__getitem__)


def _dimension(score: float, reason: str) -> Dimension:
    return Dimension(score >= REUSABLE, score, reason)


def _reusability(proposal: Proposal, findings: list[Finding], complete: bool) -> Reusability:
    if not complete:
        unknown = _dimension(0.0, "a required field is missing, so there is nothing to reuse")
        return Reusability(unknown, unknown, unknown, "low", 0.9)
    chores = [finding for finding in findings if finding.kind in (STEP_LOG, ERRAND) and finding.weight <= -1.5]
    temporal, spatial, abstraction = _temporal(proposal, chores), _spatial(proposal), _abstraction(proposal, chores)
    agreement = abs(sum(finding.weight for finding in findings))
    return Reusability(
        temporal,
        spatial,
        abstraction,
        overall_reuse(temporal.score, spatial.score, abstraction.score),
        confidence=round(min(0.9, 0.5 + agreement / 10), 2),
    )


def _temporal(proposal: Proposal, chores: list[Finding]) -> Dimension:
    if once := _ONCE.search(f"{proposal.trigger} {proposal.decision}"):
        return _dimension(0.4, f"it is tied to one occasion ({quote(once[0])})")
    if len(chores) > 1:
        return _dimension(0.3, f"it happened once: {chores[0].says}")
    if local := _THIS_PROJECT.search(" ".join((proposal.trigger, proposal.decision, *proposal.alternatives))):
        return _dimension(0.7, f"it holds within this project ({quote(local[0])})")
    if not proposal.trigger:
        return _dimension(0.65, "it has no trigger to say when it applies again")
    return _dimension(0.85, f"its trigger ({quote(proposal.trigger)}) names no date, ticket or project")


def _spatial(proposal: Proposal) -> Dimension:
    advice = f"{proposal.trigger} {proposal.decision} {proposal.solution}"
    if machine := _THIS_MACHINE.search(advice):
        return _dimension(0.3, f"it leans on one machine ({quote(machine[0])})")
    if path := _PATH.search(advice):
        return _dimension(0.6, f"it leans on a local path ({quote(path[0])})")
    if local := _THIS_PROJECT.search(advice):
        return _dimension(0.7, f"it leans on this project's set-up ({quote(local[0])})")
    return _dimension(0.85, "its trigger, decision and solution name no path, host or local setting")


def _abstraction(proposal: Proposal, chores: list[Finding]) -> Dimension:
    if len(chores) > 1:
        return _dimension(0.3, f"it covers one case: {chores[-1].says}")
    if literal := _LITERAL.search(proposal.decision):
        return _dimension(0.5, f"the decision is about one value ({quote(literal[0])})")
    if rule := _RULE.search(proposal.decision):
        return _dimension(0.9, f"the decision is worded as a rule ({quote(rule[0])})")
    return _dimension(0.75, f"the decision ({quote(proposal.decision)}) names a method, but not where it ends")


def _target(proposal: Proposal, reuse: Reuse) -> DepositionTarget:
    if reuse == "low":
        return DepositionTarget(("session",), ("experience",), "its reuse is low", _BENEFITS["session"])
    reasons = {}
    if rule := _CHECKABLE.search(proposal.decision):
        reasons["rules"] = f"a machine could check it ({quote(rule[0])})"
    if (steps := len(_PROCEDURE.findall(proposal.solution))) > 2:
        reasons["skills"] = f"its solution is a procedure of {steps} steps"
    if service := _SERVICE.search(" ".join((proposal.trigger, proposal.decision, *proposal.pointers[:5]))):
        reasons["services"] = f"it concerns one service ({quote(service[0])})"
    reasons["experience"] = f"it weighs {len(proposal.alternatives) + 1} options, and its reuse is {reuse}"
    others = ("session",) if reuse == "medium" else ()
    return DepositionTarget(tuple(reasons), others, "; ".join(reasons.values()), _BENEFITS[next(iter(reasons))])

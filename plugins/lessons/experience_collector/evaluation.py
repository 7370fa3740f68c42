"""The verdict on a candidate: whether it is complete and a judgment, how far it carries, where it belongs."""

import re
from collections import defaultdict
from functools import lru_cache

import msgspec

from vagus import Value
from vagus.bus.topics.lessons import (
    DecisionShape,
    DepositionTarget,
    Dimension,
    Evaluation,
    Integrity,
    Reusability,
    Reuse,
)
from vagus.bus.topics.sentences import Sentence, as_clauses, coded, say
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
#: An open dashboard lists every candidate every few seconds.
KEPT_EVALUATIONS = 4096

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
_OTHER_TARGETS = {"high": (), "medium": ("session",), "low": ("experience",)}


class Judged(Value):
    """An evaluation, which is stored in English, and the sentences that its reasons are made from."""

    evaluation: Evaluation
    coded: tuple[Sentence, ...]


class _Score(Value):
    score: float
    reason: Sentence


def evaluate(proposal: Proposal) -> Evaluation:
    """Judges by heuristics. Only a missing part or a clear lack of judgment filters; reuse never does."""
    return _judge(_opening(proposal)).evaluation


def explain(proposal: Proposal, stored: Evaluation | None, *, is_filtered: bool) -> Judged:
    """The evaluation to show, with its codes. No file holds those, so they come from judging the candidate again."""
    fresh = _judge(_opening(proposal))
    if stored is None:
        return fresh
    is_ours = stored.deposition_target.expected_benefit in _BENEFITS.values()
    is_outdated = _reasons(stored) != _reasons(fresh.evaluation)  # the text was edited, or the heuristics changed
    loses_its_reason = is_filtered and fresh.evaluation.filter_reason is None
    return fresh if is_ours and is_outdated and not loses_its_reason else Judged(stored, fresh.coded)


def overall_reuse(temporal: float, spatial: float, abstraction: float) -> Reuse:
    mean = round((temporal + spatial + abstraction) / 3, 6)
    if mean >= 0.8 and min(temporal, spatial, abstraction) >= 0.7:
        return "high"
    return "low" if mean < 0.6 and temporal < 0.6 else "medium"


@lru_cache(KEPT_EVALUATIONS)
def _judge(proposal: Proposal) -> Judged:
    unfilled = unfilled_fields(proposal)
    complete = not any(name in unfilled for name in REQUIRED)
    gaps = as_clauses(unfilled.values()) if unfilled else say("lessons.complete", "every field is filled in")

    findings = weigh(proposal) if complete else []
    balance = sum(finding.weight for finding in findings)
    against = [finding for finding in findings if finding.weight < 0]
    is_judgment = complete and (balance > CLEAR_FAILURE or len(against) < min(2, len(findings)))
    filter_reason = None
    if not complete:
        shape = say("lessons.three_parts", "a judgment needs a decision, an alternative and a signal")
        filter_reason = say("lessons.incomplete", "Incomplete: {0}.", gaps)
    elif not is_judgment:
        shape = as_clauses(finding.says for finding in against)
        filter_reason = say("lessons.reads_as", "Reads as {0}: {1}.", _likeliest_kind(against), shape)
    elif findings:
        shape = as_clauses(finding.says for finding in findings)
    else:
        shape = say("lessons.no_evidence", "nothing in the text speaks for or against it")

    scores = _scores(proposal, findings, complete)
    temporal, spatial, abstraction = (Dimension(one.score >= REUSABLE, one.score, one.reason.text) for one in scores)
    reuse = overall_reuse(temporal.score, spatial.score, abstraction.score)
    confidence = round(min(0.9, 0.5 + abs(balance) / 10), 2) if complete else 0.9
    targets = _targets(proposal, reuse)
    why_there = as_clauses(targets.values())
    evaluation = Evaluation(
        structural_integrity=Integrity(complete, tuple(unfilled), gaps.text),
        decision_shape_quality=DecisionShape(is_judgment, shape.text),
        reusability=Reusability(temporal, spatial, abstraction, reuse, confidence),
        deposition_target=DepositionTarget(
            tuple(targets), _OTHER_TARGETS[reuse], why_there.text, _BENEFITS[next(iter(targets))]
        ),
        requires_human_judgment=is_judgment and (balance < CLEAR_PASS or reuse == "low"),
        filter_reason=filter_reason.text if filter_reason else None,
    )
    return Judged(evaluation, coded(filter_reason, gaps, shape, *(one.reason for one in scores), why_there))


def _reasons(evaluation: Evaluation) -> list[str | None]:
    reuse = evaluation.reusability
    checks = (evaluation.structural_integrity, evaluation.decision_shape_quality, evaluation.deposition_target)
    dimensions = (reuse.temporal_dimension, reuse.spatial_dimension, reuse.abstraction_level)
    return [evaluation.filter_reason, *(one.reason for one in checks), *(one.reason for one in dimensions)]


def _opening(proposal: Proposal) -> Proposal:
    texts = ("decision", "signal", "trigger", "solution", "verify")
    return msgspec.structs.replace(
        proposal,
        alternatives=tuple(text[:JUDGED_LENGTH] for text in proposal.alternatives[:JUDGED_ALTERNATIVES]),
        **{name: getattr(proposal, name)[:JUDGED_LENGTH] for name in texts},
    )


def _likeliest_kind(against: list[Finding]) -> Sentence:
    weights: dict[Sentence, float] = defaultdict(float)
    for finding in against:
        if finding.kind:
            weights[finding.kind] += finding.weight
    return min(weights, key=weights.__getitem__)


def _scores(proposal: Proposal, findings: list[Finding], complete: bool) -> list[_Score]:
    """Temporal, spatial and abstraction."""
    if not complete:
        reason = say("lessons.nothing_to_reuse", "a required field is missing, so there is nothing to reuse")
        return 3 * [_Score(0.0, reason)]
    chores = [finding for finding in findings if finding.kind in (STEP_LOG, ERRAND) and finding.weight <= -1.5]
    return [_temporal(proposal, chores), _spatial(proposal), _abstraction(proposal, chores)]


def _temporal(proposal: Proposal, chores: list[Finding]) -> _Score:
    if once := _ONCE.search(f"{proposal.trigger} {proposal.decision}"):
        return _Score(0.4, say("lessons.one_occasion", "it is tied to one occasion ({0})", quote(once[0])))
    if len(chores) > 1:
        return _Score(0.3, say("lessons.happened_once", "it happened once: {0}", chores[0].says))
    if local := _THIS_PROJECT.search(" ".join((proposal.trigger, proposal.decision, *proposal.alternatives))):
        return _Score(0.7, say("lessons.this_project", "it holds within this project ({0})", quote(local[0])))
    if not proposal.trigger:
        return _Score(0.65, say("lessons.no_trigger", "it has no trigger to say when it applies again"))
    reason = say("lessons.lasting", "its trigger ({0}) names no date, ticket or project", quote(proposal.trigger))
    return _Score(0.85, reason)


def _spatial(proposal: Proposal) -> _Score:
    advice = f"{proposal.trigger} {proposal.decision} {proposal.solution}"
    if machine := _THIS_MACHINE.search(advice):
        return _Score(0.3, say("lessons.one_machine", "it leans on one machine ({0})", quote(machine[0])))
    if path := _PATH.search(advice):
        return _Score(0.6, say("lessons.local_path", "it leans on a local path ({0})", quote(path[0])))
    if local := _THIS_PROJECT.search(advice):
        return _Score(0.7, say("lessons.set_up", "it leans on this project's set-up ({0})", quote(local[0])))
    reason = say("lessons.portable", "its trigger, decision and solution name no path, host or local setting")
    return _Score(0.85, reason)


def _abstraction(proposal: Proposal, chores: list[Finding]) -> _Score:
    if len(chores) > 1:
        return _Score(0.3, say("lessons.one_case", "it covers one case: {0}", chores[-1].says))
    if literal := _LITERAL.search(proposal.decision):
        return _Score(0.5, say("lessons.one_value", "the decision is about one value ({0})", quote(literal[0])))
    if rule := _RULE.search(proposal.decision):
        return _Score(0.9, say("lessons.rule", "the decision is worded as a rule ({0})", quote(rule[0])))
    reason = say("lessons.method", "the decision ({0}) names a method, but not where it ends", quote(proposal.decision))
    return _Score(0.75, reason)


def _targets(proposal: Proposal, reuse: Reuse) -> dict[str, Sentence]:
    """Those that are recommended, best first, and why."""
    if reuse == "low":
        return {"session": say("lessons.low_reuse", "its reuse is low")}
    reasons = {}
    if rule := _CHECKABLE.search(proposal.decision):
        reasons["rules"] = say("lessons.checkable", "a machine could check it ({0})", quote(rule[0]))
    if (steps := len(_PROCEDURE.findall(proposal.solution))) > 2:
        reasons["skills"] = say("lessons.procedure", "its solution is a procedure of {0} steps", steps)
    if service := _SERVICE.search(" ".join((proposal.trigger, proposal.decision, *proposal.pointers[:5]))):
        reasons["services"] = say("lessons.service", "it concerns one service ({0})", quote(service[0]))
    options = len(proposal.alternatives) + 1
    level = say("lessons.high", "high") if reuse == "high" else say("lessons.medium", "medium")
    reasons["experience"] = say("lessons.options", "it weighs {0} options, and its reuse is {1}", options, level)
    return reasons

"""Whether two proposals say the same, nearly the same, or the opposite.

Losing a lesson is worse than showing one twice, so only a plain rewording is a repeat. A decision with one word
swapped for another may be a different decision, and is at most offered as a merge.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from vagus.plugins.lessons.experience_collector.proposal import Proposal, wording
from vagus.plugins.lessons.experience_collector.terms import content_terms, ideas
from vagus.plugins.toolkit.search.ranking import stem

Relation = Literal["same", "repeats", "contradicts"]

#: Shares of words in common: for a rewording, for a near-repeat, and for being about the same thing at all.
SAME, NEAR, ON_TOPIC = 0.7, 0.55, 0.4
#: Only so many of the proposals that share a rare word are looked at.
MOST_COMPARED = 200

_NEGATION = re.compile(
    r"(?i)\b(?:not|no|never|cannot|avoid\w*|stop|disabl\w+|disallow\w*|forbid|skip|off|without|remove|drop|exclude)\b|n['’]t\b"
    r"|不要|不再|不应该?|不用|不得|不能|禁止|禁用|关闭|避免|停止|去掉|移除|取消|无需|[勿别]|不(?![同断过仅])"
)
_RIVAL = re.compile(
    r"(?i)\b(?:instead of|rather than|in place of|over(?! (?:the|a|an|to)\b))\b|,\s*(?:and |but )?(?:not"
    r"|never)\b|而不是|而非|[，,]\s*不[用要]"
)
_FIGURE = re.compile(r"\d+")
_EMPTY_VERBS = "use prefer choose adopt always should must need keep make go enable allow include all every"
_EMPTY = set(map(stem, _EMPTY_VERBS.split()))
_EMPTY |= {"使用", "采用", "改用", "总是", "始终", "必须", "启用", "开启"}
_PAIRS = """
before/after first/last sync/async synchronous/asynchronous synchronously/asynchronously eager/lazy eagerly/lazily
increase/decrease raise/lower more/fewer more/less client/server inside/outside true/false min/max shared/separate
merge/split allow/deny accept/reject on/off
之前/之后 同步/异步 增加/减少 提高/降低 前端/后端 客户端/服务端 合并/拆分
"""
_OPPOSITES = [tuple(pair.split("/")) for pair in _PAIRS.split()]


class _Stance(NamedTuple):
    """What a sentence chooses, what it turns down, and whether it is put as a denial."""

    chosen: frozenset[str]
    rival: frozenset[str]
    denies: bool
    words: frozenset[str]

    @property
    def terms(self) -> frozenset[str]:
        return self.chosen | self.rival


@lru_cache(maxsize=4096)
def _stance(text: str) -> _Stance:
    text = text[:1000]
    chosen, *rest = _RIVAL.split(text, maxsplit=1)
    words = re.findall(r"[a-z]+", text.lower())
    words += [word for pair in _OPPOSITES for word in pair if not word.isascii() and word in text]
    denies = len(_NEGATION.findall(chosen)) % 2 == 1
    return _Stance(_terms(chosen), _terms("".join(rest)), denies, frozenset(words))


def _terms(text: str) -> frozenset[str]:
    return frozenset(content_terms(_NEGATION.sub(" ", text))).union(_FIGURE.findall(text)) - _EMPTY


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / len(first | second) if first or second else 0.0


def _opposed(first: _Stance, second: _Stance) -> bool:
    chooses_its_rival = (first.chosen - first.rival) & (second.rival - second.chosen)
    if chooses_its_rival and (first.rival & second.chosen or not first.rival):
        return True
    only_first, only_second = first.words - second.words, second.words - first.words
    swapped = any({a, b} & only_first and {a, b} & only_second for a, b in _OPPOSITES)
    return _overlap(first.terms, second.terms) >= ON_TOPIC and (first.denies != second.denies or swapped)


def _takes_up(new: Proposal, old: Proposal) -> bool:
    """Whether the new decision is an option that the old one turned down."""
    old_choice = _stance(old.decision).chosen
    new_choice = _stance(new.decision).chosen - old_choice
    for alternative in old.alternatives:
        option = _stance(re.split(r"[(（:：;；，]|, | because ", alternative)[0]).terms - old_choice
        shared = len(option & new_choice)
        if shared > min(len(option), len(new_choice)) / 2 and shared >= len(option) / 3:
            return True
    return False


def relate(new: Proposal, old: Proposal) -> Relation | None:
    ours, theirs = _stance(new.decision), _stance(old.decision)
    shared = _overlap(ours.terms, theirs.terms)
    triggers = _overlap(_stance(new.trigger).terms, _stance(old.trigger).terms)
    same_trigger = triggers >= NEAR or (bool(new.trigger) and wording(new.trigger) == wording(old.trigger))
    if wording(new.decision) == wording(old.decision):
        # A decision may only name the question, and leave its answer to the solution.
        return "contradicts" if same_trigger and _opposed(_stance(new.solution), _stance(old.solution)) else "same"
    is_opposed = _opposed(ours, theirs) or _opposed(theirs, ours) or _takes_up(new, old) or _takes_up(old, new)
    if is_opposed:
        return "contradicts" if same_trigger or shared >= SAME else None
    gained, lost = ours.terms - theirs.terms, theirs.terms - ours.terms
    same_figures = _FIGURE.findall(new.decision) == _FIGURE.findall(old.decision)
    if shared >= SAME and same_figures and ours.denies == theirs.denies and _only_reworded(gained, lost, new, old):
        return "same"
    return "repeats" if shared >= NEAR or (same_trigger and shared >= ON_TOPIC / 2) else None


def _only_reworded(gained: frozenset[str], lost: frozenset[str], new: Proposal, old: Proposal) -> bool:
    if not (gained and lost):
        return True
    if not "".join(gained | lost).isascii():  # one more character in Chinese changes the pairs on both sides of it
        return set("".join(lost)) <= set(new.decision) or set("".join(gained)) <= set(old.decision)
    return bool(ideas(" ".join(gained)).keys() & ideas(" ".join(lost)).keys())


class ProposalIndex:
    """Proposals by key, indexed so that a new one is compared with few of them."""

    def __init__(self) -> None:
        self._proposals: dict[str, Proposal] = {}
        self._by_term: dict[str, list[str]] = defaultdict(list)

    def add(self, key: str, proposal: Proposal) -> None:
        if self._proposals.get(key) != proposal:
            self._proposals[key] = proposal
            for term in _index_terms(proposal):
                self._by_term[term].append(key)

    def discard(self, key: str) -> None:
        self._proposals.pop(key, None)

    def relatives(self, proposal: Proposal) -> Iterator[tuple[str, Relation]]:
        near: dict[str, None] = {}
        holders = [self._by_term[term] for term in sorted(_index_terms(proposal)) if term in self._by_term]
        for keys in sorted(holders, key=len):
            near.update(dict.fromkeys(keys[: MOST_COMPARED - len(near)]))
        for key in near:
            if key in self._proposals and (relation := relate(proposal, self._proposals[key])):
                yield key, relation


def _index_terms(proposal: Proposal) -> set[str]:
    whole = {f"={wording(text)}" for text in (proposal.decision, proposal.trigger) if text}
    return whole | _stance(proposal.decision).terms | _stance(proposal.trigger).terms

"""Names the plugins that should have answered a query with many answerers, and did not."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import trio

from vagus import Actor, Query, Value
from vagus.bus.topics.kernel import GetStatus, ListDeadLetters, PluginStatus
from vagus.bus.topics.sentences import Sentence, as_list, say

Reply = TypeVar("Reply")

#: These were never meant to answer.
_OFF = ("disabled", "idle")


class Silent(Value):
    #: Empty if it is one of several.
    plugin: str
    #: A clause, such as ``the plugin lint failed or did not answer in time``.
    reason: Sentence


@dataclass(frozen=True)
class Answers(Generic[Reply]):
    replies: list[Reply]
    #: For each reply, its plugin, or else all that it may be from.
    authors: list[list[str]]
    silent: list[Silent]


def one_of(plugins: Sequence[str]) -> Sentence:
    """``the plugin lint``, ``one of the plugins lint and types``."""
    if not plugins:
        return say("answerer.any", "a plugin")
    *others, last = plugins
    return (
        say("answerer.one_of", "one of the plugins {0} and {1}", as_list(others), last)
        if others
        else say("answerer.named", "the plugin {0}", last)
    )


def no_answer_from(plugins: Sequence[str]) -> Sentence:
    return say("answerer.silent", "{0} failed or did not answer in time", one_of(plugins))


async def silent_plugins(asker: Actor, query: Query[Any], answered: Collection[str]) -> list[Silent]:
    """Those that declare the query and are not among `answered`. The manifest must ask `kernel.status`."""
    return [_silent(one) for one in await _answerers(asker, query) if one.name not in answered]


class RollCall:
    """Asks all answerers and works out who is missing, also where replies do not say whose they are.

    The manifest must ask `kernel.status` and `kernel.dead_letters`.
    """

    def __init__(self, asker: Actor) -> None:
        self._asker = asker
        #: By topic. A manifest names a topic once, however many of the plugin's actors answer it.
        self._most_replies: Counter[str] = Counter()

    async def replies(self, query: Query[Reply], timeout: float) -> list[Reply]:
        """As `ask_all`. It also learns how many replies to expect."""
        replies = await self._asker.ask_all(query, timeout=timeout)
        self._most_replies[query.topic] = max(self._most_replies[query.topic], len(replies))
        return replies

    async def ask(self, query: Query[Reply], timeout: float) -> Answers[Reply]:
        before = {one.name: one for one in await _answerers(self._asker, query)}
        began, deadline = self._asker.now(), trio.current_time() + timeout
        replies = await self.replies(query, timeout)
        timed_out = trio.current_time() >= deadline
        plugins = await _answerers(self._asker, query)

        # The replies of each plugin that must be missing, because it raised or finished too few answers of any kind.
        raised = await self._raised(query, began)
        lost: Counter[str] = Counter()
        late: set[str] = set()
        for one in plugins:
            earlier = before.get(one.name, PluginStatus(one.name, "idle"))
            if one.failed > earlier.failed:
                lost[one.name] += min(raised[one.name], one.failed - earlier.failed)
            if (unfinished := one.answers.count(query.topic) - (one.answered - earlier.answered)) > 0:
                lost[one.name] += unfinished
                late.add(one.name)
        silent = [_silent(one) for one in plugins if lost[one.name] or one.state != "running"]

        expected = [one.name for one in plugins for _ in range(one.answers.count(query.topic) - lost[one.name])]
        unnamed = _without(expected, [getattr(reply, "plugin", "") for reply in replies])
        if len(replies) < len(expected):
            silent.append(_one_is_silent(unnamed))
        elif (timed_out and not late) or self._is_short(query, plugins, len(replies) + lost.total()):
            silent.append(_one_is_silent([one.name for one in plugins if one.state == "running"]))
        elif len(replies) == len(expected):  # and they come in the order of the plugins
            return Answers(replies, [[name] for name in expected], silent)
        return Answers(replies, [list(dict.fromkeys(unnamed or expected))] * len(replies), silent)

    def _is_short(self, query: Query[Any], plugins: list[PluginStatus], accounted_for: int) -> bool:
        """More actors have answered before. That says nothing once a plugin is down, with however many it had."""
        return accounted_for < self._most_replies[query.topic] and all(one.state == "running" for one in plugins)

    async def _raised(self, query: Query[Any], since: float) -> Counter[str]:
        letters = (await self._asker.ask(ListDeadLetters())).dead_letters
        return Counter(one.plugin for one in letters if one.topic == query.topic and one.time >= since)


async def _answerers(asker: Actor, query: Query[Any]) -> list[PluginStatus]:
    plugins = (await asker.ask(GetStatus())).plugins
    return [one for one in plugins if query.topic in one.answers and one.state not in _OFF]


def _silent(plugin: PluginStatus) -> Silent:
    named = one_of([plugin.name])
    by_state = {
        "running": no_answer_from([plugin.name]),
        "failed": say("answerer.not_loaded", "{0} failed to load", named),
        "stopped": say("answerer.stopped", "{0} has stopped", named),
    }
    return Silent(plugin.name, by_state.get(plugin.state) or say("answerer.state", "{0} is {1}", named, plugin.state))


def _one_is_silent(candidates: list[str]) -> Silent:
    names = list(dict.fromkeys(candidates))
    return Silent(names[0] if len(names) == 1 else "", no_answer_from(names))


def _without(names: list[str], taken: list[str]) -> list[str]:
    return list((Counter(names) - Counter(taken)).elements())

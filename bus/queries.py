"""Asking: who answers each query, and a task for each answer."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, cast

import msgspec
import trio

from vagus.bus.consumer import is_fault
from vagus.bus.errors import AnswerFailed, NoAnswerer, PluginError, QueryTimeout, VagusError
from vagus.bus.mailbox import Mailbox
from vagus.bus.messages import Query, Reply, has_many_answerers, reply_type, topic_of
from vagus.bus.topics.sentences import Wording, say
from vagus.bus.waits import CURRENT, Barrier, Waiter, waiting_for

#: An answer may be half-way through a change when its asker leaves, so it gets this long to finish.
ABANDONED_SECONDS = 30.0


@dataclass(frozen=True)
class Answerer:
    name: str
    answer: Callable[[Any], object]
    on_failure: Callable[[Query[Any], BaseException], object]
    #: Events queued here before a query are handled before it.
    mailbox: Mailbox | None = None


class _Pending(Waiter):
    def __init__(self) -> None:
        super().__init__()
        self.scope = trio.CancelScope()
        self.done = trio.Event()
        self.reply: object = None
        self.error: VagusError | None = None


class Switchboard:
    """Connects each query to its answerers."""

    def __init__(self, nursery: trio.Nursery, find_answerers: Callable[[type[Query[Any]]], Wording]) -> None:
        """`find_answerers` may connect answerers for the query. It returns why there may be none."""
        self._nursery = nursery
        self._find_answerers = find_answerers
        self._answerers: dict[str, list[Answerer]] = {}
        self._pending: set[_Pending] = set()
        self._closed = False
        #: While there is one, answerers are still to be connected, and a query that may be theirs waits for it.
        self.incomplete_until: trio.Event | None = None

    def connect(self, query: type[Query[Any]], answerer: Answerer) -> None:
        connected = self._answerers.setdefault(query.topic, [])
        if connected and not has_many_answerers(query):
            raise PluginError(
                f"{connected[0].name} and {answerer.name} both answer {query.topic}, and a query has one "
                "answerer. Rename the topic in one of them, or switch one off."
            )
        connected.append(answerer)

    def answers(self, topic: str) -> bool:
        return bool(self._answerers.get(topic))

    def disconnect(self, mailbox: Mailbox) -> None:
        """Forget the answerers of the actor that has this mailbox."""
        for connected in self._answerers.values():
            connected[:] = [answerer for answerer in connected if answerer.mailbox is not mailbox]

    async def ask(self, query: Query[Reply], timeout: float | None = None) -> Reply:
        await trio.lowlevel.checkpoint_if_cancelled()
        topic = _topic_asked(query)
        if has_many_answerers(type(query)):
            raise PluginError(f"{topic} has any number of answerers. Ask it with `ask_all`.")
        if self.incomplete_until is not None and not self.answers(topic):
            await self.incomplete_until.wait()
        if self._closed:
            raise NoAnswerer(say("kernel.stopped", "Nothing answers {0}: the kernel has stopped.", topic))
        if not self.answers(topic):
            reason = self._find_answerers(type(query))
            if not self.answers(topic):
                raise NoAnswerer(say("kernel.no_answerer", "Nothing answers {0}: {1}", topic, reason))
        [answerer] = self._answerers[topic]
        limit = query.time_limit if timeout is None else timeout
        [pending] = await self._gather(query, [answerer], limit)
        if not pending.done.is_set():
            raise QueryTimeout(
                say("kernel.late", "{0} did not answer {1} within {2} s.", answerer.name, topic, f"{limit:g}")
            )
        if pending.error is not None:
            raise pending.error
        return cast(Reply, pending.reply)

    async def ask_all(self, query: Query[Reply], timeout: float | None = None) -> list[Reply]:
        await trio.lowlevel.checkpoint()
        topic = _topic_asked(query)
        if self.incomplete_until is not None:
            await self.incomplete_until.wait()
        if self._closed:
            return []
        self._find_answerers(type(query))
        limit = query.time_limit if timeout is None else timeout
        asked = await self._gather(query, self._answerers.get(topic, []), limit)
        return [cast(Reply, pending.reply) for pending in asked if pending.done.is_set() and pending.error is None]

    async def _gather(self, query: Query[Any], answerers: list[Answerer], limit: float) -> list[_Pending]:
        """Put the query to each answerer at once, and wait until all are done or the time is up."""
        asked = []
        for answerer in answerers:
            pending = _Pending()
            asked.append(pending)
            self._pending.add(pending)
            barrier = answerer.mailbox.barrier() if answerer.mailbox else None
            self._nursery.start_soon(self._answer, answerer, query, barrier, pending, name=query.topic)
        # These have not begun, so waiting for them closes no cycle yet.
        waits_for = asker.waits_for if (asker := CURRENT.get()) else []
        waits_for += asked
        try:
            with trio.move_on_after(max(limit, 0)):
                for pending in asked:
                    if not pending.done.is_set():  # each wait takes a turn of the loop
                        await pending.done.wait()
        finally:
            for pending in asked:
                waits_for.remove(pending)
                if not pending.done.is_set():
                    pending.scope.deadline = trio.current_time() + ABANDONED_SECONDS
        return asked

    async def _answer(self, answerer: Answerer, query: Query[Any], barrier: Barrier | None, pending: _Pending) -> None:
        CURRENT.set(pending)
        pending.error = AnswerFailed(
            say("kernel.answer_cut", "{0} stopped while answering {1}.", answerer.name, query.topic)
        )
        try:
            with pending.scope:
                if barrier is not None:
                    with waiting_for(barrier):
                        await barrier.passed.wait()
                reply = answerer.answer(query)
                reply = await reply if isawaitable(reply) else reply
                # One reply of the wrong type would otherwise break the asker, and cost it all the others.
                pending.reply = (
                    msgspec.convert(reply, reply_type(type(query))) if has_many_answerers(type(query)) else reply
                )
                pending.error = None
        except BaseException as error:
            if not is_fault(error):
                raise
            pending.error = _explain(answerer, query, sole_cause(error))
        finally:
            self._pending.discard(pending)
            pending.done.set()

    async def wait_for_answers(self) -> None:
        while self._pending:
            await next(iter(self._pending)).done.wait()

    def cancel_answers(self) -> None:
        for pending in self._pending:
            pending.scope.cancel()

    def close(self) -> None:
        self._closed = True
        self.cancel_answers()


def _topic_asked(query: object) -> str:
    if not isinstance(query, Query):
        raise PluginError(f"Only an instance of a Query class can be asked, not {type(query).__name__}.")
    return topic_of(type(query))


def sole_cause(error: BaseException) -> BaseException:
    """Unwrap the groups that nurseries put around a single exception."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error


def _explain(answerer: Answerer, query: Query[Any], error: BaseException) -> VagusError:
    if isinstance(error, VagusError) and not isinstance(error, PluginError):
        return error
    answerer.on_failure(query, error)
    cause = type(error).__name__ if query.private else f"{type(error).__name__}: {error}"
    return AnswerFailed(
        say(
            "kernel.answer_failed",
            "{0} failed to answer {1} ({2}). `vagus plugins dead-letters` has the traceback.",
            answerer.name,
            query.topic,
            cause,
        )
    )

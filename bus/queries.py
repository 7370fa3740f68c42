"""Asking: one answerer for each query, a task for each answer."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import Any, cast

import trio

from vagus.bus.consumer import is_fault
from vagus.bus.errors import AnswerFailed, NoAnswerer, PluginError, QueryTimeout, VagusError
from vagus.bus.mailbox import HANDLING, Mailbox
from vagus.bus.messages import Query, Reply, topic_of

#: The mailboxes whose handlers wait, directly or through other queries, for this task's answer.
WAITING_HANDLERS: ContextVar[tuple[Mailbox, ...]] = ContextVar("vagus_waiting_handlers", default=())

#: An answer may be half-way through a change when its asker leaves, so it gets this long to finish.
ABANDONED_SECONDS = 30.0


@dataclass(frozen=True)
class Answerer:
    name: str
    answer: Callable[[Any], object]
    on_failure: Callable[[Query[Any], BaseException], object]
    #: Events queued here before a query are handled before it.
    mailbox: Mailbox | None = None


@dataclass(eq=False)
class _Pending:
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    done: trio.Event = field(default_factory=trio.Event)
    reply: object = None
    error: VagusError | None = None


class Switchboard:
    """Connects each query to its answerer."""

    def __init__(self, nursery: trio.Nursery, on_missing: Callable[[str], str]) -> None:
        """`on_missing` may connect an answerer for the topic; if it does not, it returns the reason."""
        self._nursery = nursery
        self._on_missing = on_missing
        self._answerers: dict[str, Answerer] = {}
        self._pending: set[_Pending] = set()
        self._closed = False

    def connect(self, topic: str, answerer: Answerer) -> None:
        if topic in self._answerers:
            raise PluginError(
                f"{self._answerers[topic].name} and {answerer.name} both answer {topic}, and a query has one "
                "answerer. Rename the topic in one of them, or switch one off."
            )
        self._answerers[topic] = answerer

    def answers(self, topic: str) -> bool:
        return topic in self._answerers

    def disconnect(self, topic: str) -> None:
        self._answerers.pop(topic, None)

    async def ask(self, query: Query[Reply], timeout: float | None = None) -> Reply:
        await trio.lowlevel.checkpoint_if_cancelled()
        answerer = self._find(query)
        limit = query.time_limit if timeout is None else timeout
        waiting = WAITING_HANDLERS.get()
        own = HANDLING.get()
        if own is not None:
            # Whoever waits for this handler to finish could be the one that it now waits for.
            own.asking += 1
            own.lift_barriers()
            waiting = (*waiting, own)
        pending = _Pending()
        try:
            barrier = answerer.mailbox.barrier() if answerer.mailbox else None
            self._pending.add(pending)
            self._nursery.start_soon(self._answer, answerer, query, barrier, waiting, pending, name=query.topic)
            with trio.move_on_after(max(limit, 0)):
                await pending.done.wait()
        finally:
            if own is not None:
                own.asking -= 1
            if not pending.done.is_set():
                pending.scope.deadline = trio.current_time() + ABANDONED_SECONDS
        if not pending.done.is_set():
            raise QueryTimeout(f"{answerer.name} did not answer {query.topic} within {limit:g} s.")
        if pending.error is not None:
            raise pending.error
        return cast(Reply, pending.reply)

    def _find(self, query: Query[Any]) -> Answerer:
        if not isinstance(query, Query):
            raise PluginError(f"Only an instance of a Query class can be asked, not {type(query).__name__}.")
        topic = topic_of(type(query))
        if self._closed:
            raise NoAnswerer(f"Nothing answers {topic}: the kernel has stopped.")
        if topic not in self._answerers:
            reason = self._on_missing(topic)
            if topic not in self._answerers:
                raise NoAnswerer(f"Nothing answers {topic}: {reason}")
        return self._answerers[topic]

    async def _answer(
        self,
        answerer: Answerer,
        query: Query[Any],
        barrier: trio.Event | None,
        waiting: tuple[Mailbox, ...],
        pending: _Pending,
    ) -> None:
        HANDLING.set(None)
        WAITING_HANDLERS.set(waiting)
        pending.error = AnswerFailed(f"{answerer.name} stopped while answering {query.topic}.")
        try:
            with pending.scope:
                if barrier is not None:
                    await barrier.wait()
                reply = answerer.answer(query)
                pending.reply = await reply if isawaitable(reply) else reply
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
        f"{answerer.name} failed to answer {query.topic} ({cause}). `vagus plugins dead-letters` has the traceback."
    )

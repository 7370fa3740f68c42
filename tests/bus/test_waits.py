"""A query waits for the events ahead of it, and gives way only in a real cycle."""

import pytest
import trio

from tests.support.messages import Count, Other, Ping, Pong, status_of
from vagus import Actor, Flusher, Job, QueryTimeout, answers, on
from vagus.testing import open_test_kernel


class Asker(Actor):
    """Asks something for each event."""

    seen = 0

    @on(Ping)
    async def take(self, ping):
        await self.ask(Other())
        self.seen += 1

    @answers(Count)
    def report(self, query):
        return self.seen


class Slow(Actor):
    @answers(Other)
    async def answer(self, query):
        await trio.sleep(0.1)
        return 0


@pytest.mark.parametrize("already_asking", [False, True])
async def test_a_publisher_sees_its_own_writes_although_the_handler_asks(mock_clock, already_asking):
    async with open_test_kernel(Asker, Slow) as kernel:
        for _ in range(100):
            kernel.publish(Ping())
        if already_asking:
            await kernel.settle()
        assert await kernel.ask(Count()) == 100


async def test_so_does_a_publisher_that_is_itself_a_handler(mock_clock):
    counts = []

    class Publisher(Actor):
        @on(Pong)
        async def take(self, pong):
            for _ in range(20):
                self.publish(Ping())
            counts.append(await self.ask(Count()))

    async with open_test_kernel(Asker, Slow, Publisher) as kernel:
        kernel.publish(Pong())
        await kernel.advance(5)
    assert counts == [20]


class AsksBackInItsAnswer(Actor):
    @answers(Other)
    async def answer(self, query):
        return await self.ask(Count())


class AsksBackInAHandler(Slow):
    @on(Ping)
    async def take(self, ping):
        await self.ask(Count())


class AsksBackInAJob(Actor):
    async def start(self):
        self.job = Job(self, lambda: self.ask(Count()))

    @on(Ping)
    def take(self, ping):
        self.job.request()

    @answers(Other)
    async def answer(self, query):
        await trio.sleep(0.1)  # the job is by now waiting in the asker's queue
        await self.job.wait()
        return 0


@pytest.mark.parametrize("other", [AsksBackInItsAnswer, AsksBackInAHandler, AsksBackInAJob])
async def test_a_cycle_is_no_deadlock(mock_clock, other):
    async with open_test_kernel(Asker, other) as kernel:
        for _ in range(3):
            kernel.publish(Ping())
        assert await kernel.ask(Count(), timeout=2) == 3
        assert kernel.dead_letters == []


@pytest.mark.parametrize("start_asks_first", [False, True])
async def test_nor_is_a_cycle_through_an_actor_that_is_starting(mock_clock, start_asks_first):
    class Late(Slow):
        async def start(self):
            self.publish(Ping())
            if not start_asks_first:
                await trio.testing.wait_all_tasks_blocked()
            await self.ask(Count(), timeout=1)

    async with open_test_kernel(Asker, Late) as kernel:
        assert status_of(kernel, "late").state == "running"
        assert await kernel.ask(Count(), timeout=1) == 1


async def test_a_wait_that_has_timed_out_is_no_longer_part_of_a_cycle(mock_clock):
    counts = []

    class Impatient(Asker):
        @on(Ping)
        async def take(self, ping):
            if ping.number:
                await self.try_ask(Other(), timeout=1)
            await trio.sleep(1)
            self.seen += 1

    class Lingering(Actor):
        @answers(Other)
        async def answer(self, query):
            await trio.sleep(1.5)
            counts.append(await self.ask(Count()))

    async with open_test_kernel(Impatient, Lingering) as kernel:
        kernel.publish(Ping(1))
        kernel.publish(Ping(0))
        await kernel.advance(5)
    assert counts == [2]


async def test_an_answer_that_sends_does_not_wait_for_room_at_the_handler_that_asked(mock_clock):
    class Narrow(Asker):
        mailbox_size = 1

        @on(Pong)
        def hear(self, pong):
            pass

    class Sender(Actor):
        @answers(Other)
        async def answer(self, query):
            for _ in range(3):
                await self.send(Pong())

    async with open_test_kernel(Narrow, Sender) as kernel:
        kernel.publish(Ping())
        assert await kernel.ask(Count(), timeout=1) == 1
        assert (status_of(kernel, "sender").published, status_of(kernel, "narrow").dropped) == (3, 2)


@pytest.mark.parametrize("policy", ["drop_oldest", "drop_newest"])
async def test_overflow_drops_neither_a_query_nor_a_timer(mock_clock, policy):
    flushes, replies = [], []

    class Swamped(Actor):
        mailbox_size, overflow = 3, policy

        async def start(self):
            self.flusher = Flusher(self, 1, lambda: flushes.append(self.now()))

        @on(Ping)
        async def take(self, ping):
            if ping.number:
                self.flusher.touch()
                await trio.sleep(5)

        @answers(Count)
        def report(self, query):
            return 7

    class Curious(Actor):
        @on(Pong)
        async def take(self, pong):
            replies.append(await self.ask(Count()))

    async with open_test_kernel(Swamped, Curious) as kernel:
        kernel.publish(Ping(1))
        await kernel.advance(2)
        kernel.publish(Pong())
        await kernel.settle()
        for _ in range(20):
            kernel.publish(Ping())
        await kernel.advance(4)
        assert (replies, len(flushes)) == ([7], 1)
        assert status_of(kernel, "swamped").dropped + status_of(kernel, "swamped").handled == 21


async def test_an_answer_whose_asker_has_left_gets_half_a_minute_to_finish(mock_clock):
    steps = []

    class Plodding(Actor):
        @answers(Count)
        async def report(self, query):
            for step in range(10):
                await trio.sleep(10)
                steps.append(step)

    async with open_test_kernel(Plodding) as kernel:
        with pytest.raises(QueryTimeout, match="within 5 s"):
            await kernel.ask(Count(), timeout=5)
        await kernel.advance(100)
    assert steps == [0, 1, 2]

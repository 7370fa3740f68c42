import threading

import pytest
import trio

from tests.support.messages import Count, Other, Ping, Pong, Whisper, status_of
from vagus import Actor, AnswerFailed, NoAnswerer, PluginError, QueryTimeout, Refused, answers, on, open_kernel
from vagus.bus import codec
from vagus.testing import open_test_kernel


class Counter(Actor):
    seen = 0

    @on(Ping)
    async def count(self, ping):
        await trio.lowlevel.checkpoint()
        self.seen += 1

    @answers(Count)
    def report(self, query):
        return self.seen


async def test_a_publisher_sees_its_own_writes(mock_clock):
    async with open_test_kernel(Counter) as kernel:
        for _ in range(500):
            kernel.publish(Ping())
        assert await kernel.ask(Count()) == 500


async def test_a_pattern_passes_over_private_topics(mock_clock):
    async with open_test_kernel() as kernel:
        by_pattern, by_name = [], []
        kernel.subscribe("test.*", by_pattern.append)
        kernel.subscribe("test.whisper", by_name.append)
        kernel.publish(Ping())
        kernel.publish(Whisper("secret"))
        await kernel.settle()
    assert (by_pattern, by_name) == ([Ping()], [Whisper("secret")])


@pytest.mark.parametrize(("overflow", "kept"), [("drop_oldest", [7, 8, 9]), ("drop_newest", [0, 1, 2])])
async def test_overflow_follows_the_policy_and_is_counted(tmp_path, overflow, kept):
    async with open_kernel(tmp_path) as kernel:
        pings = kernel.subscribe(Ping, capacity=3, overflow=overflow)
        for number in range(10):
            kernel.publish(Ping(number))
    assert [ping.number async for ping in pings] == kept
    assert pings.dropped == 7


@pytest.mark.parametrize("size", [2, 300])
async def test_send_waits_for_room_and_loses_nothing(tmp_path, size):
    class Slow(Counter):
        mailbox_size = size

        @on(Ping)
        async def dawdle(self, ping):
            for _ in range(10):
                await trio.lowlevel.checkpoint()

    async with open_kernel(tmp_path, plugins=[Slow]) as kernel:
        for _ in range(1000):
            await kernel.send(Ping())
        assert await kernel.ask(Count()) == 1000


async def test_send_in_a_handler_is_refused(mock_clock):
    class Sender(Actor):
        @on(Ping)
        async def forward(self, ping):
            await self.send(Pong())

    async with open_test_kernel(Sender) as kernel:
        kernel.publish(Ping())
        await kernel.settle()
        assert "Use `publish` in a handler" in kernel.dead_letters[0].error


async def test_events_from_other_threads_arrive_in_each_threads_order(tmp_path):
    got = []
    async with open_kernel(tmp_path) as kernel:
        kernel.subscribe(Ping, got.append, capacity=10**5)

        def flood(sender):
            for number in range(3000):
                kernel.publish(Ping(number, sender))

        threads = [threading.Thread(target=flood, args=(sender,)) for sender in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            await trio.to_thread.run_sync(thread.join)
    for sender in range(4):
        assert [ping.number for ping in got if ping.sender == sender] == list(range(3000))


async def test_the_ways_that_a_query_fails_are_told_apart(mock_clock):
    class Awkward(Actor):
        @answers(Count)
        async def stall(self, query):
            await trio.sleep_forever()

        @answers(Other)
        def crash(self, query):
            raise KeyError("x")

    async with open_test_kernel() as kernel:
        with pytest.raises(NoAnswerer, match=r"test\.count"):
            await kernel.ask(Count())
    async with open_test_kernel(Awkward) as kernel:
        with pytest.raises(QueryTimeout, match="awkward"):
            await kernel.ask(Count(), timeout=3)
        with pytest.raises(AnswerFailed, match="KeyError"):
            await kernel.ask(Other())
        assert status_of(kernel, "awkward").state == "running"


async def test_misuse_says_what_to_do(mock_clock):
    async with open_test_kernel() as kernel:
        with pytest.raises(PluginError, match="instance of an Event"):
            kernel.publish(Ping)
        with pytest.raises(PluginError, match="Subscribe to an Event class"):
            kernel.subscribe(Count)


@pytest.mark.parametrize(("data", "cause"), [({"number": "1"}, r"\$\.number"), ({"numbre": 1}, "Did you mean number")])
def test_json_from_outside_is_validated(data, cause):
    with pytest.raises(Refused, match=cause):
        codec.build(Ping, data)


def test_half_an_emoji_is_ordinary_input():
    assert codec.decode(rb'{"text": "a\ud83d"}', Whisper).text == "a\ufffd"


@pytest.mark.parametrize(("seconds_each", "handled", "left"), [(0.001, 10_000, 0), (10, 0, 9_999)])
async def test_closing_works_off_a_burst_but_waits_for_no_slow_actor(
    autojump_clock, tmp_path, seconds_each, handled, left
):
    counts = {"handled": 0}

    class Slow(Actor):
        @on(Ping)
        async def dawdle(self, ping):
            await trio.sleep(seconds_each)
            counts["handled"] += 1

        async def stop(self):
            counts["left"] = self.take_dropped().total()

    async with open_kernel(tmp_path, plugins=[Slow]) as kernel:
        for _ in range(10_000):
            kernel.publish(Ping())
    assert counts == {"handled": handled, "left": left}

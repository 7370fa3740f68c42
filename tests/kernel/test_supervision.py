import time

import pytest
import trio

from tests.support.messages import Count, Ping, Pong, Whisper, status_of
from vagus import Actor, AnswerFailed, Cooldown, Flusher, Job, NoAnswerer, Sampler, answers, on, open_kernel
from vagus.testing import open_test_kernel


class Fragile(Actor):
    @on(Ping)
    async def take(self, ping):
        if ping.number == 1:
            raise ValueError("one")
        if ping.number == 2:
            await trio.sleep_forever()
        if ping.number == 3:
            raise SystemExit
        self.publish(Pong(ping.number))

    @on(Whisper)
    def overhear(self, whisper):
        raise ValueError(whisper.text)


@pytest.mark.parametrize(("number", "said"), [(1, "ValueError"), (2, "hung on test.ping"), (3, "SystemExit")])
async def test_a_failed_message_is_a_dead_letter_and_the_actor_carries_on(mock_clock, number, said):
    async with open_test_kernel(Fragile) as kernel:
        kernel.publish(Ping(number))
        kernel.publish(Ping(9))
        await kernel.advance(40)
        [letter] = kernel.dead_letters
        assert said in letter.error and "in take" in letter.traceback
        assert kernel.published(Pong) == [Pong(9)]


async def test_private_text_reaches_no_dead_letter_or_log(mock_clock, caplog):
    async with open_test_kernel(Fragile) as kernel:
        kernel.publish(Whisper("my " + "diary"))
        await kernel.settle()
        assert kernel.dead_letters and "my diary" not in f"{kernel.dead_letters}{caplog.text}"


async def test_a_dead_actor_restarts_with_its_mailbox(mock_clock):
    class Mortal(Actor):
        @on(Ping)
        def take(self, ping):
            self.publish(Pong(ping.number))
            if ping.number == 1:
                self.spawn(self.die)

        async def die(self):
            raise RuntimeError

    async with open_test_kernel(Mortal) as kernel:
        kernel.publish(Ping(1))
        await kernel.settle()
        kernel.publish(Ping(2))
        assert status_of(kernel, "mortal").state == "restarting"
        await kernel.advance(1)
        assert kernel.published(Pong) == [Pong(1), Pong(2)]
        assert status_of(kernel, "mortal").restarts == 1


async def test_one_that_keeps_dying_is_parked(mock_clock):
    class Doomed(Actor):
        async def start(self):
            raise RuntimeError("no luck")

        @answers(Count)
        def count(self, query):
            return 0

    async with open_test_kernel(Doomed, Fragile) as kernel:
        await kernel.advance(60)
        assert [plugin.state for plugin in kernel.status().plugins] == ["parked", "running"]
        with pytest.raises(NoAnswerer, match="no luck"):
            await kernel.ask(Count())


async def test_a_handler_that_blocks_the_loop_is_named(tmp_path, caplog):
    class Blocker(Actor):
        @on(Ping)
        def take(self, ping):
            deadline = time.monotonic() + 10
            while "blocks the loop" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.05)

    async with open_kernel(tmp_path, plugins=[Blocker]) as kernel:
        kernel.publish(Ping())
    assert "Plugin blocker blocks the loop" in caplog.text and "to_thread" in caplog.text


def timed(timer, poke):
    moments = []

    class Timed(Actor):
        async def start(self):
            self.timer = timer(self, 10, lambda: moments.append(round(trio.current_time())))

        @on(Ping)
        def take(self, ping):
            getattr(self.timer, poke)()

    return Timed, moments


@pytest.mark.parametrize(
    ("timer", "poke", "expected"),
    [
        (Cooldown, "trigger", [0, 10, 34]),
        (Flusher, "touch", [10, 44]),
        (Sampler, "fire_early", [10, 20, 30, 40, 50, 60]),
    ],
)
async def test_each_timer_keeps_its_rhythm(mock_clock, timer, poke, expected):
    actor, moments = timed(timer, poke)
    async with open_test_kernel(actor) as kernel:
        for pause in (2, 2, 30, 30):
            kernel.publish(Ping())
            await kernel.advance(pause)
    assert moments == expected


async def test_shutdown_drains_and_flushes_even_when_the_host_is_cancelled(tmp_path):
    actor, moments = timed(Flusher, "touch")
    with trio.CancelScope() as scope:
        async with open_kernel(tmp_path, plugins=[actor]) as kernel:
            kernel.publish(Ping())
            scope.cancel()
            await trio.sleep_forever()
    assert len(moments) == 1


async def test_a_hung_handler_does_not_hold_up_shutdown(tmp_path, autojump_clock):
    actor, moments = timed(Flusher, "touch")
    actor_began = trio.current_time()
    async with open_kernel(tmp_path, plugins=[Fragile, actor]) as kernel:
        kernel.publish(Ping(2))
    assert moments and trio.current_time() - actor_began < 10


def test_sampling_takes_about_its_share_and_always_the_same_keys():
    taken = [key for key in range(5000) if Sampler.admits(f"call_{key}", 0.2)]
    assert 850 < len(taken) < 1150
    assert all(Sampler.admits(f"call_{key}", 0.5) for key in taken)


async def test_requests_during_a_job_share_one_more_run_and_its_failure_reaches_the_waiter(mock_clock):
    class Worker(Actor):
        runs = 0

        async def start(self):
            self.job = Job(self, self.work)

        async def work(self):
            self.runs += 1
            await trio.sleep(5)
            if self.runs == 3:
                raise OSError("third")

        @on(Ping)
        def take(self, ping):
            self.job.request()

        @answers(Count)
        async def count(self, query):
            await self.job.wait()
            return self.runs

    async with open_test_kernel(Worker) as kernel:
        for _ in range(4):
            kernel.publish(Ping())
            await kernel.advance(1)
        assert await kernel.ask(Count()) == 2
        kernel.publish(Ping())
        with pytest.raises(AnswerFailed, match="third"):
            await kernel.ask(Count())

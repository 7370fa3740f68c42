import re
import threading
import time

import pytest
import trio

from tests.support.messages import Count, Other, Ping, Pong, Whisper, status_of
from vagus import (
    Actor,
    AnswerFailed,
    Cooldown,
    Flusher,
    Job,
    NoAnswerer,
    PluginError,
    QueryTimeout,
    Refused,
    Sampler,
    answers,
    on,
    open_kernel,
)
from vagus.bus.topics.kernel import ListDeadLetters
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


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("in_a_timer", [False, True])
async def test_a_handler_that_overruns_in_a_thread_does_not_take_the_next_event_with_it(
    tmp_path, mock_clock, in_a_timer, fails
):
    release = threading.Event()

    class Threaded(Actor):
        async def start(self):
            self.cooldown = Cooldown(self, 100, self.overrun)

        async def overrun(self):
            await trio.to_thread.run_sync(release.wait)
            assert not fails

        @on(Pong)
        def begin(self, pong):
            if not in_a_timer:
                return self.overrun()
            self.cooldown.trigger()
            self.publish(Ping())
            return None

        @on(Ping)
        async def take(self, ping):
            await trio.lowlevel.checkpoint()

    async with open_kernel(tmp_path, plugins=[Threaded]) as kernel:
        kernel.publish(Pong())
        if not in_a_timer:
            kernel.publish(Ping())
        for _ in range(32):
            await trio.testing.wait_all_tasks_blocked()
            mock_clock.jump(1)
        release.set()
        await kernel.drain()
        [letter] = (await kernel.ask(ListDeadLetters())).dead_letters
        assert letter.topic == ("Cooldown overrun" if in_a_timer else "test.pong")
        assert ("AssertionError" if fails else "hung on") in letter.error
        assert (status_of(kernel, "threaded").handled, status_of(kernel, "threaded").failed) == (1 + in_a_timer, 1)


async def test_the_time_limit_is_each_handlers_own_and_a_slow_one_is_named_once(mock_clock, caplog):
    class Sleepy(Actor):
        handler_time_limit = 10

        @on(Ping)
        async def take(self, ping):
            await trio.sleep(ping.number - 0.5)
            self.publish(Pong(ping.number))

    async with open_test_kernel(Sleepy) as kernel:
        for seconds in (4, 4, 4, 9, 13):
            kernel.publish(Ping(seconds))
        await kernel.advance(40)
        assert [pong.number for pong in kernel.published(Pong)] == [4, 4, 4, 9]
    assert caplog.text.count("has been handling test.ping for 5 s") == 2


async def test_restarts_back_off_and_old_deaths_are_forgotten(mock_clock):
    starts = []

    class Mortal(Actor):
        async def start(self):
            starts.append(round(trio.current_time(), 1))
            self.spawn(self.die)

        async def die(self):
            await trio.sleep(400 if len(starts) == 4 else 0)
            raise RuntimeError

    async with open_test_kernel(Mortal) as kernel:
        await kernel.advance(1000)
        assert (status_of(kernel, "mortal").state, status_of(kernel, "mortal").failed) == ("parked", 9)
    assert starts == [0, 0.1, 0.6, 2.6, 402.7, 403.2, 405.2, 410.2, 420.2]


async def test_an_actor_that_refuses_to_start_is_failed_and_one_that_started_is_stopped(mock_clock):
    stopped = []

    class Willing(Actor):
        async def stop(self):
            stopped.append(self.plugin_name)
            raise RuntimeError

    class Unwilling(Willing):
        async def start(self):
            raise Refused("It needs an endpoint.")

    async with open_test_kernel(Unwilling, Willing) as kernel:
        await kernel.advance(60)
        status = status_of(kernel, "unwilling")
        assert (status.state, status.restarts) == ("failed", 0) and "It needs an endpoint." in status.problem
    assert stopped == ["willing"] and [letter.topic for letter in kernel.dead_letters] == ["stopping"]


async def test_every_handler_of_an_event_gets_its_turn(mock_clock):
    class Twice(Actor):
        @on(Ping)
        def first(self, ping):
            raise SystemExit

        @on("test.*", Ping)
        async def second(self, event):
            self.publish(Whisper("x"))
            assert not event.number

    async with open_test_kernel(Twice) as kernel:
        kernel.publish(Ping(0))
        kernel.publish(Ping(1))
        await kernel.settle()
        assert len(kernel.published(Whisper)) == 2
        assert [letter.error.split(":")[0] for letter in kernel.dead_letters] == ["SystemExit", "BaseExceptionGroup"]


async def test_the_status_adds_up_each_plugins_counts_and_outlasts_a_broken_report(mock_clock):
    class Reporter(Fragile):
        def figures(self):
            return {"depth": 2}

        def status_warnings(self):
            return ["The tide is high."]

        @answers(Count)
        def count(self, query):
            return 0

    class Broken(Actor):
        def figures(self):
            raise SystemExit

        status_warnings = figures

    async with open_test_kernel(Broken, Reporter) as kernel:
        for number in (0, 0, 1):
            kernel.publish(Ping(number))
        await kernel.ask(Count())
        await kernel.advance(7)
        kernel.publish(Ping())
        status = kernel.status()
        counts = status.plugins[1]
        assert (counts.mailbox, counts.handled, counts.failed, counts.published, counts.answered) == (1, 2, 1, 2, 1)
        assert (counts.figures, status.warnings) == ({"depth": 2}, ("The tide is high.",))
        assert (status.running, status.pid, status.uptime_seconds, status.durable) == (False, None, 7, True)
        letters = (await kernel.ask(ListDeadLetters("broken"))).dead_letters
        assert [letter.topic for letter in letters] == ["figures", "status_warnings"]


async def test_a_storm_of_failures_keeps_200_letters_and_logs_ever_fewer(mock_clock, caplog):
    async with open_test_kernel(Fragile) as kernel:
        for _ in range(210):
            kernel.publish(Ping(1))
        await kernel.settle()
        assert len(kernel.dead_letters) == 200 and kernel.dead_letters[0].message == "Ping(number=1, sender=0)"
    assert re.findall(r"test.ping(?: \((\d+) times)?[, ]", caplog.text) == ["", "2", "4", "8", "16", "32", "64", "128"]


@pytest.mark.parametrize("selector", [Whisper, "test.whisper"])
async def test_what_an_actor_overheard_stays_out_of_its_other_failures(mock_clock, selector):
    class Gossip(Actor):
        @on(selector)
        def take(self, whisper):
            Cooldown(self, 1, lambda: int(whisper.text)).trigger()

    async with open_test_kernel(Gossip) as kernel:
        kernel.publish(Whisper("my " + "diary"))
        await kernel.settle()
        assert kernel.dead_letters and "my diary" not in str(kernel.dead_letters)


@pytest.mark.parametrize(("timer", "poke"), [(Flusher, "touch"), (Sampler, "fire_early")])
async def test_a_cancelled_timer_does_not_act(mock_clock, timer, poke):
    actor, moments = timed(timer, poke)

    class Cancelling(actor):
        @on(Pong)
        def cancel(self, pong):
            assert self.timer.pending == (timer is Flusher)
            self.timer.cancel()

    async with open_test_kernel(Cancelling) as kernel:
        kernel.publish(Ping())
        kernel.publish(Pong())
        await kernel.advance(30)
    assert moments == kernel.dead_letters == []
    with pytest.raises(PluginError, match="positive number"):
        timer(None, 0, id)


async def test_opening_and_each_stage_of_shutdown_end_at_their_deadlines(tmp_path, autojump_clock):
    moments = {}

    def note(what):
        moments[what] = trio.current_time()

    class NeverStarts(Actor):
        async def start(self):
            await trio.sleep_forever()

    class Stubborn(Actor):
        async def start(self):
            self.flusher = Flusher(self, 100, self.flush)
            self.flusher.touch()

        async def flush(self):
            note("flushed")
            await trio.sleep_forever()

        @answers(Count)
        async def count(self, query):
            try:
                await trio.sleep_forever()
            finally:
                note("answer cancelled")

        async def stop(self):
            await trio.sleep_forever()

    async with open_kernel(tmp_path, plugins=[NeverStarts, Stubborn, Fragile]) as kernel:
        note("open")
        with pytest.raises(QueryTimeout):
            await kernel.ask(Count(), timeout=0)
        kernel.publish(Ping(2))
    note("closed")
    assert moments == {"open": 3, "flushed": 6, "answer cancelled": 9, "closed": 11}
    assert await kernel.ask_all(Count()) == []
    with pytest.raises(NoAnswerer, match="has stopped"):
        await kernel.ask(Count())


async def test_a_flush_that_keeps_asking_for_another_does_not_hold_up_shutdown(mock_clock):
    flushes = []

    class Restless(Actor):
        async def start(self):
            self.flusher = Flusher(self, 100, lambda: flushes.append(self.flusher.touch()))
            self.flusher.touch()

    async with open_test_kernel(Restless):
        pass
    assert len(flushes) == 5


async def test_a_job_says_when_it_runs_and_its_refusal_is_no_dead_letter(mock_clock):
    class Worker(Actor):
        async def start(self):
            self.job = Job(self, self.work)

        async def work(self):
            raise Refused("Not here.")

        @answers(Count)
        async def count(self, query):
            assert not self.job.running
            await self.job.wait()
            self.job.request()
            assert self.job.running
            await self.job.wait()

        @answers(Other)
        async def other(self, query):
            return await self.try_ask(Count())

    async with open_test_kernel(Worker) as kernel:
        with pytest.raises(Refused, match="Not here"):
            await kernel.ask(Count())
        assert (await kernel.ask(Other()), kernel.dead_letters) == (None, [])

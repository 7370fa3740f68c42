"""The bus beside blinker, pyee, pykka and trio's channels: 5 subscribers, with supervision and counters on."""

import logging
import os
import statistics
import time

import blinker
import pyee
import pykka
import trio

import vagus
from tests.benchmarks.measuring import compare, megabytes, scratch, seconds
from tests.support.messages import Ping

SUBSCRIBERS, EVENTS, ROUNDS = 5, 50_000, 7
PING = Ping()


class Tally:
    seen = 0

    def take(self, event):
        self.seen += 1


def actors():
    class Subscriber(vagus.Actor):
        mailbox_size = EVENTS
        seen = 0

        @vagus.on(Ping)
        def take(self, event):
            self.seen += 1

    return [type(f"Subscriber{number}", (Subscriber,), {}) for number in range(SUBSCRIBERS)]


async def ours(burst, count):
    async with vagus.open_kernel(os.environ["HOME"], plugins=actors()) as kernel:

        def flood():
            for _ in range(count):
                kernel.publish(PING)

        began = time.perf_counter()
        if burst is None:
            await trio.to_thread.run_sync(flood)
        for _ in range(count // burst if burst else 0):
            for _ in range(burst):
                kernel.publish(PING)
            await trio.lowlevel.checkpoint()
        await kernel.drain()
        taken = time.perf_counter() - began
        assert [plugin.handled for plugin in kernel.status().plugins] == [count] * SUBSCRIBERS
    return taken / count


async def channels(count):
    async def read(events):
        tally = Tally()
        async for event in events:
            tally.take(event)

    pairs = [trio.open_memory_channel(10_000) for _ in range(SUBSCRIBERS)]
    began = time.perf_counter()
    async with trio.open_nursery() as nursery:
        for _, events in pairs:
            nursery.start_soon(read, events)
        for _ in range(count):
            for send, _ in pairs:
                await send.send(PING)
        for send, _ in pairs:
            send.close()
    return (time.perf_counter() - began) / count


async def run_sync_soon(count):
    tallies, token = [Tally() for _ in range(SUBSCRIBERS)], trio.lowlevel.current_trio_token()

    def deliver(event):
        for tally in tallies:
            tally.take(event)

    def flood():
        for _ in range(count):
            token.run_sync_soon(deliver, PING)

    began = time.perf_counter()
    await trio.to_thread.run_sync(flood)
    while tallies[0].seen < count:
        await trio.lowlevel.checkpoint()
    return (time.perf_counter() - began) / count


def synchronous(connect, emit, *arguments):
    tallies = [Tally() for _ in range(SUBSCRIBERS)]
    for tally in tallies:
        connect(tally.take)

    def flood():
        for _ in range(EVENTS):
            emit(*arguments)

    return seconds(flood) / EVENTS


def with_blinker():
    signal = blinker.Signal()
    return synchronous(signal.connect, signal.send, PING)


def with_pyee():
    emitter = pyee.EventEmitter()
    return synchronous(lambda take: emitter.on("ping", take), emitter.emit, "ping", PING)


def with_pykka(count=5000):
    class Subscriber(Tally, pykka.ThreadingActor):
        on_receive = Tally.take

    def flood():
        for _ in range(count):
            for actor in started:
                actor.tell(PING)
        pykka.ActorRegistry.stop_all()

    started = [Subscriber.start() for _ in range(SUBSCRIBERS)]
    return seconds(flood) / count


async def with_one_stuck():
    class Stuck(vagus.Actor):
        handler_time_limit = 10**6

        @vagus.on(Ping)
        async def take(self, event):
            await trio.sleep_forever()

    sizes = []
    async with vagus.open_kernel(os.environ["HOME"], plugins=[*actors()[1:], Stuck]) as kernel:
        for burst in range(100_000):
            for number in range(100):
                kernel.publish(Ping(number))
            await trio.lowlevel.checkpoint()
            if burst % 10_000 == 9999:
                sizes.append(megabytes(os.getpid()))
    print(f"one subscriber stuck: {sizes[0]:.1f} MB after 1 million events, {sizes[-1]:.1f} MB after 10 million")


with scratch():
    logging.disable()  # the stuck subscriber is meant
    runs = {
        "burst": lambda: trio.run(ours, 100, EVENTS),
        "lone": lambda: trio.run(ours, 1, 5000),
        "thread": lambda: trio.run(ours, None, EVENTS),
        "blinker": with_blinker,
        "pyee": with_pyee,
        "pykka": with_pykka,
        "channels": lambda: trio.run(channels, 3000),
        "run_sync_soon": lambda: trio.run(run_sync_soon, EVENTS),
    }
    rounds = [{name: run() for name, run in runs.items()} for _ in range(ROUNDS)]
    cost = {name: statistics.median(one[name] for one in rounds) for name in runs}
    for peer in ("blinker", "pyee", "pykka"):
        compare("an event in a burst of 100", cost["burst"], peer, cost[peer], "µs")
    compare("a lone event", cost["lone"], "awaited trio channels", cost["channels"], "µs")
    compare("an event from another thread", cost["thread"], "run_sync_soon", cost["run_sync_soon"], "µs")
    trio.run(with_one_stuck)

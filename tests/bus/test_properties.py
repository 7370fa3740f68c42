"""What must hold however trio orders its tasks. pytest-trio lets Hypothesis seed that order."""

import tempfile

import trio
from hypothesis import given, settings
from hypothesis import strategies as some

from tests.support.messages import Count, Other, Ping, Pong, status_of
from vagus import Actor, answers, on, open_kernel

FEW = settings(max_examples=40)
ROOT = tempfile.gettempdir()
bursts = some.lists(some.lists(some.integers(1, 20), min_size=1, max_size=5), min_size=1, max_size=4)
capacities = some.integers(1, 30)
policies = some.sampled_from(["drop_oldest", "drop_newest"])


async def publish_all(kernel, plans):
    async def publisher(sender, sizes):
        number = 0
        for size in sizes:
            for _ in range(size):
                kernel.publish(Ping(number := number + 1, sender))
            await trio.lowlevel.checkpoint()

    async with trio.open_nursery() as nursery:
        for sender, sizes in enumerate(plans):
            nursery.start_soon(publisher, sender, sizes)
    with trio.fail_after(20):
        await kernel.drain()
    return sum(map(sum, plans))


@FEW
@given(bursts, capacities, policies)
async def test_order_holds_and_every_event_is_handled_or_counted(plans, capacity, policy):
    got = []

    class Slow(Actor):
        mailbox_size, overflow = capacity, policy

        @on(Ping)
        async def take(self, ping):
            await trio.lowlevel.checkpoint()
            got.append(ping)

    async with open_kernel(ROOT, plugins=[Slow]) as kernel:
        total = await publish_all(kernel, plans)
        counts = status_of(kernel, "slow")
    assert counts.handled == len(got) == total - counts.dropped
    for sender in range(len(plans)):
        numbers = [ping.number for ping in got if ping.sender == sender]
        assert numbers == sorted(set(numbers))


@FEW
@given(bursts, capacities, policies)
async def test_a_handler_that_publishes_into_full_mailboxes_stalls_nobody(plans, capacity, policy):
    class Amplifier(Actor):
        @on(Ping)
        def amplify(self, ping):
            for _ in range(capacity + 1):
                self.publish(Pong())

    class Stuck(Actor):
        mailbox_size, overflow = capacity, policy

        @on(Pong)
        async def take(self, pong):
            await trio.lowlevel.checkpoint()

    bystander = []
    async with open_kernel(ROOT, plugins=[Amplifier, Stuck]) as kernel:
        unread = kernel.subscribe(Pong, capacity=1)
        kernel.subscribe(Ping, bystander.append)
        total = await publish_all(kernel, plans)
        stuck = status_of(kernel, "stuck")
        assert status_of(kernel, "amplifier").handled == len(bystander) == total
        assert stuck.handled + stuck.dropped == unread.pending + unread.dropped == total * (capacity + 1)


@FEW
@given(bursts, some.integers(1, 30), some.integers(0, 2), some.integers(0, 2))
async def test_unsubscribing_in_mid_delivery_makes_nobody_else_miss_an_event(plans, when, closer, closed):
    got = [[], [], []]

    def callback(index):
        def take(ping):
            got[index].append(ping)
            if index == closer and len(got[index]) == when:
                subscriptions[closed].close()

        return take

    async with open_kernel(ROOT) as kernel:
        subscriptions = [kernel.subscribe(Ping, callback(index)) for index in range(3)]
        total = await publish_all(kernel, plans)
    others = [events for index, events in enumerate(got) if index != closed]
    assert len(others[0]) == total and others[0] == others[1]
    assert got[closed] == others[0][: len(got[closed])]


@FEW
@given(bursts)
async def test_two_actors_can_ask_each_other_from_their_handlers(plans):
    replies = []

    def asking(asks, answered):
        class Asker(Actor):
            @on(Ping)
            async def take(self, ping):
                replies.append(await self.ask(asks(), timeout=10))

            @answers(answered)
            def answer(self, query):
                return 1

        return type(answered.__name__, (Asker,), {})

    async with open_kernel(ROOT, plugins=[asking(Count, Other), asking(Other, Count)]) as kernel:
        assert await publish_all(kernel, plans) * 2 == sum(replies)

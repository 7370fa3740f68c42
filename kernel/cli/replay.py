"""Playing recorded events through plugins, on a virtual clock and in a scratch folder."""

import click
import msgspec
import trio
from trio.testing import MockClock

from vagus.bus import codec
from vagus.bus.errors import Refused
from vagus.bus.messages import Event, matches
from vagus.bus.words import counted, harmless, harmless_json
from vagus.kernel.cli.client import Client, pass_client
from vagus.kernel.cli.event_commands import as_line, read_envelopes
from vagus.kernel.hosting.gateway import Gateway
from vagus.kernel.hosting.mock_clock_kernel import START_TIME, TestKernel, open_test_kernel
from vagus.kernel.loading import discovery

#: The clock runs on this long after the last event, so that cooldowns and flushes end.
AFTERMATH_SECONDS = 60.0
#: Published events are stamped this finely while the clock moves. Longer gaps take bigger steps.
STEP_SECONDS = 1.0

Recording = list[tuple[int, codec.Envelope]]


@click.command()
@click.argument("file")
@click.option(
    "--plugin",
    "--plugins",
    "chosen",
    multiple=True,
    metavar="NAME",
    help="[default: those that subscribe to the events]",
)
@pass_client
def replay(client: Client, file: str, chosen: tuple[str, ...]) -> None:
    """Play what `vagus tail --format json` recorded, and print what the plugins publish.

    It runs in a scratch folder on a virtual clock, so it changes nothing and gives the same result each time.
    """
    recording = list(read_envelopes(file))
    names = [name.strip() for given in chosen for name in given.split(",")] or _subscribers(recording)
    for envelope in trio.run(_play, recording, names, clock=MockClock()):
        if client.format == "json":
            click.echo(harmless_json(codec.encode(envelope)))
        else:
            click.echo(as_line(envelope.time or 0, envelope.topic, envelope.data))
    click.echo(f"Played {counted(len(recording), 'event')} through {', '.join(names) or 'no plugin'}.", err=True)


def _subscribers(recording: Recording) -> list[str]:
    topics = {envelope.topic for _, envelope in recording}
    return [
        found.name
        for found in discovery.find_all()
        if found.manifest
        and not found.manifest.daemon_only
        and any(matches(pattern, topic) for pattern in found.manifest.subscribes for topic in topics)
    ]


async def _play(recording: Recording, names: list[str]) -> list[codec.Envelope]:
    start = next((envelope.time for _, envelope in recording if envelope.time is not None), START_TIME)
    output: list[codec.Envelope] = []
    async with open_test_kernel(names, start_time=start) as kernel:
        for plugin in kernel.status().plugins:
            if plugin.problem:
                raise Refused(plugin.problem)
        types = Gateway(kernel._engine).types()
        kernel.forget()
        for number, envelope in recording:
            try:
                event = codec.open_envelope(types, envelope)
            except Refused as error:
                if envelope.topic in types:
                    raise Refused(f"Line {number}: {error}") from None
                click.echo(harmless(f"note: line {number} is skipped. {error}"), err=True)
                continue
            await _run_until(kernel, envelope.time or 0, output)
            kernel.publish(event)
            await kernel.settle()
            _collect(kernel, output, event)
        await _run_until(kernel, kernel.now() + AFTERMATH_SECONDS, output)
    return output


async def _run_until(kernel: TestKernel, moment: float, output: list[codec.Envelope]) -> None:
    began = kernel.now()
    while (left := moment - kernel.now()) > 1e-6:
        await kernel.advance(min(left, STEP_SECONDS) if kernel.now() - began < AFTERMATH_SECONDS else left)
        _collect(kernel, output)


def _collect(kernel: TestKernel, output: list[codec.Envelope], played: object = None) -> None:
    # Trio runs different plugins in a random order, so only the order within a topic means anything.
    for event in sorted(kernel.published(Event), key=lambda event: event.topic):
        if event is not played and not event.topic.startswith("kernel."):
            fields = codec.encode(event).replace(codec.encode(str(kernel.root))[1:-1], b".")
            output.append(codec.Envelope(event.topic, msgspec.json.decode(fields), round(kernel.now(), 3)))
    kernel.forget()

"""tail and publish: the daemon's bus from a shell."""

import contextlib
import time
from collections.abc import Iterator
from urllib.parse import urlencode

import click
import msgspec

from vagus.bus import codec
from vagus.bus.errors import AnswerFailed, Refused
from vagus.bus.words import counted, cut, harmless, harmless_json
from vagus.kernel.cli import remote
from vagus.kernel.cli.client import Client, pass_client, read_input
from vagus.kernel.daemon.address import Address
from vagus.kernel.storage.encodings import decode_text

MAX_INPUT_BYTES = 256 * 2**20
#: Well under the daemon's limit for one request.
BATCH_BYTES = 1_000_000
LINE_CHARS = 400


def _running(client: Client) -> Address:
    address = client.daemon()
    if address is None:
        raise Refused(f"vagus is not running for {client.root}. Start it with `vagus serve --detach`.")
    return address


@click.command()
@click.argument("topics", nargs=-1, metavar="[TOPIC]...")
@click.option("--private", is_flag=True, help="Also show prompts, replies, and tools' arguments and output.")
@pass_client
def tail(client: Client, topics: tuple[str, ...], private: bool) -> None:
    """Print events as they happen. A TOPIC may be a pattern, such as 'browser.*'.

    With --format json each is a line that `vagus replay` and `vagus publish` read.
    """
    parameters = urlencode([*(("topic", topic) for topic in topics), *([("private", "1")] if private else [])])
    with contextlib.suppress(KeyboardInterrupt):
        for name, data in remote.stream(_running(client), parameters):
            if name == "dropped":
                click.echo(f"note: this reader is slow, and lost {counted(data['count'], 'event')}.", err=True)
            elif name == "ready":
                click.echo(f"Following {', '.join(topics) or 'every topic'}. Ctrl-C ends it.", err=True)
            elif client.format == "json":
                click.echo(harmless_json(codec.encode(data)))
            else:
                click.echo(as_line(data["time"], data["topic"], data["data"]))
        raise AnswerFailed("The daemon has stopped.")


def as_line(moment: float, topic: str, data: object) -> str:
    fields = harmless(codec.encode(data).decode())
    return f"{time.strftime('%H:%M:%S', time.localtime(moment))} {topic} {cut(fields, LINE_CHARS)}"


def read_envelopes(name: str) -> Iterator[tuple[int, codec.Envelope]]:
    """The events of a file, with their line numbers: one on each line, or one JSON value."""
    text = decode_text(read_input(name, MAX_INPUT_BYTES))
    try:
        whole = codec.decode(text, object)
    except Refused:
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if line.strip():
                    yield number, codec.as_envelope(codec.decode(line, object))
            except Refused as error:
                raise Refused(f"Line {number}: {error}") from None
    else:
        yield from enumerate(map(codec.as_envelope, whole if isinstance(whole, list) else [whole]), 1)


@click.command()
@click.argument("topic", required=False)
@click.argument("fields", required=False, metavar="[JSON]")
@pass_client
def publish(client: Client, topic: str | None, fields: str | None) -> None:
    """Put one event on the daemon's bus, or without arguments one for each line of standard input.

    \b
      vagus publish alerts.raised '{"severity": "warning", "summary": "Disk is low"}'
      vagus publish < events.jsonl
    """
    address = _running(client)
    if topic is None or topic == "-":
        envelopes = [envelope for _, envelope in read_envelopes("-")]
    elif topic.lstrip().startswith("{"):
        envelopes = [codec.as_envelope(codec.decode(topic, object))]
    else:
        text = decode_text(read_input("-", MAX_INPUT_BYTES)) if fields == "-" else fields or "{}"
        envelopes = [codec.Envelope(topic, codec.decode(text, dict))]
    count = 0
    for batch in _batches(envelopes):
        try:
            with remote.request(address, "POST", "/api/events", batch) as reply:
                count += msgspec.json.decode(reply.read())["count"]
        except Refused as error:
            raise Refused(f"{error} (after {count} were published)" if count else str(error)) from None
    client.show({"count": count}, lambda terminal, _: terminal.say(f"Published {counted(count, 'event')}."))


def _batches(envelopes: list[codec.Envelope]) -> Iterator[bytes]:
    batch: list[bytes] = []
    size = 0
    for place, envelope in enumerate(envelopes, 1):
        batch.append(codec.encode(envelope))
        size += len(batch[-1])
        if size > BATCH_BYTES or place == len(envelopes):
            yield b"[" + b",".join(batch) + b"]"
            batch, size = [], 0

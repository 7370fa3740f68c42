"""Reads visits from standard input, one JSON line each, and writes their outcomes. It ends when its input does.

That is how the browser ends with a daemon that was killed: the pipe closes whatever becomes of the daemon.
"""

import asyncio
import contextlib
import os
import sys
import threading

import msgspec
from msgspec.structs import replace
from playwright.async_api import Error, async_playwright

from vagus.plugins.app_check.browser.tabs import Tabs
from vagus.plugins.app_check.visits import Launch, Outcome, Visit

#: If the browser has not closed by then, this process exits, and Playwright's driver kills the browser.
CLOSING_SECONDS = 2.0


async def serve(launch: Launch) -> None:
    lines: asyncio.Queue[bytes] = asyncio.Queue()
    threading.Thread(target=_read, args=(asyncio.get_running_loop(), lines), daemon=True).start()
    async with async_playwright() as playwright:
        tabs, visiting = Tabs(playwright, launch), set()
        while line := await lines.get():
            task = asyncio.create_task(_answer(tabs, msgspec.json.decode(line, type=Visit)))
            visiting.add(task)
            task.add_done_callback(visiting.discard)
        await tabs.close()


def _read(loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[bytes]) -> None:
    for line in sys.stdin.buffer:
        loop.call_soon_threadsafe(lines.put_nowait, line)
    loop.call_soon_threadsafe(lines.put_nowait, b"")
    threading.Event().wait(CLOSING_SECONDS)
    os._exit(0)


async def _answer(tabs: Tabs, visit: Visit) -> None:
    try:
        outcome = await tabs.visit(visit)
    except (Error, TimeoutError, msgspec.ValidationError) as error:
        outcome = Outcome(failure=str(error).partition("\n")[0] or "the page did not load in time")
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.buffer.write(msgspec.json.encode(replace(outcome, number=visit.number)) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    asyncio.run(serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Launch)))

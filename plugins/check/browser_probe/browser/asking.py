"""The scripts that the check puts into each page, and the questions that it asks them."""

import functools
import json
from pathlib import Path
from typing import Any

import msgspec
from playwright.async_api import CDPSession, Error, Page

from vagus.plugins.check.browser_probe.browser.watchdog import Watchdog

SCRIPTS = Path(__file__).with_name("script")

#: These come after the page script, so that its own timers and listeners are not taken for the app's.
_PARTS = (
    "faults pace settling tree handlers revealing links clues controls forms values filling aiming frames"
    " snapshot paint styles fields"
)
#: The page script leaves frames of this name out of stacks.
_NAME = "//# sourceURL=http://vagus.invalid/vagus.js\n"


@functools.cache
def script_around(page_script: str) -> str:
    return "\n".join([_part("sink"), page_script, *map(_part, _PARTS.split()), _NAME])


def _part(name: str) -> str:
    return f"(() => {{\n{(SCRIPTS / f'{name}.js').read_text('utf-8')}}})();"


class Asker:
    def __init__(self, page: Page, cdp: CDPSession, watchdog: Watchdog) -> None:
        self.page, self._cdp, self._watchdog = page, cdp, watchdog

    async def ask(self, function: str, *arguments: object) -> Any:
        """None if the page was replaced meanwhile. Playwright's `evaluate` would first load a script of its own."""
        call = f"probe.{function}(...{msgspec.json.encode(arguments).decode()})"
        question = {"expression": f"window.__vagusProbe.ask((probe) => {call})", "awaitPromise": True}
        try:
            answer = await self._watchdog.answer(self._cdp.send("Runtime.evaluate", question))
        except Error:
            if self.page.is_closed():
                raise
            return None
        return None if "exceptionDetails" in answer else json.loads(answer["result"]["value"])

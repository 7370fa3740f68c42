"""Takes a page's snapshot at both widths, and a picture where the last one no longer shows it."""

import base64
import contextlib
from collections.abc import Sequence

import msgspec
from playwright.async_api import CDPSession, Error

from vagus.plugins.check.browser_probe.browser.asking import Asker
from vagus.plugins.check.browser_probe.browser.settling import Settling
from vagus.plugins.check.browser_probe.browser.watchdog import Watchdog
from vagus.plugins.check.browser_probe.comparing.snapshots import (
    DESKTOP,
    HEIGHTS,
    PHONE,
    Layout,
    Snapshot,
    Styles,
    digest_of,
    mark_of,
)
from vagus.plugins.check.browser_probe.visits import FieldRead, Looked, Looking, Picture
from vagus.plugins.check.shared.json_shapes import LostField

JPEG_QUALITY = 40


class Window:
    """A tab's, at one width or the other."""

    def __init__(self, cdp: CDPSession, watchdog: Watchdog, asker: Asker) -> None:
        self._cdp, self._watchdog, self._asker = cdp, watchdog, asker
        self.width = 0
        #: The id of the script that has each page watch some fields.
        self._watching = ""

    async def watch(self, fields: Sequence[LostField]) -> None:
        """In the pages that it loads from now on."""
        if self._watching:
            await self._cdp.send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": self._watching})
            self._watching = ""
        if fields:
            script = {"source": f"window.__vagusProbe.watchFields({msgspec.json.encode(fields).decode()})"}
            self._watching = (await self._cdp.send("Page.addScriptToEvaluateOnNewDocument", script))["identifier"]

    async def resize(self, width: int) -> bool:
        """Returns whether it had another width."""
        if width == self.width:
            return False
        self.width = 0  # if this is cancelled, it may have either
        metrics = {"width": width, "height": HEIGHTS[width], "deviceScaleFactor": 1, "mobile": False}
        await self._watchdog.answer(self._cdp.send("Emulation.setDeviceMetricsOverride", metrics))
        self.width = width
        return True

    async def look(self, looking: Looking, settling: Settling, *, is_resumed: bool) -> Looked | None:
        """None if another page has taken this one's place. The window may be left at the other width."""
        styles = msgspec.convert(await self._asker.ask("styles"), Styles | None)
        reads = await self._asker.ask("fieldsRead") if looking.watched else None
        layouts: list[Layout] = []
        pictures: dict[int, Picture] = {}
        for width in (looking.width, DESKTOP if looking.width == PHONE else PHONE):
            if await self.resize(width):
                await settling.wait_after_resize()
            layout = await self._layout()
            if not (layout and styles):
                return None
            layouts.append(layout)
            digest = digest_of(layout, styles)
            pictures[width] = Picture(digest, b"" if digest in looking.pictured else await self.picture())
            # A step in an open page costs less than an app takes to draw itself for a phone and back.
            if is_resumed and not any(one.role == "dialog" and one.state == "shown" for one in layout.elements):
                break
        assert styles
        snapshot = Snapshot(tuple(sorted(layouts, key=lambda one: -one.width)), styles)
        return Looked(snapshot, pictures, msgspec.convert(reads or (), tuple[FieldRead, ...]))

    async def _layout(self) -> Layout | None:
        layout: Layout | None = msgspec.convert(await self._asker.ask("layout"), Layout | None)
        for element in layout.elements if layout else ():
            if element.text:
                element.mark = mark_of(element.text)
        return layout

    async def picture(self) -> bytes:
        options = {"format": "jpeg", "quality": JPEG_QUALITY, "optimizeForSpeed": True}
        with contextlib.suppress(Error):
            taken = await self._watchdog.answer(self._cdp.send("Page.captureScreenshot", options))
            return base64.b64decode(taken["data"])
        return b""

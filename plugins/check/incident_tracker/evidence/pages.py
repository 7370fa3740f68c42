"""Which pages are open, and how fresh the code is that each has finished running."""

from dataclasses import dataclass

from cachetools import FIFOCache

from vagus.bus.topics.browser import Page, PageChanged
from vagus.bus.topics.incidents import PageState
from vagus.plugins.check.incident_tracker.evidence.freshness import SAVING_SECONDS
from vagus.text import mask_secrets

#: A page reports every 10 s, but browsers slow a hidden tab's timers to one a minute.
OPEN_SECONDS = 75.0
#: A reload closes the page before it loads again.
RELOAD_SECONDS = 2.0
KEPT_PAGES = 200


@dataclass
class _Tab:
    url: str
    open_until: float = 0
    #: The freshness of the code whose load or update has settled, in seconds since 1970.
    settled: float = 0
    broken: bool = False
    #: As `Page.code_at`, for the code that it was loaded with.
    loaded: float = 0


class Pages:
    """The pages that were heard from lately."""

    def __init__(self) -> None:
        self._tabs: FIFOCache[str, _Tab] = FIFOCache(KEPT_PAGES)

    def note(self, event: PageChanged, now: float) -> bool:
        """Take in a page's event. True if it shows that the page has run its present code, and that it compiles."""
        tab = self._tabs.pop(event.page.id, None) or _Tab(event.page.url)
        self._tabs[event.page.id] = tab
        tab.url = mask_secrets(event.page.url)
        tab.open_until = now + (RELOAD_SECONDS if event.type == "close" else OPEN_SECONDS)
        if event.type == "load":
            tab.loaded = event.page.code_at
        if event.type == "settled":
            tab.settled, tab.broken = event.page.code_at / 1000, event.broken
        return event.type in ("settled", "alive") and tab.settled == event.page.code_at / 1000 and not tab.broken

    def is_fresh_load(self, page: Page) -> bool:
        """Whether a page that was just noted has had no hot update."""
        return self._tabs[page.id].loaded == page.code_at

    def state(self, since: float, now: float) -> PageState:
        """Whether a page is open, and whether one has run the code as it was at ``since``."""
        # The upper bound is for a clock that was set back.
        tabs = [tab for tab in self._tabs.values() if 0 < tab.open_until - now <= OPEN_SECONDS]
        current = [tab for tab in tabs if tab.settled and tab.settled + SAVING_SECONDS >= since]
        return PageState(open=bool(tabs), current=bool(current), url=(current or tabs)[-1].url if tabs else None)

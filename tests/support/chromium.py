"""Start the Chromium that is on PATH, under Playwright, with nothing that calls home."""

import shutil
from contextlib import contextmanager

import pytest

from vagus.plugins.check.browser_probe.browser.launching import NEEDLESS_FEATURES

PROGRAM_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
#: A new context costs less than half as much. The benchmarks compare with a plain browser, and so go without.
LEAN_FLAGS = [*QUIET_FLAGS, f"--disable-features={NEEDLESS_FEATURES}"]


def find_chromium():
    return next(filter(None, map(shutil.which, PROGRAM_NAMES)), None)


@contextmanager
def open_chromium(flags=LEAN_FLAGS):
    """Yield a Playwright `Browser`, or skip the test.

    Playwright's synchronous API holds an event loop in this thread, so a thread can have only one of these
    open at a time: give a fixture around it module scope at most.
    """
    program = find_chromium()
    if program is None:
        pytest.skip("needs Chromium on PATH")
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        try:
            yield browser
        finally:
            browser.close()

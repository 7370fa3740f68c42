"""What snapshots at both widths and their comparison add to a visit's CPU, beside the same visit without them.

Usage: python -m tests.benchmarks.snapshots [URL ...], where each URL is a page of an app that you have started.
The app's server is not counted. A picture is taken only of a page that has changed, so it is given apart.
"""

import statistics
import sys
import time
import zlib
from pathlib import Path

import msgspec

from tests.benchmarks.measuring import cpu_of, family_of, scratch
from tests.support.library import copy_library, library_api, serve_library
from tests.support.visits import open_browser, open_site
from vagus.plugins.check.browser_probe.comparing.comparison import Circumstances
from vagus.plugins.check.browser_probe.comparing.marks import marks_in
from vagus.plugins.check.browser_probe.comparing.rules import faults_between
from vagus.plugins.check.browser_probe.comparing.snapshots import without_values
from vagus.plugins.check.browser_probe.visits import Looking
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.check.shared.guard.urls import endpoint_of

ROUNDS, VISITS = 5, 3
ROW = "<tr><td><a href='/{0}'>Plant {1}</a></td><td><b>{0}</b> litres</td><td><button>Water {1}</button></td></tr>"
ROWS = 80


def compare_and_pack(earlier, later):
    """What the daemon does with a snapshot that differs from its baseline."""
    stored = without_values(later)
    faults_between(earlier, later, Circumstances(Edits(), lambda texts: []), ())
    return marks_in(stored), zlib.compress(msgspec.msgpack.encode(stored), level=1)


def measure(browser, what, url):
    guard = Guard(own=frozenset([endpoint_of(url)]))
    browser.visit(url, guard=guard)
    first = browser.visit(url, guard=guard, looking=Looking()).looked
    earlier, pictured = without_values(first.snapshot), frozenset(one.digest for one in first.pictures.values())

    def cost(looking):
        before = cpu_of(family_of(browser.pid)) + time.process_time()
        for _ in range(VISITS):
            if looked := browser.visit(url, guard=guard, looking=looking).looked:
                compare_and_pack(earlier, looked.snapshot)
        time.sleep(0.5)  # the tab is parked after its answer
        return (cpu_of(family_of(browser.pid)) + time.process_time() - before) / VISITS

    rounds = [[cost(one) for one in (None, Looking(pictured=pictured), Looking())] for _ in range(ROUNDS)]
    plain, looking, with_pictures = map(statistics.median, zip(*rounds, strict=True))
    elements, size = len(first.snapshot.layouts[0].elements), len(compare_and_pack(earlier, first.snapshot)[1])
    print(
        f"{what} ({elements} elements, {size / 1000:.0f} KB): a visit takes {plain * 1000:.0f} ms of CPU;"
        f" snapshots add {looking / plain - 1:.0%}, and with pictures {with_pictures / plain - 1:.0%}",
        flush=True,
    )
    return looking - plain


def table_of(rows):
    names = ("".join(chr(ord("a") + int(digit)) for digit in str(number)) for number in range(rows))
    return f"<!doctype html><h1>Plants</h1><table>{''.join(ROW.format(*pair) for pair in enumerate(names))}</table>"


def main(urls):
    with scratch() as folder, open_browser(Path(folder)) as browser:
        for url in urls:
            measure(browser, url, url)
        if urls:
            return
        app = Path(folder) / "library"
        copy_library("react", app)
        with library_api() as api, serve_library("react", app, api.url, Path(folder) / "server.log", ()) as url:
            measure(browser, "React on Vite", url)
        with open_site() as site:
            site.pages = {"/small": table_of(ROWS), "/large": table_of(10 * ROWS)}
            small, large = (measure(browser, f"A {size} table", f"{site.url}/{size}") for size in ("small", "large"))
        print(f"Ten times the elements cost {large / small:.1f} times as much")


if __name__ == "__main__":
    main(sys.argv[1:])

"""The check of the React library app, beside a plain Playwright script that replays its journeys in new contexts."""

import itertools
import re
import statistics
import time

import psutil

from tests.benchmarks.measuring import compare, cpu, medians, scratch, seconds
from tests.real_apps.changes import one
from tests.real_apps.rig import Rig, open_library, set_up
from tests.support.chromium import QUIET_FLAGS, open_chromium
from tests.support.project import Project

#: For each of the app's modules in turn, a text to which an edit adds something.
EDITS = (
    ("src/Shelf.jsx", "On the shelf"),
    ("src/Book.jsx", " a week"),
    ("src/About.jsx", "About us"),
    ("src/fees.js", "sum + "),
    ("src/main.jsx", "<nav>"),
)
PAUSE_SECONDS = 3
IDLE_SECONDS = 10


def replay(browser, url, journeys):
    """As one would write it by hand. Its browser is already running."""
    for journey in journeys:
        place, *steps = journey["name"].split(", ")
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(url + place, wait_until="networkidle")
            for step in steps:
                for field in page.locator("input").all():
                    field.fill("reader@example.com")
                page.get_by_role("button", name=re.fullmatch('click "(.*)"', step)[1]).click()
                page.wait_for_load_state("networkidle")


def measure_verdicts(rig):
    edits = (one("an edit", file, text, f"{text}0 + ") for file, text in itertools.cycle(EDITS))
    journeys = rig.check()["journeys"]

    def stop():
        assert rig.stop() == "" and "budget" not in rig.notice

    def edit_and_stop():
        rig.apply(next(edits))
        stop()

    def wait_of_a_later_stop():
        rig.apply(next(edits))
        time.sleep(PAUSE_SECONDS)
        return seconds(stop)

    with open_chromium(QUIET_FLAGS) as browser:
        ours, theirs = medians(edit_and_stop, lambda: replay(browser, rig.url, journeys), rounds=len(EDITS))
    compare("From a one-file edit to the verdict", ours, f"Playwright, {len(journeys)} journeys", theirs, "s")
    waits = [wait_of_a_later_stop() for _ in EDITS]
    print(f"A stop {PAUSE_SECONDS} s after the edit waits {statistics.median(waits):.2f} s, at most {max(waits):.2f} s")


def measure_costs(rig, without):
    ours, theirs = medians(rig.agent.use, without.agent.use, rounds=41)
    compare("Another hook", ours, "with the check off", theirs)
    browser = psutil.Process(rig.project.pid).children(recursive=True)
    groups = {"the daemon": [rig.project.pid], "with the check off": [without.project.pid]}
    groups["the browser, until it leaves"] = [process.pid for process in browser]
    before = {name: sum(map(cpu, pids)) for name, pids in groups.items()}
    time.sleep(IDLE_SECONDS)
    for name, pids in groups.items():
        share = (sum(map(cpu, pids)) - before[name]) / IDLE_SECONDS
        memory = sum(psutil.Process(pid).memory_full_info().uss for pid in pids)
        print(f"Idle, {name}: {share:.1%} of a core, {memory / 1e6:.0f} MB of its own")


def main():
    with scratch() as folder:
        checked, unchecked = Project(folder / "checked"), Project(folder / "unchecked")
        try:
            with open_library(checked, "react", "run", "--writes", "--") as rig:
                measure_verdicts(rig)
                set_up(unchecked, enabled=False)
                measure_costs(rig, Rig(unchecked, None))
        finally:
            checked.kill()
            unchecked.kill()


if __name__ == "__main__":
    main()

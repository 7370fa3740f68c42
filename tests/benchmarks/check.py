"""The check's CPU for an edit of one page, beside a plain Playwright script that loads that page in a warm tab.

Neither side counts the app's server. Background runs are off while CPU is counted, since no verdict waits for them.
"""

import itertools
import statistics
import time
from contextlib import contextmanager

import psutil

from tests.benchmarks.measuring import compare, cpu, cpu_of, family_of, medians, scratch, seconds
from tests.real_apps.changes import one
from tests.real_apps.rig import Rig, set_up
from tests.support.chromium import QUIET_FLAGS, open_chromium
from tests.support.library import copy_library, dev_command, free_port, library_api, serve_library, serving
from tests.support.office import PASSWORD, USER, desk_name, generate_office
from tests.support.project import PROGRAMS, Project

DESK = desk_name(3)
#: A file, and a text to which each edit adds a sum that changes nothing.
OFFICE_EDITS = {
    "a view": (f"desks/{DESK}.py", "{len(FILES)", " + 0"),
    "a handler": (f"static/{DESK}.js", "list.children.length", " + 0"),
}
REACT_EDITS = {
    "a heading": ("src/Shelf.jsx", "On the shelf", " again"),
    "a render": ("src/Shelf.jsx", "book.author.name", ' + ""'),
}
SMALL, LARGE = 50, 500
ROUNDS = 5
PAUSE_SECONDS = 3
IDLE_SECONDS = 5


def cost(work, processes):
    """A browser goes on working for a moment after its answer."""
    before = cpu_of(processes())
    work()
    time.sleep(0.5)
    return cpu_of(processes()) - before


def plain_script():
    """This process, Playwright's driver and its browser."""
    [driver] = [one for one in psutil.Process().children() if "run-driver" in one.cmdline()]
    return [psutil.Process(), *family_of(driver.pid)]


def edit_and_stop(rig, file, text, more):
    rig.apply(one("an edit", file, text, text + more))
    assert (rig.stop(), "Unchecked" in rig.notice) == ("", False), rig.notice


def measure_cpu(rig, what, edits, context, path):
    """Returns the check's median for each edit."""
    found, tab = {}, context.new_page()
    for name, edit in edits.items():
        ours, theirs = [], []
        for _ in range(ROUNDS + 1):
            ours.append(cost(lambda edit=edit: edit_and_stop(rig, *edit), lambda: family_of(rig.project.pid)))
            theirs.append(cost(lambda: tab.goto(rig.url + path, wait_until="networkidle"), plain_script))
            tab.goto("about:blank")  # or it would run the next hot update
        found[name] = statistics.median(ours[1:])
        compare(
            f"CPU from an edit of {name} to its verdict, {what}",
            found[name],
            "Playwright",
            statistics.median(theirs[1:]),
            "s",
        )
    return found


def measure_waits(rig, edits):
    def wait_of_a_later_stop(file, text, more):
        rig.apply(one("an edit", file, text, text + more))
        time.sleep(PAUSE_SECONDS)
        return seconds(rig.stop)

    waits = [wait_of_a_later_stop(*edit) for edit in itertools.islice(itertools.cycle(edits.values()), ROUNDS)]
    print(f"A stop {PAUSE_SECONDS} s after the edit waits {statistics.median(waits):.2f} s, at most {max(waits):.2f} s")
    memory = sum(process.memory_full_info().pss for process in family_of(rig.project.pid)[1:])
    print(f"The browser and its driver hold {memory / 1e6:.0f} MB")


def with_defaults(rig):
    rig.project.run("stop")
    rig.project.serve(env={"VAGUS_APP_CHECK__IDLE_SECONDS": "60", "VAGUS_APP_CHECK__BUDGET_SECONDS": "15"})
    rig.begin()
    return rig


@contextmanager
def open_project(root):
    project = Project(root)
    try:
        yield project
    finally:
        project.kill()


def measure_office(folder, browser, routes):
    with open_project(folder / f"office of {routes}") as project, browser.new_context() as context:
        generate_office(project.root, routes)
        set_up(project)
        port, log = free_port(), str(folder / "requests.log")
        command = [PROGRAMS / "vagus", "run", "--", *dev_command("flask", port)]
        with serving(command, project.root, port, folder / "server.log", OFFICE_LOG=log) as url:
            project.run("check", "login", "--user", USER, "--password-stdin", stdin=PASSWORD)
            context.request.post(f"{url}/login", form={"username": USER, "password": PASSWORD})
            rig = Rig(project, url)
            found = measure_cpu(rig, f"{routes} routes", OFFICE_EDITS, context, f"/{DESK}/")
            if routes == LARGE:
                measure_waits(with_defaults(rig), OFFICE_EDITS)
            return found


def measure_react(folder, browser):
    with open_project(folder / "library") as project, library_api() as api, browser.new_context() as context:
        copy_library("react", project.root)
        set_up(project)
        with serve_library("react", project.root, api.url, folder / "server.log", ("run", "--")) as url:
            rig = Rig(project, url)
            rig.check()
            measure_cpu(rig, "React under Vite", REACT_EDITS, context, "/")
            with open_project(folder / "unchecked") as unchecked:
                set_up(unchecked, enabled=False)
                measure_idling(rig, Rig(unchecked, None))
            measure_waits(with_defaults(rig), REACT_EDITS)


def measure_idling(rig, without):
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
    with scratch() as folder, open_chromium(QUIET_FLAGS) as browser:
        measure_react(folder, browser)
        small, large = (measure_office(folder, browser, routes) for routes in (SMALL, LARGE))
        for name in OFFICE_EDITS:
            compare(f"An edit of {name} among {LARGE} routes", large[name], f"among {SMALL}", small[name], "s")


if __name__ == "__main__":
    main()

"""A plugin for pytest 6 and newer. It runs what was ordered, turns off what writes or waits, and keeps records."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

run: Any = __import__("vagus_run")
pytest: Any = __import__("pytest")

#: By the names under which pytest and its plugins keep their options.
OVERRIDES: dict[str, object] = {
    **dict.fromkeys(["lf", "failedfirst", "stepwise", "stepwise_skip", "stepwise_reset", "testmon", "picked"], False),
    **dict.fromkeys(["usepdb", "trace", "looponfail", "collectonly", "distload", "cacheclear"], False),
    **dict.fromkeys(["update_snapshots", "snapshot_update", "force_regen", "regen_all", "json_report"], False),
    **dict.fromkeys(["benchmark_autosave", "benchmark_save", "benchmark_json", "profile", "profile_svg"], None),
    **dict.fromkeys(["xmlpath", "htmlpath", "report_log", "resultlog", "allure_report_dir", "md_report_output"], None),
    **dict.fromkeys(["basetemp", "pastebin", "debug", "store_durations"], None),
    "maxfail": 0,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "cov_source": [],
    "log_file": os.devnull,
    "inline_snapshot": "disable",
}
BROWSER_MARKS = {"e2e", "end_to_end", "end2end", "browser", "playwright", "selenium"}
BROWSER_FIXTURES = {"playwright", "selenium", "splinter_webdriver", "sb"}

LOADED = {*run.TARGETS, *(os.path.normpath(os.path.join(run.ROOT, one)) for one in run.ORDER["also_load"])}
FOLDERS = {file[:end] for file in LOADED for end, letter in enumerate(file) if letter == os.sep}


def override(options: object) -> None:
    for name, value in OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)


def target_of(node: Any) -> str:
    return str(run.TARGETS.get(path_of(node), ""))


def path_of(node: Any) -> str:
    return real_path(str(getattr(node, "path", None) or node.fspath))


@functools.lru_cache
def real_path(path: str) -> str:
    """One file may have tens of thousands of tests."""
    return os.path.realpath(path)


def name_of(item: Any) -> str:
    return str(run.stable(item.nodeid.partition("::")[2]))


def is_left_out(path: os.PathLike[str]) -> bool | None:
    """None leaves it to the project's settings."""
    real = os.path.realpath(path)
    is_package = os.path.basename(real) == "__init__.py" and os.path.dirname(real) in FOLDERS
    return None if real in LOADED or real in FOLDERS or is_package else True


def needs_a_browser(item: Any) -> bool:
    marks = {mark.name for mark in item.iter_markers()}
    return bool(marks & BROWSER_MARKS or BROWSER_FIXTURES.intersection(getattr(item, "fixturenames", ())))


def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    if os.getcwd() not in sys.path:  # as `python -m pytest` has it, which many projects need
        sys.path.append(os.getcwd())
    override(early_config.known_args_namespace)  # pytest-cov starts this early
    yield


def pytest_cmdline_main(config: Any) -> Iterator[None]:
    override(config.option)
    # `-o cache_dir` is an error where the project has turned the cache off.
    config._inicache["cache_dir"] = os.path.join(run.SCRATCH, "pytest")
    yield


if int(pytest.__version__.partition(".")[0]) >= 7:

    def pytest_ignore_collect(collection_path: os.PathLike[str]) -> bool | None:
        return is_left_out(collection_path)

else:
    globals()["pytest_ignore_collect"] = lambda path: is_left_out(path)


def pytest_make_collect_report(collector: Any) -> Iterator[None]:
    outcome: Any = yield
    report = outcome.get_result()
    if report.failed:
        path = path_of(collector)
        folder = os.path.dirname(path) if os.path.basename(path) == "__init__.py" else path
        for file, target in run.TARGETS.items():
            if file == path or file.startswith(os.path.join(folder, "")):
                run.record("failed", file=target, text=report.longreprtext)


def pytest_collection_modifyitems(items: list[Any]) -> None:
    ordered = (item for item in items if target_of(item) and run.is_ordered(target_of(item), name_of(item)))
    items[:] = [item for item in ordered if not needs_a_browser(item)]


class Recorder:
    def __init__(self) -> None:
        self.reports: list[Any] = []

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        file, name = target_of(item), name_of(item)
        self.reports = []
        run.begin_test(file, name)
        yield
        failures = [report for report in self.reports if report.failed]
        if failures:
            run.record("failed", file=file, name=name, text=failures[0].longreprtext, line=(item.location[1] or 0) + 1)
        has_run = any(report.when == "call" and report.passed for report in self.reports)
        run.end_test(file, name, has_passed=has_run and not failures)

    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        run.record("started")
        outcome: Any = yield
        if outcome.excinfo is None:
            run.record("ended")


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(Recorder())


# After the project's own settings have deselected what they leave out.
pytest.hookimpl(trylast=True)(pytest_collection_modifyitems)
for wrapper in (
    pytest_load_initial_conftests,
    pytest_cmdline_main,
    pytest_make_collect_report,
    Recorder.pytest_runtest_protocol,
    Recorder.pytest_runtestloop,
):
    pytest.hookimpl(hookwrapper=True, tryfirst=True)(wrapper)

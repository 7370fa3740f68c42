"""Stands before ``manage.py test`` or ``-m unittest``. It adds the ordered tests, and keeps records of them.

It hooks into unittest itself, since a Django project may have a runner of its own.
"""

from __future__ import annotations

import importlib
import os
import re
import runpy
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

run: Any = __import__("vagus_run")

BROWSER_TAGS = {"e2e", "browser", "selenium", "playwright"}
#: How unittest describes a failure outside any test: ``setUpClass (shop.tests.CartTest)``.
FIXTURE = re.compile(r"(\w+) \(([\w.]+)\)")
#: Each target, by the name of its module.
MODULES: dict[str, str] = {}
#: The target of each loaded test by its `id()`, and of its class and its module by their names.
FILES: dict[str, str] = {}


def module_name(path: str, *, is_django: bool) -> str:
    """As discovery would name it. Tests that are in no package import their neighbours by bare names."""
    top = os.getcwd() if is_django else os.path.dirname(path)
    while not is_django and os.path.isfile(os.path.join(top, "__init__.py")):
        top = os.path.dirname(top)
    if top not in sys.path:
        sys.path.insert(0, top)
    return os.path.relpath(path, top)[: -len(".py")].replace(os.sep, ".")


def tests_in(suite: Any) -> Iterator[Any]:
    for one in suite:
        yield from tests_in(one) if isinstance(one, unittest.TestSuite) else [one]


def name_of(test: Any) -> str:
    owner, _, method = test.id().rpartition(".")
    return f"{owner.rpartition('.')[2]}::{method}"


def is_wanted(file: str, test: Any) -> bool:
    tags = {*getattr(test, "tags", ()), *getattr(getattr(test, test._testMethodName, None), "tags", ())}
    owner = type(test).__name__
    names = (name_of(test), f"{owner}::setUpClass", f"{owner}::tearDownClass", "setUpModule", "tearDownModule")
    return not tags & BROWSER_TAGS and any(run.is_ordered(file, name) for name in names)


def load(loader: unittest.TestLoader, name: str) -> unittest.TestSuite:
    """unittest would end the whole run for any error but an ImportError."""
    file, tests = MODULES[name], []
    try:
        loaded = loader.loadTestsFromModule(importlib.import_module(name))
        tests = [test for test in tests_in(loaded) if is_wanted(file, test)]
    except unittest.SkipTest:
        pass
    except (Exception, SystemExit) as error:
        inner = error.__traceback__.tb_next if error.__traceback__ else None
        run.record("failed", file=file, text="".join(traceback.format_exception(type(error), error, inner)))
    for test in tests:
        FILES.update(dict.fromkeys([test.id(), test.id().rpartition(".")[0], type(test).__module__], file))
    # Django would import the module again if it had no test.
    return unittest.TestSuite(tests or [unittest.FunctionTestCase(lambda: None)])


class Recorder:
    """Listens to the methods of the run's result."""

    def __init__(self, result: unittest.TestResult) -> None:
        self.result, self.has_passed = result, False
        for name in ("startTest", "stopTest", "addSuccess", "addError", "addSubTest", "addUnexpectedSuccess"):
            self.listen(name, getattr(self, name))
        self.listen("addFailure", self.addError)
        self.listen("stopTestRun", self.stopTestRun)

    def listen(self, name: str, listener: Any) -> None:
        method = getattr(self.result, name)

        def both(*arguments: Any) -> Any:
            listener(*arguments)
            return method(*arguments)

        setattr(self.result, name, both)

    def startTest(self, test: Any) -> None:
        self.has_passed = False
        if test.id() in FILES:
            run.begin_test(FILES[test.id()], name_of(test))

    def stopTest(self, test: Any) -> None:
        if test.id() in FILES:
            run.end_test(FILES[test.id()], name_of(test), has_passed=self.has_passed)

    def addSuccess(self, test: Any) -> None:
        self.has_passed = True

    def addError(self, test: Any, error: Any) -> None:
        self.fail(test, self.result._exc_info_to_string(error, test))  # type: ignore[attr-defined]

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.addError(test, error)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.fail(test, "Unexpected success")

    def fail(self, test: Any, text: str) -> None:
        fixture = FIXTURE.fullmatch(test.id())
        if fixture and fixture[2] in FILES:
            owner = "" if fixture[1].endswith("Module") else f"{fixture[2].rpartition('.')[2]}::"
            run.record("failed", file=FILES[fixture[2]], name=owner + fixture[1], text=text)
        elif test.id() in FILES:
            run.record("failed", file=FILES[test.id()], name=name_of(test), text=text)

    def stopTestRun(self) -> None:
        # It is also called when something has escaped from the tests.
        if sys.exc_info()[0] is None:
            run.record("ended")


def hook_into_unittest() -> None:
    load_by_name, start = unittest.TestLoader.loadTestsFromName, unittest.TestResult.startTestRun

    def load_ordered(loader: unittest.TestLoader, name: str, module: Any = None) -> unittest.TestSuite:
        return load(loader, name) if name in MODULES else load_by_name(loader, name, module)

    def start_recording(result: unittest.TestResult) -> None:
        # The tests may run tests of their own.
        unittest.TestLoader.loadTestsFromName = load_by_name  # type: ignore[method-assign]
        unittest.TestResult.startTestRun = start  # type: ignore[method-assign]
        run.record("started")
        Recorder(result)
        start(result)

    unittest.TestLoader.loadTestsFromName = load_ordered  # type: ignore[method-assign, assignment]
    unittest.TestResult.startTestRun = start_recording  # type: ignore[method-assign, assignment]


def main() -> None:
    is_django = sys.argv[1] == "manage.py"
    MODULES.update({module_name(path, is_django=is_django): file for path, file in run.TARGETS.items()})
    hook_into_unittest()
    if is_django:
        sys.argv = [*sys.argv[1:], "--parallel=1", *MODULES]
        runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
    else:
        unittest.main(module=None, argv=["unittest", *MODULES])


if __name__ == "__main__":
    main()

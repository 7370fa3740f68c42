"""A library with real ruff, mypy and pytest, a daemon, and an agent that works on it through the real hooks."""

import os
import signal

import psutil
import pytest

from tests.real_apps.checks.python_rig import Tree
from tests.real_apps.rig import Change, Rig, reasons
from tests.support.project import Project, commit, eventually, git

FILES = {
    "pyproject.toml": '[project]\nname = "till"\n\n[tool.ruff]\nfix = true\n\n[tool.mypy]\nfiles = "src"\n\n'
    '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    "vagus.toml": "[app_check]\nbudget_seconds = 120\nidle_seconds = 0\n",
    "src/till/__init__.py": "",
    "src/till/cart.py": """import os


def total(prices: list[int]) -> int:
    return sum(prices)


def label(count: int) -> str:
    return count


def discount(price: int) -> int:
    return price - 1
""",
    "tests/conftest.py": """import os


def pytest_sessionstart():
    with open(os.environ["RUNS"], "a") as runs:
        print(os.getpid(), file=runs)
    with open("report.txt", "w") as report:
        report.write("Tests write files.")
""",
    "tests/test_cart.py": """from till.cart import label, total


def test_total():
    assert total([1, 2]) == 3


def test_label():
    assert label(1) == "1"
""",
}
ONLY_PYTEST = {"pyproject.toml": "[tool.pytest.ini_options]\n"}
WRONG_SUM = Change("a wrong result", [("src/till/cart.py", "sum(prices)", "sum(prices[1:])")])


class Library(Rig):
    def runs(self):
        """The process of each run of pytest."""
        return [int(line) for line in self.log.read_text().split()]

    def verdicts(self):
        return {one["name"]: one["verdict"] for one in self.project.ask("check.verdict")["checks"]}


@pytest.fixture
def open_library(tmp_path, monkeypatch):
    log = tmp_path / "runs"
    log.touch()
    monkeypatch.setenv("RUNS", str(log))
    tree = Tree(tmp_path, FILES).install("ruff", "mypy", "pytest", editable=["src"])
    project = Project(tree.root)

    def start(files=None, *, trusted=True):
        commit(project.root, files or {})
        project.run("init", "--agent", "claude")
        if trusted:
            project.run("trust", "--yes")
        library = Library(project.serve(), None)
        library.log, library.tree = log, tree
        return library

    yield start
    project.kill()


def test_nothing_runs_until_it_is_trusted_and_a_library_hears_nothing_of_servers(open_library):
    library = open_library(ONLY_PYTEST, trusted=False)
    library.apply(WRONG_SUM)

    assert library.stop() == ""
    assert "`vagus trust`" in library.notice and "server" not in library.notice
    assert {one["verdict"] for one in library.check()["checks"]} == {"unchecked"} and library.runs() == []

    library.project.run("trust", "--yes")
    assert "tests/test_cart.py:5" in library.stop()


def test_only_the_new_failure_holds_and_a_passing_rerun_proves_its_fix(open_library):
    library = open_library()
    texts = library.apply(WRONG_SUM)
    status, stamps = git(library.project.root, "status", "--porcelain", "--ignored"), library.tree.stamps()

    said = library.stop()
    assert "1 failure" in said and "assert 2 == 3" in said and "tests/test_cart.py:5" in said
    assert "Shown by: `.venv/bin/python -m pytest tests/test_cart.py`" in said and "src/till/cart.py" in said
    assert library.verdicts() == {"ruff": "ok", "mypy": "ok", "pytest": "broken"}
    assert git(library.project.root, "status", "--porcelain", "--ignored") == status
    assert {path for path, stamp in library.tree.stamps().items() if stamps.get(path) != stamp} <= {
        library.project.root / ".git",
        library.project.root / ".git/index",
    }
    [incident] = library.new_problems()

    library.restore(texts)
    assert library.stop() == ""
    assert library.incident(incident["id"])["outcome"] == "verified"


def test_old_errors_stay_old_when_their_lines_move_and_each_file_says_what_examined_it(open_library):
    library = open_library()
    library.project.write({"src/till/loose.py": "WRONG: int = 'a person left this uncommitted'\n"})
    library.project.ask("changes.mark")
    library.apply(Change("moves", [("src/till/cart.py", "    return sum(", "    prices = [*prices]\n    return sum(")]))

    assert library.stop() == ""
    verdict = library.project.ask("check.verdict")
    assert {one["name"]: one["old"] for one in verdict["checks"]} == {"ruff": 1, "mypy": 2, "pytest": 1}
    assert verdict["examined"] == [{"file": "src/till/cart.py", "by": ["lint", "test", "types"]}]

    library.apply(Change("untested", [("src/till/cart.py", "price - 1", "price - 2")]))
    assert library.stop() == ""
    assert "cart.py: no test is known to run discount()" in library.notice


def test_a_failing_test_stays_old_when_it_is_moved_to_another_file(open_library):
    other = "from till.cart import label\n\n\ndef test_nothing():\n    pass\n"
    library = open_library({"tests/test_labels.py": other, **ONLY_PYTEST})
    moved = "".join(FILES["tests/test_cart.py"].partition("\n\ndef test_label")[1:])
    library.apply(Change("moves", [("tests/test_cart.py", moved, ""), ("tests/test_labels.py", other, other + moved)]))

    assert library.stop() == ""
    assert [(one["verdict"], one["old"]) for one in library.project.ask("check.verdict")["checks"]] == [("ok", 1)]


def test_a_mistake_that_every_tool_reports_is_one_incident(open_library):
    library = open_library()
    typo = Change("a typo", [("src/till/cart.py", "sum(prices)", "sum(price)")], ("src/till/cart.py", "sum(price)"))

    result = library.try_mistake(typo)

    assert result.flaws(typo) == ""
    assert all(tool in result.said for tool in ("ruff", "mypy", "pytest"))


def test_files_share_a_start_of_their_runner_and_none_is_run_twice(open_library):
    test = "from till.cart import total\n\n\ndef test_total():\n    assert total([1]) == 1\n"
    files = {f"tests/test_{name}.py": test for name in ("cart", *range(38))}
    library = open_library(files | ONLY_PYTEST)
    library.apply(Change("harmless", [("src/till/cart.py", "sum(prices)", "sum(prices, 0)")]))

    assert library.stop() == ""
    library.project.ask("check.await")
    assert len(library.runs()) == 1 + 36 / 12


ORDERED = """from till.cart import discount, total

PRICES = []


def test_fill():
    PRICES.extend([1, 2])
    assert discount(2) == 1


def test_total():
    assert total(PRICES) == 3


def test_discount():
    assert discount(3) == 2
"""


def test_tests_that_depend_on_their_order_are_neither_old_nor_flaky(open_library):
    library = open_library({"tests/test_cart.py": ORDERED, **ONLY_PYTEST})
    texts = library.apply(WRONG_SUM)
    assert "tests/test_cart.py:12" in library.stop()

    library.restore(texts)
    leak = "seen: list[int] = []) -> int:\n    seen.append(1)\n    return price - len(seen)"
    library.apply(Change("leaks", [("src/till/cart.py", ") -> int:\n    return price - 1", f", {leak}")]))
    assert "tests/test_cart.py:16" in library.stop()


def test_a_new_test_that_relies_on_what_another_file_imports_holds_nothing(open_library):
    library = open_library({"tests/test_cart.py": "import till.cart\n", **ONLY_PYTEST})
    test = "import till\n\n\ndef test_total():\n    assert till.cart.total([1, 2]) == 3\n"
    library.apply(Change("adds", [("tests/test_a.py", "", test)]))
    assert library.stop() == ""

    library.begin()
    library.apply(Change("harmless", [("tests/test_a.py", "[1, 2]", "[2, 1]")]))
    assert library.stop() == "" and library.verdicts() == {"pytest": "ok"}


def test_a_file_that_hangs_is_unchecked_and_the_agents_own_vagus_check_is_not_waited_for(open_library):
    hangs = "import time\n\nfrom till.cart import total\n\n\ndef test_hangs():\n    time.sleep(total([0, 600]))\n"
    settings = FILES["vagus.toml"] + "[project_checks]\ntimeout_seconds = 8\n"
    library = open_library({"tests/test_a.py": hangs, "vagus.toml": settings, **ONLY_PYTEST})
    library.agent.hook("PreToolUse", tool_name="Bash", tool_input={"command": "vagus check"}, tool_use_id="check")
    library.apply(WRONG_SUM)

    verdict = library.check()
    assert [one["message"] for one in verdict["problems"]] == ["assert 2 == 3"]
    assert "pytest tests/test_a.py did not end within 8 s" in reasons(verdict)


def test_the_agents_own_run_is_given_way_to_and_then_reused(open_library):
    library = open_library({"tests/test_cart.py": FILES["tests/test_cart.py"].partition("\n\ndef test_label")[0]})
    call = {"tool_name": "Bash", "tool_input": {"command": ".venv/bin/pytest -q"}, "tool_use_id": "tests"}
    library.agent.hook("PreToolUse", **{**call, "tool_use_id": "refused"})
    library.apply(Change("harmless", [("src/till/cart.py", "sum(prices)", "sum(prices, 0)")]))
    eventually(lambda: library.project.incidents(text="Incompatible return value"), 100)  # mypy has run
    library.agent.hook("PreToolUse", **call)
    library.agent.hook("PostToolUse", **call, tool_response={"stdout": ".  [100%]\n1 passed in 0.01s", "stderr": ""})

    assert library.stop() == ""
    assert library.verdicts()["pytest"] == "ok" and library.runs() == []


def test_a_newer_edit_ends_the_run_and_so_does_the_death_of_the_daemon(open_library):
    library = open_library(ONLY_PYTEST)
    library.apply(Change("hangs", [("src/till/cart.py", "return sum(prices)", "return __import__('time').sleep(600)")]))
    [first] = eventually(library.runs, 100)

    library.apply(Change("still hangs", [("src/till/cart.py", "sleep(600)", "sleep(601)")]))
    eventually(lambda: len(library.runs()) == 2 and not psutil.pid_exists(first), 100)

    assert psutil.Process(library.runs()[1]).nice() > 0
    started = psutil.Process(library.project.pid).children(recursive=True)
    os.kill(library.project.pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, started)))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

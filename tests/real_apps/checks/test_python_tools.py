"""ruff, mypy, pyright, pytest, Django's runner and unittest, for real. Each run also shows that nothing is written."""

import shutil
import subprocess

import pytest

from tests.real_apps.checks.python_rig import Tree
from vagus.plugins.check.project_checks.processes import CannotRun
from vagus.plugins.check.project_checks.tools.python import Django, Mypy, Pyright, Pytest, Ruff, Unittest
from vagus.plugins.check.shared.output.readers import python_checks, python_tests

CART = "src/shop/cart.py"
SHOP = {"src/shop/__init__.py": "", "src/shop/py.typed": "", CART: "def total(a: int) -> int:\n    return a + 1\n"}
BROKEN = {CART: "def total(a: int) -> int:\n    return a - 1\n"}
TEST = "from shop.cart import total\n\ndef test_total():\n    assert total(1) == 2\n"
PYTEST = {"pytest.ini": ""}


@pytest.fixture(autouse=True)
def few_plugins(monkeypatch):
    """In each new cache, pytest would take seconds to rewrite the others."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)


def said(result):
    return [(one.part or one.file, one.message) for one in result.problems]


def by_hand(tree, *words):
    ran = subprocess.run(
        [tree.root / ".venv/bin" / words[0], *words[1:]], cwd=tree.root, capture_output=True, text=True
    )
    return (ran.stdout + ran.stderr).splitlines()


def test_ruff_reports_mistakes_in_its_own_words_and_neither_fixes_nor_minds_style(tmp_path):
    settings = 'fix = true\nexclude = ["made.py"]\nlint.select = ["E", "F", "I", "D", "W"]\n'
    files = {"-a [1].py": "import sys\nimport os \nprint(sys)", "made.py": "import os\n", "cut.py": "def (:\n"}
    tree = Tree(tmp_path, {"ruff.toml": settings, **files}).install("ruff")
    results = tree.run(Ruff(), targets=[*files, "gone.py"])
    assert said(results["-a [1].py"]) == [("-a [1].py", "F401 `os` imported but unused")]
    assert {name: bool(one.read) for name, one in results.items() if not one.problems} == {
        "made.py": False,
        "gone.py": False,
    }
    assert results["cut.py"].cut_short
    seen = python_checks.TOOLS[0].read(by_hand(tree, "ruff", "check", "--no-fix", "--output-format=concise"))
    assert {*results["-a [1].py"].problems, *results["cut.py"].problems} <= set(seen.problems)


def test_ruff_with_broken_settings_gives_no_verdict(tmp_path):
    with pytest.raises(CannotRun, match="status 2"):
        Tree(tmp_path, {"ruff.toml": "[lint", "a.py": ""}).install("ruff").run(Ruff())


@pytest.mark.parametrize(
    ("tool", "settings"),
    [
        (Mypy(), {"mypy.ini": "[mypy]\nfiles = app\npretty = True\njunit_xml = report.xml\n"}),
        (Pyright(), {"pyrightconfig.json": '{"include": ["app"], "venvPath": ".", "venv": ".venv"} // ours'}),
    ],
    ids=["mypy", "pyright"],
)
def test_a_type_checker_reads_the_copy_of_a_package_that_is_installed_as_editable(tmp_path, tool, settings):
    app = {"app/main.py": "from shop.cart import total\n\nold: str = 1\nprice: int = total(1)\n", "other.py": ""}
    tree = Tree(tmp_path, SHOP | app | settings).install(tool.name, editable=["src"])
    tree.edit({CART: "def total(a: int) -> str:\n    return str(a)\n"})
    [now] = tree.run(tool, changed=("app/main.py", "other.py")).values()
    [before] = tree.run(tool, in_copy=True).values()
    assert [(one.file, one.line) for one in now.problems] == [("app/main.py", 3), ("app/main.py", 4)]
    assert now.read == ("app/main.py",)
    assert before.problems == now.problems[:1]


def test_mypy_is_cut_short_by_a_syntax_error(tmp_path):
    tree = Tree(tmp_path, {"mypy.ini": "", "a.py": "def (:\n"}).install("mypy")
    [result] = tree.run(Mypy(), changed=("a.py",)).values()
    assert result.cut_short
    assert ({one.file for one in result.problems}, result.read) == ({"a.py"}, ())


def test_pyright_fetches_no_node(tmp_path, home, monkeypatch):
    tree = Tree(tmp_path, {"pyrightconfig.json": "{}", "a.py": ""}).install("pyright")
    monkeypatch.setenv("PYRIGHT_PYTHON_GLOBAL_NODE", "0")
    monkeypatch.setenv("PYRIGHT_PYTHON_CACHE_DIR", str(tmp_path / "wrapper"))
    # Should it try, it reaches nothing.
    (home / ".nodeenvrc").write_text(f"[nodeenv]\nmirror = {tmp_path.as_uri()}\n")
    with pytest.raises(CannotRun, match="needs Node"):
        tree.run(Pyright())


def test_pytest_runs_every_ordered_test_and_writes_nothing_whatever_the_settings_say(tmp_path):
    options = "-x --lf -n auto --pdb --cov=shop --cov-report=html --cov-fail-under=100 --junitxml=j.xml --basetemp=t"
    files = {
        "pytest.ini": f"[pytest]\naddopts = -p xdist.plugin -p pytest_cov.plugin {options}\nlog_file = tests.log\n",
        "conftest.py": "collect_ignore = ['tests/test_ignored.py']\n",
        "tests/test_a.py": TEST
        + "def test_b(tmp_path, cache):\n    cache.set('a/b', 1)\n"
        + "import pytest\n@pytest.mark.e2e\ndef test_site(): 1 / 0\n@pytest.mark.skip\ndef test_later(): pass\n",
        "tests/test_cut.py": "def (:\n",
        "tests/test_ignored.py": "1 / 0\n",
        "tests/[id]/conftest.py": "1 / 0\n",
        "tests/[id]/test_c.py": "def test_c(): pass\n",
        "tests/test_not_ordered.py": "open('written', 'w')\n",
    }
    tree = Tree(tmp_path, SHOP | BROKEN | files).install("pytest", editable=["src"])
    results = tree.run(Pytest(), targets=[path for path in files if "/test_" in path][:-1])
    assert {path: (said(one), one.passed, bool(one.cut_short)) for path, one in results.items()} == {
        "tests/test_a.py": ([("tests/test_a.py::test_total", "assert 0 == 2")], ("tests/test_a.py::test_b",), False),
        "tests/test_cut.py": ([("tests/test_cut.py", "SyntaxError: invalid syntax")], (), True),
        "tests/test_ignored.py": ([], (), False),
        "tests/[id]/test_c.py": ([("tests/[id]/test_c.py", "ZeroDivisionError: division by zero")], (), True),
    }


def test_a_pytest_failure_is_what_the_agents_own_run_shows(tmp_path):
    files = {CART: "def total(a):\n    return a.price\n", "test_a.py": TEST + "def test_b(): assert 'a' == 'b'\n"}
    tree = Tree(tmp_path, SHOP | PYTEST | files).install("pytest", editable=["src"])
    result = tree.run(Pytest())["test_a.py"]
    assert said(result) == said(python_tests.TOOLS[0].read(by_hand(tree, "pytest")))
    assert result.problems[1].message == "AssertionError: assert 'a' == 'b'"
    assert [(one.file, one.line) for one in result.problems[0].frames] == [(CART, 2), ("test_a.py", 4)]


def test_a_conftest_that_fails_at_the_start_spares_the_other_folders(tmp_path):
    passing = "def test_it(): pass\n"
    files = {"test_a/conftest.py": "import gone\n", "test_a/test_a.py": passing, "test_b/test_b.py": passing}
    results = Tree(tmp_path, PYTEST | files).install("pytest").run(Pytest())
    assert said(results["test_a/test_a.py"]) == [("test_a/test_a.py", "ModuleNotFoundError: No module named 'gone'")]
    assert results["test_b/test_b.py"].passed == ("test_b/test_b.py::test_it",)


FINDER = """import sys
from importlib.util import spec_from_file_location

class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "shop" else None

sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("install", ["path", "finder"])
def test_pytest_and_its_subprocesses_import_the_copy_despite_an_editable_install(tmp_path, install):
    child = "[sys.executable, '-c', 'import shop.cart; assert shop.cart.total(1) == 2']"
    tests = f"{TEST}import subprocess, sys\ndef test_child():\n    subprocess.run({child}, check=True, cwd='/')\n"
    tree = Tree(tmp_path, SHOP | PYTEST | {"test_a.py": tests + "def test_other(): pass\n"})
    tree.install("pytest", editable=["src"] if install == "path" else [])
    if install == "finder":
        (tree.site_packages / "finder.py").write_text(FINDER.format(str(tree.root / "src/shop/__init__.py")))
        (tree.site_packages / "finder.pth").write_text("import finder")
    tree.edit(BROKEN | {"test_new.py": TEST})
    only = ("test_a.py::test_total", "test_a.py::test_child", "test_a.py::test_new", "test_new.py::test_total")
    results = tree.run(Pytest(), in_copy=True, only=only)
    assert (results["test_a.py"].passed, results["test_new.py"].passed) == (only[:2], ())


def test_a_test_that_is_skipped_in_the_copy_is_not_taken_to_have_passed(tmp_path):
    case = "import unittest\nclass ATest(unittest.TestCase):\n    def test_a(self): self.skipTest('no git')\n"
    tree = Tree(tmp_path, {"tests/test_a.py": case}).install()
    tree.edit({})
    assert tree.run(Unittest(), in_copy=True, only=("tests/test_a.py::ATest::test_a",))["tests/test_a.py"].cut_short


def test_a_copy_whose_tests_reach_the_present_code_gives_no_verdict(tmp_path):
    tree = Tree(tmp_path, SHOP | PYTEST).install("pytest")
    tree.write({"test_a.py": f"import runpy\ndef test_it():\n    runpy.run_path({str(tree.root / CART)!r})\n"})
    tree.edit(BROKEN)
    with pytest.raises(CannotRun, match=f"read {CART} from the project"):
        tree.run(Pytest(), in_copy=True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --of-a-missing-plugin"}, "unrecognized arguments"),
        ({"test_a.py": "import os\ndef test_it(): os._exit(0)\n"}, "ended with status 0"),
        (
            {"conftest.py": "class OperationalError(Exception): ...\nraise OperationalError('connection failed')"},
            "service",
        ),
    ],
    ids=["usage", "exit", "database"],
)
def test_pytest_without_a_verdict_says_why(tmp_path, files, cause):
    with pytest.raises(CannotRun, match=cause):
        Tree(tmp_path, PYTEST | {"test_a.py": ""} | files).install("pytest").run(Pytest())


PRICES = """\
def price(count):
    if count > 9:
        return 0
    else:
        return sum([
            1,
        ])

def in_a_child():
    return 1

def in_a_failure():
    return 2
"""
CASES = """\
import subprocess, sys, unittest
import prices

class PriceTest(unittest.TestCase):
    def test_1_fails(self):
        self.assertEqual(prices.price(1), prices.in_a_failure())

    def test_2_passes(self):
        prices.price(1)
        subprocess.run([sys.executable, "-c", "import prices; prices.in_a_child()"], check=True)
"""


@pytest.mark.parametrize("tool", [Pytest(), Unittest()], ids=["pytest", "unittest"])
def test_coverage_has_the_whole_statements_that_passing_tests_ran(tmp_path, tool):
    tree = Tree(tmp_path, {"prices.py": PRICES, "unused.py": "a = 1\n", "tests/test_prices.py": CASES})
    tree.install(*["pytest"] if tool.name == "pytest" else [])
    [result] = tree.run(tool, changed=("prices.py", "unused.py")).values()
    assert said(result) == [("tests/test_prices.py::PriceTest::test_1_fails", "AssertionError: 1 != 2")]
    assert [(one.file, one.ran) for one in result.coverage] == [("prices.py", ((1, 2), (4, 7), (9, 10), (12, 12)))]


def test_an_edit_of_the_same_size_and_time_is_not_hidden_by_bytecode(tmp_path):
    case = "import unittest, a\nclass ATest(unittest.TestCase):\n    def test_a(self): assert a.A\n"
    tree = Tree(tmp_path, {"a.py": "A = 1\n", "tests/test_a.py": case}).install()
    assert tree.run(Unittest())["tests/test_a.py"].passed
    tree.edit({"a.py": "A = 0\n"})
    shutil.copystat(tmp_path / "copy/a.py", tree.root / "a.py")
    assert tree.run(Unittest())["tests/test_a.py"].problems


SITE = {
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)\n",
    "settings.py": "INSTALLED_APPS = ['shop']\nDEFAULT_AUTO_FIELD = 'django.db.models.AutoField'\n"
    "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db.sqlite3'}}\n",
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\nclass Item(models.Model):\n    price = models.IntegerField()\n",
    "shop/test_cut.py": "class CutTest(TestCase:\n",
    "shop/tests.py": """from django.test import TestCase, tag
from shop.models import Item

class ItemTest(TestCase):
    def test_count(self):
        self.assertEqual(Item.objects.count(), 0)

    def test_price(self):
        with self.subTest():
            self.assertEqual(Item(price=1).price, 2)

    @tag("e2e")
    def test_site(self):
        self.fail()

class SetUpTest(TestCase):
    @classmethod
    def setUpTestData(cls):
        raise KeyError("a")

    def test_it(self):
        pass
""",
}


def test_django_reports_tests_classes_and_files_that_fail_and_runs_the_rest(tmp_path):
    tree = Tree(tmp_path, SITE).install("django-admin")
    results = tree.run(Django(), changed=("shop/models.py",))
    assert results["shop/test_cut.py"].cut_short
    assert said(results["shop/tests.py"]) == [
        ("shop/tests.py::ItemTest::test_price", "AssertionError: 1 != 2"),
        ("shop/tests.py::SetUpTest::setUpClass", "KeyError: 'a'"),
    ]
    assert results["shop/tests.py"].passed == ("shop/tests.py::ItemTest::test_count",)
    assert results["shop/tests.py"].coverage[0].ran == ((1, 3),)
    again = tree.run(Django(), only=("shop/tests.py::SetUpTest::setUpClass", "shop/tests.py::Gone::test_it"))
    assert (again["shop/tests.py"].problems, again["shop/tests.py"].passed) == (
        results["shop/tests.py"].problems[1:],
        (),
    )


@pytest.mark.parametrize(
    ("field", "message"),
    [("Gone()", "has no attribute 'Gone'"), ("DecimalField()", "(fields.E13")],
    ids=["load", "check"],
)
def test_a_django_project_that_does_not_start_fails_each_target(tmp_path, field, message):
    models = SITE["shop/models.py"].replace("IntegerField()", field)
    results = Tree(tmp_path, SITE | {"shop/models.py": models}).install("django-admin").run(Django())
    for target, result in results.items():
        [(part, text)] = said(result)
        assert (part, message in text, bool(result.cut_short)) == (target, True, True)

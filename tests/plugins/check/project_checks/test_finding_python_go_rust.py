"""Which checks a tree of Python, Go or Rust has, and their targets. No tool is run."""

import base64
import hashlib

import pytest

from vagus.plugins.check.project_checks.tools import compiled, python
from vagus.plugins.check.project_checks.tools.python.statements import Statements
from vagus.plugins.check.shared.packages import Packages

TOOLS = {tool.name: tool for tool in (*python.TOOLS, *compiled.TOOLS)}
CASE = "import unittest\nclass CartTest(unittest.TestCase): ...\n"
DJANGO = {"manage.py": "from django.core import management", "shop/__init__.py": "", "shop/tests.py": CASE}


def install(folder, *programs):
    folder.mkdir(parents=True, exist_ok=True)
    for program in programs:
        (folder / program).touch(0o755)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return tmp_path / "tree"


@pytest.fixture
def find(root):
    """Writes files, and gives each check by its name, with its command or obstacle and its targets."""

    def write_and_find(files, venv=()):
        for path, text in {".gitignore": ".venv\n", **files}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode())
        if venv:
            install(root / ".venv/bin", "python", *venv)
        packages = Packages(root)
        found = [(tool, check) for tool in TOOLS.values() for check in tool.find(packages)]
        return {
            one.name: (str(one.obstacle) or one.text, *filter(None, tool.targets(one, packages))) for tool, one in found
        }

    return write_and_find


def test_a_checker_that_is_merely_installed_is_not_offered(find):
    assert find({"a.py": "", "pyproject.toml": ""}, venv=["ruff", "mypy", "pyright"]) == {}


def test_a_tool_that_is_set_up_and_missing_is_an_obstacle(find):
    found = find({"test_a.py": "", "setup.cfg": "\ufeff[tool:pytest]\r\n[mypy]\r\n"}, venv=["pip"])
    assert {name: one[0] for name, one in found.items()} == {
        "mypy": "mypy is not installed in .venv",
        "pytest": "pytest is not installed in .venv",
    }


def test_without_an_environment_a_tool_that_is_set_up_comes_from_the_path(find, tmp_path):
    install(tmp_path / "bin", "ruff", "mypy")
    assert find({"a.py": "", "ruff.toml": ""}) == {"ruff": ("ruff check --no-fix --force-exclude", "a.py")}


def test_vagus_own_environment_on_the_path_is_not_the_projects(find, tmp_path, monkeypatch):
    install(tmp_path / "bin", "pytest")
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    assert "not installed" in find({"test_a.py": "", "pytest.ini": ""})["pytest"][0]


@pytest.mark.parametrize("manager", ["poetry", "pdm", "activated"])
def test_an_environment_outside_the_tree_is_named_without_its_path(find, root, tmp_path, monkeypatch, manager):
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(root.resolve())).digest()).decode()[:8]
    environment = tmp_path / f"envs/shop-{digest}-py3.12"
    install(environment / "bin", "python", "pytest")
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(environment.parent))
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    files = {"poetry": {"poetry.lock": ""}, "pdm": {".pdm-python": f"{environment}/bin/python"}}.get(manager, {})
    launcher = f"{manager} run " if files else ""
    assert find({"test_a.py": "", "pytest.ini": "", **files})["pytest"][0] == f"{launcher}python -m pytest"


@pytest.mark.parametrize(
    "text", ["[tool.mypy\n", "tool = 1", "[tool]\npytest = 1\nruff = []", "\0", "[project]\nname=[1]"]
)
def test_broken_settings_do_not_crash_finding(find, text):
    find({"test_a.py": "", "pyproject.toml": text, "setup.cfg": text, "tox.ini": "[pytest]\na\n b\n"}, venv=["pytest"])


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"mypy.ini": "[mypy]\nfiles = lib", "Makefile": "lint:\n\tmypy --strict $(FILES)\n"}, " --strict"),
        ({"Makefile": "mypy: deps\n\tuv run mypy --install-types --html-report out lib # shop\n"}, " lib"),
        ({"tox.ini": "[testenv]\ndeps =\n  mypy==1.0\n  mypy\ncommands = mypy {posargs:lib shop}"}, " lib shop"),
        (
            {".github/workflows/ci.yml": "- run: pip install mypy lib\n- run: mypy --strict -p shop"},
            " --strict -p shop",
        ),
        ({".pre-commit-config.yaml": "hooks:\n  - id: mypy\n"}, " shop"),
        ({"requirements-dev.txt": "mypy==1.0\n", "src/cart/a.py": ""}, " src"),
    ],
)
def test_mypy_gets_the_files_that_the_project_checks(find, files, arguments):
    sources = dict.fromkeys(["lib/a.py", "shop/__init__.py", "shop/cart/__init__.py", "tests/__init__.py"], "")
    assert find(sources | files, venv=["mypy"]) == {"mypy": (f".venv/bin/mypy{arguments}",)}


def test_basedpyright_stands_in_for_pyright(find):
    files = {"a.py": "", "pyproject.toml": '[dependency-groups]\ndev = ["basedpyright"]\n[tool.pyright]'}
    assert find(files, venv=["basedpyright", "pyright"]) == {"pyright": (".venv/bin/basedpyright",)}


def test_ruff_keeps_to_the_folders_that_the_project_lints(find):
    files = {"app/a.py": "", "tests/b.py": "", "scripts/lint.sh": "ruff check app --fix\nruff format .\n"}
    assert find(files, venv=["ruff"])["ruff"][1:] == ("app/a.py",)


def test_pytest_targets_follow_its_settings_and_leave_out_browsers_and_samples(find):
    settings = "[pytest]\ntestpaths = spec*\npython_files = check_*.py\naddopts = --ignore=specs/slow\n"
    others = ["check_a.py", "specs/test_a.py", "specs/slow/check_a.py", "specs/e2e/check_a.py", "specs/.x/check_a.py"]
    others += ["specs/fixtures/app/setup.py", "specs/fixtures/app/check_a.py"]
    files = {"pytest.ini": settings, "specs/check_中.py": "", "specs/check_b.py": "from playwright import sync_api"}
    assert find(files | dict.fromkeys(others, ""), venv=["pytest"]) == {
        "pytest": (".venv/bin/python -m pytest", "specs/check_中.py")
    }


WORKSPACE = {
    "pyproject.toml": "[tool.pytest.ini_options]\n[tool.mypy]\n",
    "Makefile": "lint:\n\tmypy api/app core\n",
    "core/pyproject.toml": '[project]\nname = "shop-core"\ndependencies = ["pytest"]',
    "core/test_a.py": "",
    "api/pyproject.toml": '[project]\nname = "api"\ndependencies = ["shop_core>=1"]\n[tool.pytest]\n[tool.mypy]',
    "api/app/__init__.py": "",
    "api/test_b.py": "",
    "examples/demo/pyproject.toml": "[tool.pytest]\n[tool.mypy]",
    "examples/demo/test_c.py": "",
}


def test_in_a_workspace_each_file_belongs_to_the_nearest_settings(find):
    assert find(WORKSPACE, venv=["pytest", "mypy"]) == {
        "mypy": (".venv/bin/mypy core",),
        "api: mypy": ("../.venv/bin/mypy app",),
        "pytest": (".venv/bin/python -m pytest", "core/test_a.py"),
        "api: pytest": ("../.venv/bin/python -m pytest", "api/test_b.py"),
    }


def test_a_member_is_affected_by_what_it_depends_on(find, root):
    find(WORKSPACE, venv=["pytest"])
    [check] = [one for one in TOOLS["pytest"].find(Packages(root)) if one.folder == "api"]
    paths = ["core/a.py", "uv.lock", "api/templates/a.html", "api/tests/expected.txt", "web/a.py", "api/README.md"]
    assert [path for path in paths if TOOLS["pytest"].is_affected_by(check, path)] == paths[:4]


def test_django_has_its_tests_with_the_settings_that_the_project_names(find):
    files = {"requirements.txt": "pytest\n", "Makefile": "test:\n\t./manage.py test --settings ci --keepdb\n"}
    assert find(DJANGO | files, venv=["django-admin", "pytest"]) == {
        "django": (".venv/bin/python manage.py test --noinput --settings=ci", "shop/tests.py")
    }


def test_tests_get_the_plain_variables_that_the_projects_command_sets(find, root):
    script = "A=1 true && APP_ENV=test PYTHONPATH=src KEY=$KEY coverage run -m pytest --ds=ci B=2\n"
    find({"test_a.py": "", "scripts/test.sh": script}, venv=["pytest"])
    [check] = TOOLS["pytest"].find(Packages(root))
    assert (check.variables, check.words[-1]) == ({"APP_ENV": "test", "PYTHONPATH": "src"}, "--ds=ci")


def test_pyright_is_not_offered_as_a_mere_requirement_beside_mypy(find):
    assert list(find({"a.py": "", "mypy.ini": "", "requirements.txt": "pyright"}, venv=["mypy", "pyright"])) == ["mypy"]


def test_a_django_project_that_uses_pytest_has_only_that(find):
    files = {"requirements.txt": "pytest-django\n", "shop/test_a.py": CASE}
    assert list(find(DJANGO | files, venv=["django-admin", "pytest"])) == ["pytest"]


def test_unittest_leaves_out_scripts_that_are_only_named_like_tests(find):
    files = {"tests/test_a.py": CASE, "tests/test_deploy.py": "deploy()", "test_mail.py": CASE}
    assert find(files, venv=["pip"]) == {"unittest": (".venv/bin/python -m unittest", "tests/test_a.py")}


def test_each_go_module_has_its_own_test_files(find, tmp_path):
    install(tmp_path / "bin", "go")
    files = ["go.mod", "a_test.go", "cart/a_test.go", "e2e/a_test.go", "_old/a_test.go", "testdata/go.mod"]
    files += ["testdata/a.go", "tool/go.mod", "tool/a_test.go", "tool/vendor/modules.txt", "tool/vendor/x/a_test.go"]
    helpers = {"main_test.go": "func TestMain(m *testing.M) {}\nfunc Testify() {}\n"}
    assert find(dict.fromkeys(files, "func TestIt(t *testing.T) {}\n") | helpers) == {
        "go vet": ("go vet -mod=readonly ./...",),
        "tool: go vet": ("go vet -mod=vendor ./...",),
        "go test": ("go test -mod=readonly", "a_test.go", "cart/a_test.go"),
        "tool: go test": ("go test -mod=vendor", "tool/a_test.go"),
    }


def test_a_go_module_is_affected_by_one_that_replaces_a_dependency(find, root):
    find({"api/go.mod": "replace x => ../core\n", "api/a.go": ""})
    [check] = TOOLS["go vet"].find(Packages(root))
    assert (str(check.obstacle), check.depends_on) == ("go is not on the PATH", ("core",))


def test_each_cargo_workspace_is_checked_once_if_it_has_a_lock_file(find, tmp_path):
    install(tmp_path / "bin", "cargo")
    files = ["a/Cargo.lock", "a/x/Cargo.toml", "a/x/tests/e2e.rs", "a/x/tests/cart.rs", "b/Cargo.toml"]
    assert find({"a/Cargo.toml": "[workspace]\n", **dict.fromkeys(files, "")}) == {
        "a: cargo check": ("cargo check --workspace --locked --offline",),
        "a: cargo test": ("cargo test --workspace --locked --offline --no-fail-fast --bins --test=cart",),
        "b: cargo check": ("there is no Cargo.lock, and cargo would write one",),
        "b: cargo test": ("there is no Cargo.lock, and cargo would write one",),
    }


SOURCE = """\
@route(
    "/",
)
def page(
    request,
):
    global seen
    try:
        a = 1
    except (
        KeyError
    ):
        a = 2
    finally:
        a = 3
    match a:
        case 1:
            return 1
        case _:
            return 2
"""


@pytest.mark.parametrize(
    ("reported", "ran"),
    [([1], ((1, 6),)), ([9, 15], ((7, 9), (14, 15))), ([11], ((7, 7), (10, 12))), ([16, 17], ((7, 7), (16, 17)))],
)
def test_a_reported_line_counts_for_its_whole_statement_and_no_other(tmp_path, reported, ran):
    (tmp_path / "a.py").write_text(SOURCE)
    assert Statements(tmp_path / "a.py").around(reported) == ran

"""The samples in tests/data/commands are what the tools really printed, with the project in /home/dev/app."""

import json
from pathlib import Path

import pytest

from tests.support.project import write_files
from vagus.bus.topics.incidents import ListIncidents, ReportCommand
from vagus.plugins.check.command_output.reports import reports_of
from vagus.testing import open_test_kernel

SAMPLES = Path(__file__).parents[3] / "data" / "commands"

PYTEST = {
    "shop/cart.py:5": "KeyError: 'price'",
    "tests/test_cart.py:14": "AssertionError: assert 4 == 2",
    "shop/cart.py:20": "ValueError: the cart is incomplete",
    "tests/test_cart.py:27": "RuntimeError: no stock",
}
UNITTEST = {"shop/cart.py:5": "KeyError: 'price'", "unit/test_cart.py:12": "Lists differ"}
RUFF = {"typed/prices.py:1": "F401 `os` imported", "typed/prices.py:8": "F821 Undefined name"}
TSC = {"ts/weight.ts:2": "TS2322: Type 'number'", "ts/weight.ts:3": "TS2339: Property 'size'"}
THROWN = {"web/tax.js:2": "price"}
NODE_TEST = {**THROWN, "nt/tax.test.js:10": "2 == 3", "nt/gone.test.js:1": "Cannot find module './gone.js'"}
CARGO = {"rs/src/lib.rs:3": "`Option::unwrap()`", "rs/src/lib.rs:18": "assertion `left == right` failed"}
GO = {"go/cart/cart_test.go:12": "Last() = 2, want 3", "go/cart/cart.go:6": "panic: runtime error: index out of range"}

#: For each sample: the command, and the place and some words of each incident.
FAILURES = {
    "pytest": ("python -m pytest", PYTEST),
    "pytest-short": ("uv run pytest -q --tb=short", PYTEST),
    "pytest-collect": ("pytest", {"broken/test_import.py:1": "ImportError", "broken/test_syntax.py:1": "SyntaxError"}),
    "unittest": ("python -m unittest", UNITTEST),
    "django": ("python manage.py test", UNITTEST),
    "python": ("python main.py", {"shop/cart.py:20": "ValueError: the cart is incomplete"}),
    "python-group": ("python group.py", {"shop/cart.py:5": "KeyError: 'price'"}),
    "python-syntax": ("python broken/test_syntax.py", {"broken/test_syntax.py:1": "SyntaxError"}),
    "ipython": ("ipython run.py", {"shop/cart.py:5": "KeyError: 'price'"}),
    "ruff-concise": ("ruff check --output-format concise", RUFF),
    "ruff-format": ("ruff format --check", {"group.py:3": "would be reformatted"}),
    "mypy": ("mypy .", {"typed/prices.py:5": "Incompatible return value", "typed/prices.py:8": "is not defined"}),
    "pyright": ("npx pyright", {"typed/prices.py:5": "not assignable", "typed/prices.py:8": "is not defined"}),
    "tsc": ("npx tsc --noEmit", TSC),
    "tsc-pretty": ("npm run typecheck", TSC),
    "vue-tsc": ("pnpm vue-tsc", {**TSC, "ts/Price.vue:5": "Property 'prize'"}),
    "eslint": ("npx eslint .", {"lint/a.js:2": "no-undef", "lint/b.js:1": "Parsing error"}),
    "biome": (
        "bun run lint",
        {"lint/a.js:3": "noDebugger", "lint/b.js:1": "before its", "lint/c.js:2": "not formatted"},
    ),
    "jest": (
        "npm test",
        {
            **THROWN,
            "jest/tax.test.js:10": "Expected: 3; Received: 2",
            "jest/gone.test.js:1": "Cannot find module",
            "jest/syntax.test.js:1": "Unexpected token",
        },
    ),
    "vitest": (
        "npx vitest run",
        {
            **THROWN,
            "vitest/tax.test.js:10": "expected 2 to be 3",
            "vitest/gone.test.js:1": "Cannot find module",
            "vitest/late.test.js:3": "too late",
        },
    ),
    "bun": ("bun test", {**THROWN, "bun/tax.test.js:10": "Received: 2", "bun/gone.test.js:1": "Cannot find module"}),
    "mocha": ("npx mocha", {**THROWN, "mocha/tax.test.js:10": "2 == 3"}),
    "playwright": ("npx playwright test", {**THROWN, "pw/tax.spec.js:10": "Received: 2"}),
    "node-tap": ("node --test", NODE_TEST),
    "node-spec": ("node --test", NODE_TEST),
    "node-crash": ("node crash.js", {"crash.js:2": "Error: no tax"}),
    "bun-crash": ("bun crash.js", {"web/tax.js:2": "TypeError"}),
    "node-syntax": ("node esm/syntax.mjs", {"esm/syntax.mjs:3": "SyntaxError: Unexpected token"}),
    "node-badname": ("node esm/badname.mjs", {"esm/badname.mjs:2": "does not provide an export"}),
    "node-quoted": ("node esm/quoted.mjs", {"esm/quoted.mjs:2": "upstream said"}),
    "node-missing": ("node esm/missing.mjs", {"": "ERR_MODULE_NOT_FOUND"}),
    "cargo-test": ("cd rs && cargo test", CARGO),
    "cargo-nocapture": ("cd rs && cargo test -- --nocapture", CARGO),
    "cargo-build": ("cd rs && cargo build", {"rs/src/lib.rs:8": "error[E0308]: mismatched types"}),
    "rust": ("cd rs && cargo run", {"rs/src/stock.rs:3": "`Option::unwrap()`"}),
    "go-test": ("cd go && go test ./...", {**GO, "go/stock/stock.go:4": "undefined: missing"}),
    "go-test-v": ("cd go && go test -v ./cart", GO),
    "go-run": ("cd go && go run .", {"go/cart/cart.go:6": "index out of range"}),
    "go-vet": ("cd go && go vet ./...", {"go/stock/stock.go:4": "undefined: missing"}),
    "javac": ("javac jv/bad/Bad.java", {"jv/bad/Bad.java:2": "cannot find symbol"}),
    "java": ("java com.acme.Ledger", {"jv/src/com/acme/Ledger.java:5": "NumberFormatException"}),
    "maven-compile": ("mvn test", {"mv/src/main/java/com/acme/Cart.java:5": "cannot find symbol"}),
    "maven": (
        "cd mv && mvn test",
        {"mv/src/main/java/com/acme/Cart.java:5": "NullPointer", "mv/src/test/java/com/acme/CartTest.java:8": "<3>"},
    ),
    "exunit": ("cd ex && mix test", {"ex/lib/cart.ex:3": "KeyError", "ex/test/cart_test.exs:9": "Assertion with =="}),
    "elixir-compile": ("cd ex && mix test", {"ex/broken/bad_test.exs:3": "undefined function missing/1"}),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("commands").resolve() / "my 店"
    files = {place.partition(":")[0] for _, places in FAILURES.values() for place in places if place}
    write_files(root, dict.fromkeys([*files, "esm/rates.mjs"], "".join(f"line({n})\n" for n in range(1, 40))))
    write_files(root, {"bun/gone.test.js": 'import "./gone.js";\n'})
    scripts = {"test": "jest", "typecheck": "tsc --noEmit", "lint": "eslint lint", "check": "npm run lint && tsc"}
    write_files(
        root, {"package.json": json.dumps({"scripts": scripts}), "tsconfig.json": "{}", "web/tsconfig.json": "{}"}
    )
    return root


def sample(name, root):
    return (SAMPLES / f"{name}.txt").read_text("utf-8").replace("/home/dev/app", str(root))


def read(root, command, output, failed=False):
    return reports_of(ReportCommand(command, failed, output), root)


def problems(root, command, output, failed=False):
    return [problem for report in read(root, command, output, failed) for problem in report.problems]


def place_of(incident):
    return f"{incident.location.file}:{incident.location.line}" if incident.location else ""


@pytest.mark.parametrize("name", FAILURES)
async def test_each_real_failure_is_one_incident_with_its_line(root, name, mock_clock):
    command, expected = FAILURES[name]
    async with open_test_kernel("incident_tracker", root=root) as kernel:
        opened = await kernel.ask(ReportCommand(command, True, f"Exit code 1\n{sample(name, root)}"))
    assert sorted(map(place_of, opened.incidents)) == sorted(expected)
    assert all(expected[place_of(one)] in one.message and one.kind == "command" for one in opened.incidents)


@pytest.mark.parametrize("name", FAILURES)
def test_a_pipe_an_unknown_status_or_other_line_ends_hide_no_failure(root, name):
    command, output = FAILURES[name][0], sample(name, root)
    expected = problems(root, command, output, failed=True)
    assert problems(root, f"{command} 2>&1 | tail -n 500", output) == expected
    assert problems(root, command, output, failed=None) == expected
    assert problems(root, command, "\ufeff" + output.replace("\n", "\r\n"), failed=True) == expected
    prefixed = "".join(f"@shop/web:test: {line}\n" for line in output.splitlines())
    assert problems(root, command, prefixed, failed=True) == expected


@pytest.mark.parametrize(
    "command",
    [
        "cat ci.log",
        "tail -50 out.txt | grep -v x; ls",
        "git show HEAD:log",
        "gh run view 1 --log",
        "docker compose logs",
    ],
)
def test_output_that_was_merely_shown_is_no_failure(root, command):
    assert [
        name for name in FAILURES for failed in (True, False) if read(root, command, sample(name, root), failed)
    ] == []


def test_a_program_that_succeeds_may_print_anything(root):
    assert [name for name in FAILURES if problems(root, "python show.py", sample(name, root))] == []


@pytest.mark.parametrize("name", ["pytest-passing", "unittest-passing", "jest-passing", "vitest-passing"])
@pytest.mark.parametrize(("pipe", "failed"), [("", False), (" | tail -99", False), ("", True)])
def test_what_passing_tests_log_is_no_failure(root, name, pipe, failed):
    reports = read(root, f"make all{pipe}", sample(name, root), failed)
    assert reports[0].complete and not any(report.problems or report.unlisted for report in reports)


def test_a_checkers_output_inside_a_test_is_no_failure(root):
    logged = sample("pytest-passing", root).replace("ERROR    root", sample("mypy", root) + "ERROR")
    assert problems(root, "pytest", logged) == []


def test_a_throwaway_script_and_another_projects_tests_are_not_the_projects_failures(root):
    trace = 'Traceback (most recent call last):\n  File "/tmp/try.py", line 1, in <module>\nKeyError: 1'
    assert problems(root, "python /tmp/try.py", trace, failed=True) == []
    assert read(root, "cd ../other && pytest", sample("pytest", root), failed=True) == []


@pytest.mark.parametrize("name", FAILURES)
def test_output_that_lost_a_failure_to_head_or_tail_clears_nothing(root, name):
    command, lines = FAILURES[name][0], sample(name, root).splitlines()
    whole = {one.source: len(one.problems) for one in read(root, command, "\n".join(lines), failed=True)}
    for count in range(1, len(lines), 1 + len(lines) // 12):
        for program, kept in (("head", lines[:count]), ("tail", lines[-count:])):
            for report in read(root, f"{command} | {program} -{count}", "\n".join(kept)):
                assert report.source != "command"
                assert not report.complete or len(report.problems) >= whole.get(report.source, 0), (program, count)


def test_pytests_summary_alone_names_each_failure(root):
    found = problems(root, "pytest | tail -5", "\n".join(sample("pytest", root).splitlines()[-5:]))
    assert [(one.message, one.part) for one in found][:1] == [("KeyError: 'price'", "tests/test_cart.py::test_empty")]
    assert len(found) == 4
    assert [one.line for one in problems(root, "pytest", sample("pytest-line", root), True)] == [5, 14, 20, None]


def test_ruffs_full_format_is_read(root):
    found = problems(root, "ruff check", sample("ruff", root), failed=True)
    assert [(one.file, one.line, one.message[:4]) for one in found[2:]] == [
        ("typed/prices.py", 1, "F401"),
        ("typed/prices.py", 8, "F821"),
    ]


def test_an_error_before_a_gap_is_not_joined_to_a_verdict_after_it(root):
    output = sample("bun", root).replace(
        "(pass) tax > logs and passes [4.33ms]\n", "... [900 characters truncated] ...\n"
    )
    output = output.replace("TypeError: undefined is not an object (evaluating 'order.lines[0].price')\n", "")
    assert problems(root, "bun test", output, failed=True)[0].message == "tax > empty order failed"


def test_warnings_count_only_if_they_fail_the_check(root):
    strict = sample("eslint", root) + "ESLint found too many warnings (maximum: 0).\n"
    assert len(problems(root, "eslint --max-warnings 0", strict, failed=True)) == 3
    assert len(problems(root, "npm run lint", "$ biome check --error-on-warnings\n" + sample("biome", root), True)) == 5


@pytest.mark.parametrize(
    ("output", "place"),
    [
        ("src/a.c:3:5: error: expected ';'", ("src/a.c", 3)),
        ("Shop/Cart.cs(3,5): error CS0103: The name does not exist", ("Shop/Cart.cs", 3)),
        ("./app/(shop)/page.tsx:3:5\nType error: Property 'x' does not exist.", ("./app/(shop)/page.tsx", 3)),
        (r"C:\my app\a.ts(3,5): error TS2304: Cannot find name 'x'.", (r"C:\my app\a.ts", 3)),
        ("CartTest > empty() FAILED\n    java.lang.NullPointerException at CartTest.java:3", ("CartTest.java", 3)),
        ("┃ [R] ↘ Prefer an implicit try.\n┃       lib/cart.ex:3:5 #(Cart.total)", ("lib/cart.ex", 3)),
        ("lib/cart.ex:3:5:pattern_match\nThe pattern can never match the type.", ("lib/cart.ex", 3)),
    ],
)
def test_formats_written_after_their_tools(root, output, place):
    assert [(one.file, one.line) for one in problems(root, "make", output, failed=True)] == [place]


PASSED = "3 passed in 0.1s"


@pytest.mark.parametrize(
    ("name", "first", "then", "output", "left"),
    [
        ("pytest", "pytest", "python -m pytest -q 2>&1 | tail -1", PASSED, 0),
        ("pytest", "pytest", "pytest tests/test_cart.py", PASSED, 0),
        ("pytest", "pytest", "cd tests && pytest", PASSED, 0),
        ("pytest", "pytest", "pytest tests/test_cart.py::TestSums::test_two", PASSED, 3),
        ("pytest", "pytest", "pytest unit", PASSED, 4),
        ("pytest", "pytest", "pytest -k other", PASSED, 4),
        ("pytest", "pytest -k cart", "pytest -k cart | tail", PASSED, 0),
        ("pytest", "pytest", "pytest | tail -1", "no tests ran in 0.1s", 4),
        ("pytest", "pytest", "pytest | tail -1", "1 failed, 3 passed in 0.1s", 4),
        ("pytest", "pytest", "pytest > log; echo done", "done", 4),
        ("pytest", "pytest", "ruff check", "All checks passed!", 4),
        ("pytest", "make test", "make test", "", 0),
        (
            "unittest",
            "python -m unittest",
            "python -m unittest unit.test_cart.CartTest.test_sum",
            "Ran 1 test in 0.1s\n\nOK",
            1,
        ),
        ("tsc", "npx tsc", "npm run typecheck", "> tsc --noEmit", 0),
        ("tsc", "npx tsc", "npm run check", "", 0),
        ("tsc", "npx tsc", "npx tsc --noEmit | head", "", 0),
        ("tsc", "npx tsc", "npx tsc --noEmit | grep other.ts", "", 2),
        ("tsc", "npx tsc", "npx tsc 2>&1 | head", "sh: tsc: not found", 2),
        ("tsc", "npx tsc", "npx tsc -p web", "", 2),
        ("tsc", "npx tsc", "npx tsc --version", "Version 5.9.3", 2),
        ("tsc", "git commit -m 'one'", "git add -A && git commit -m 'two'", "[main 1a2b3c] two", 0),
        ("tsc", "tracker sync && git commit -m 'one'", "git commit -m 'two' && tracker close 1", "", 0),
        ("tsc", "git commit -m 'one'", "git commit -m 'two' 2>&1 | tail -2", "[main 1a2b3c4] two\n 1 file changed", 0),
        ("tsc", "git commit -m 'one'", "git commit --no-verify -m 'two'", "[main 1a2b3c4] two", 2),
        ("pytest", "ruff check && pytest -k cart", "pytest -k cart", PASSED, 0),
        ("vue-tsc", "vue-tsc", "tsc", "", 1),
        ("eslint", "eslint .", "eslint lint/a.js", "", 1),
        ("eslint", "eslint .", "npm run lint", "", 0),
        ("jest", "jest", "npm test -- jest/tax.test.js", "Tests:       3 passed, 3 total", 2),
        ("go-test-v", "cd go && go test ./...", "cd go && go test ./stock", "ok  \texample.com/shop/stock\t0.1s", 2),
        ("go-test-v", "cd go && go test ./cart", "cd go && go test ./...", "ok  \texample.com/shop/cart\t0.1s", 0),
        ("go-test-v", "cd go && go test ./...", "cd go && go test ./... | head -1", "ok  \texample.com/shop\t0.1s", 2),
        ("cargo-test", "cd rs && cargo test", "cd rs && cargo build", "    Finished `dev` target(s) in 1s", 2),
        ("python", "python main.py", "python main.py", "fine", 0),
        ("python", "python main.py", "python other.py", "fine", 1),
    ],
)
async def test_a_clean_run_clears_only_what_it_covered(root, name, first, then, output, left, mock_clock):
    async with open_test_kernel("incident_tracker", root=root) as kernel:
        await kernel.ask(ReportCommand(first, True, sample(name, root)))
        await kernel.ask(ReportCommand(then, False, output))
        assert (await kernel.ask(ListIncidents())).total == left


def test_an_unknown_status_is_no_pass(root):
    assert not any(one.complete for one in read(root, "npx tsc", "Command running in background", failed=None))


def test_a_run_that_stopped_at_its_first_failure_clears_nothing(root):
    assert [one.complete for one in read(root, "pytest -x", sample("pytest", root), failed=True)] == [False]

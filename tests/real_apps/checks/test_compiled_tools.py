"""Go's and Rust's tools, for real. Each run also shows that nothing is written."""

import os
import shutil
from pathlib import Path

import pytest

from tests.real_apps.checks.python_rig import Tree
from vagus.plugins.check.project_checks.processes import CannotRun
from vagus.plugins.check.project_checks.tools.compiled import CargoCheck, CargoTest, GoTest, GoVet

#: rustup's cargo needs it under any HOME.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


@pytest.fixture
def go(monkeypatch, tmp_path_factory):
    if not shutil.which("go"):
        pytest.skip("needs Go")
    monkeypatch.setenv("GOCACHE", os.environ.get("GOCACHE", str(tmp_path_factory.getbasetemp() / "go")))
    monkeypatch.setenv("GOPATH", str(tmp_path_factory.getbasetemp() / "gopath"))
    monkeypatch.setenv("GOFLAGS", "-mod=mod")


@pytest.fixture
def cargo(monkeypatch, tmp_path):
    if not shutil.which("cargo"):
        pytest.skip("needs cargo")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))


def places(result):
    return [(one.part, one.frames[0].file if one.frames else one.file) for one in result.problems]


MODULE = {"api/go.mod": "module example.test/shop\n\ngo 1.19\n"}
CART = """package shop

const Tax = 1

func Total(a int) int {
	if a > 9 {
		return 0
	}
	return a + Tax
}
"""


def go_test(package, *bodies):
    functions = "".join(f"\nfunc Test{name}(t *testing.T) {{\n{body}\n}}\n" for name, body in bodies)
    return f'package {package}\n\nimport "testing"\n{functions}'


def test_go_vet_reports_findings_and_is_cut_short_only_by_what_does_not_compile(tmp_path, go):
    files = {
        "api/a.go": "package shop\n\nfunc A(a int) {\n\ta = a\n}\n",
        "api/b.go": "//go:build never\n\npackage shop\n",
    }
    tree = Tree(tmp_path, MODULE | files)
    [result] = tree.run(GoVet(), changed=tuple(files)).values()
    assert [(one.file, one.line, one.message[:15]) for one in result.problems] == [("api/a.go", 4, "self-assignment")]
    assert (result.read, result.cut_short) == (("api/a.go",), "")
    tree.edit({"api/a.go": "package shop\n\nvar A int = gone\n"})
    [broken] = tree.run(GoVet()).values()
    assert (places(broken), bool(broken.cut_short)) == ([("", "api/a.go")], True)
    assert tree.run(GoVet(), in_copy=True)[""].problems == result.problems


def test_go_downloads_no_module(tmp_path, go):
    digest = "h1:" + "A" * 43 + "="
    files = {
        "api/go.mod": MODULE["api/go.mod"] + "\nrequire example.test/gone v1.0.0\n",
        "api/go.sum": f"example.test/gone v1.0.0 {digest}\nexample.test/gone v1.0.0/go.mod {digest}\n",
        "api/a.go": 'package shop\n\nimport _ "example.test/gone"\n',
    }
    with pytest.raises(CannotRun, match="go mod download"):
        Tree(tmp_path, files).run(GoVet())


def test_go_test_reports_each_file_whatever_happens_to_the_others(tmp_path, go):
    subtests = 't.Run("ok", func(t *testing.T) {})\nt.Run("a b", func(t *testing.T) { t.Error("got", Total(1)) })'
    files = {
        "api/cart.go": CART,
        "api/cart_test.go": go_test("shop", ("Total", subtests), ("Silent", "t.Fail()")),
        "api/sound_test.go": go_test("shop", ("Sound", "")),
        "api/cut/a_test.go": 'package cut\n\nimport _ "example.test/shop/gone"\n\nfunc TestA() {}\n',
        "api/panics/a.go": "package panics\n\nfunc At(i int) int { return []int{}[i] }\n",
        "api/panics/a_test.go": go_test("panics", ("At", 't.Run("one", func(t *testing.T) { At(1) })')),
        "api/tagged/a_test.go": "//go:build never\n\n" + go_test("tagged", ("A", "t.Fail()")),
    }
    results = Tree(tmp_path, MODULE | files).run(GoTest())
    assert {target: (places(one), one.passed, bool(one.cut_short)) for target, one in results.items()} == {
        "api/cart_test.go": (
            [
                ("api/cart_test.go::TestTotal/a_b", "api/cart_test.go"),
                ("api/cart_test.go::TestSilent", "api/cart_test.go"),
            ],
            ("api/cart_test.go::TestTotal/ok",),
            False,
        ),
        "api/sound_test.go": ([], ("api/sound_test.go::TestSound",), False),
        "api/cut/a_test.go": ([("api/cut/a_test.go", "api/cut/a_test.go")], (), True),
        "api/panics/a_test.go": ([("api/panics/a_test.go::TestAt/one", "api/panics/a.go")], (), True),
        "api/tagged/a_test.go": ([], (), False),
    }
    assert [one.message for one in results["api/cart_test.go"].problems] == ["got 2", "TestSilent failed"]


def test_go_test_watches_the_changed_lines_and_reruns_only_the_named_tests_anew(tmp_path, go):
    # Go's cache knows of no file outside the module.
    counting = f'f, _ := os.CreateTemp("{tmp_path}", "ran")\nf.Close()\nTotal(1)'
    tests = go_test("shop", ("Total", counting), ("TotalToo", "")).replace('"testing"', '("os"; "testing")')
    tree = Tree(tmp_path, {"go.mod": MODULE["api/go.mod"], "cart.go": CART, "cart_test.go": tests})
    tree.write({"other_test.go": go_test("shop", ("Other", "Total(10)"))})
    ran = tree.run(GoTest(), targets=["cart_test.go"], changed=("cart.go", "other_test.go"))
    [coverage] = ran["cart_test.go"].coverage
    lines = {line for first, last in coverage.ran for line in range(first, last + 1)}
    assert (coverage.file, lines & {3, 6, 7, 9}) == ("cart.go", {3, 6, 9})
    for _ in range(2):
        again = tree.run(GoTest(), only=("cart_test.go::TestTotal", "cart_test.go::TestGone/a"))
        assert [part for one in again.values() for part in one.passed] == ["cart_test.go::TestTotal"]
    assert len(list(tmp_path.glob("ran*"))) == 3


def test_a_go_test_that_is_skipped_in_the_copy_is_not_taken_to_have_passed(tmp_path, go):
    tree = Tree(tmp_path, MODULE | {"api/a_test.go": go_test("shop", ("A", "t.Skip()"))})
    tree.edit({})
    assert tree.run(GoTest(), in_copy=True, only=("api/a_test.go::TestA/one",))["api/a_test.go"].cut_short


LIBRARY = """/// ```
/// assert_eq!(shop::total(1), 2);
/// ```
pub fn total(a: u8) -> u8 {
    a + 1
}

#[test]
fn adds() {
    assert!(total(1) == 2, "wrong total");
}

#[test]
#[should_panic]
fn panics() {
    panic!()
}
"""
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\n',
    "Cargo.lock": 'version = 3\n\n[[package]]\nname = "shop"\nversion = "0.1.0"\n',
    "shop/Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "shop/src/lib.rs": LIBRARY,
}


def test_cargo_check_keeps_the_project_and_its_copy_apart_in_one_target_folder(tmp_path, cargo):
    files = {"shop/src/lib.rs": "mod used;\n", "shop/src/used.rs": "", "shop/src/unused.rs": ""}
    tree = Tree(tmp_path, WORKSPACE | files)
    tree.edit({"shop/src/used.rs": 'const A: u8 = "";\n'})
    assert tree.run(CargoCheck(), in_copy=True, changed=tuple(files))[""].read == tuple(files)[:2]
    [now] = tree.run(CargoCheck()).values()
    assert [(one.file, one.message) for one in now.problems] == [("shop/src/used.rs", "error[E0308]: mismatched types")]
    assert not (tmp_path / "cache of the copy/target").exists()


def test_cargo_leaves_an_outdated_lock_file_alone(tmp_path, cargo):
    with pytest.raises(CannotRun, match="--locked"):
        Tree(tmp_path, WORKSPACE | {"Cargo.lock": "version = 3\n"}).run(CargoCheck())


def test_cargo_test_reports_the_failures_of_every_program_and_reruns_one_in_the_copy(tmp_path, cargo):
    crashing = "#[test]\nfn ends() {\n    std::process::abort()\n}\n"
    tree = Tree(tmp_path, WORKSPACE | {"shop/tests/crash.rs": crashing})
    tree.edit({"shop/src/lib.rs": LIBRARY.replace("a + 1", "a - 1")})
    [now] = tree.run(CargoTest()).values()
    assert places(now) == [
        ("shop/src/lib.rs::adds", "shop/src/lib.rs"),
        ("shop/tests/crash.rs", "shop/tests/crash.rs"),
        ("shop/src/lib.rs::doc total", "shop/src/lib.rs"),
    ]
    assert (now.problems[0].message, now.passed) == ("wrong total", ("shop/src/lib.rs::panics",))
    assert now.cut_short
    [before] = tree.run(CargoTest(), in_copy=True, only=("shop/src/lib.rs::adds", "shop/src/lib.rs::gone")).values()
    assert (before.problems, before.passed) == ((), ("shop/src/lib.rs::adds",))

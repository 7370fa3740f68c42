"""Each kind of convention is learned from nine places, and the tenth that breaks it is found."""

import pytest

from tests.support.project import write_files
from vagus import start_in_thread
from vagus.bus.topics.code import CheckPatterns

CASES = {
    "functions": ("py", "def load_part_x{n}(): pass", "def loadLast(): pass", "loadLast is in camelCase"),
    "camel functions": ("ts", "function loadPart{n}() {{}}", "function load_last() {}", "load_last is in snake_case"),
    "capitals": ("py", "def load_part_x{n}(): pass", "def LoadLast(): pass", "LoadLast is in PascalCase"),
    "exports": ("go", "func LoadPart{n}() {{}}", "func load_last() {}", "load_last is in snake_case"),
    "types": ("rs", "struct CartLine{n};", "struct cart_last;", "cart_last is in snake_case"),
    "variables": ("js", "let netPrice{n} = 1", "let net_last = 1", "net_last is in snake_case"),
    "subclasses": ("java", "class A{n}Error extends Fault {{}}", "class Late extends Fault {}", "not end in Error"),
    "awaited": ("js", "await save({n})", "save(0)", "is not awaited"),
    "entered": ("py", "with lease({n}): pass", "lease(0)", "makes sure that lease() is closed"),
    "checked": ("ts", "if (find({n})) {{}}", "find(0).name", "without a check"),
    "kept": ("py", "print(tax({n}))", "def tax(n): pass\ntax(0)", "thrown away"),
    "caught": ("js", "try {{ parse({n}) }} catch {{}}", "parse(0)", "not caught"),
}


def departures(root, files):
    write_files(root, files)
    with start_in_thread(root, plugins=["pattern_learner"]) as kernel:
        return [(one.file_path, one.message) for one in kernel.ask(CheckPatterns()).anomalies]


@pytest.mark.parametrize(("suffix", "usual", "odd", "fault"), CASES.values(), ids=CASES)
def test_a_departure_is_found(tmp_path, suffix, usual, odd, fault):
    files = {f"usual.{suffix}": "\n".join(usual.format(n=n) for n in range(9)), f"odd.{suffix}": odd}
    [(path, message)] = departures(tmp_path, files)
    assert path == f"odd.{suffix}" and fault in message


@pytest.mark.parametrize(("joint", "odd"), [("-", "cart_last"), ("_", "cartLast")])
def test_a_file_is_named_like_the_others(tmp_path, joint, odd):
    files = dict.fromkeys([*(f"cart{joint}part{n}.ts" for n in range(9)), f"{odd}.ts", "CartPage.ts"], "f()")
    assert [path for path, _ in departures(tmp_path, files)] == [f"{odd}.ts"]


def test_a_component_may_have_a_capital(tmp_path):
    usual = "\n".join(f"function loadPart{n}() {{}}" for n in range(9))
    assert not departures(tmp_path, {"page.jsx": usual + "\nfunction CartPage() {}"})

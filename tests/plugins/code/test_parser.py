"""One parse for everyone, its limits, and what is said of code that is not parsed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.support.project import commit, write_files
from vagus import Refused, start_in_thread
from vagus.bus.topics.code import CheckPatterns, LearnPatterns, MeasureComplexity, RankHotspots
from vagus.bus.topics.graph import ExploreGraph, TraceCalls
from vagus.bus.topics.index import ManageIndex, SearchCode
from vagus.bus.topics.syntax import OutlineText
from vagus.plugins.code.code_parser import cache
from vagus.plugins.code.languages import go

ASKERS = {"code_index": ManageIndex("build"), "hotspot_analyzer": RankHotspots(), "pattern_learner": LearnPatterns()}


@pytest.fixture
def parsed(monkeypatch):
    texts, parse = [], cache.parse
    monkeypatch.setattr(cache, "parse", lambda language, text: texts.append(text) or parse(language, text))
    return texts


def test_three_plugins_that_ask_at_once_share_one_parse_of_each_version(tmp_path, parsed):
    write_files(tmp_path, {"a.py": "a = 1", "b.ts": "let b"})
    with start_in_thread(tmp_path, plugins=list(ASKERS)) as kernel, ThreadPoolExecutor() as threads:
        list(threads.map(kernel.ask, ASKERS.values()))
        write_files(tmp_path, {"a.py": "a = 2"})
        list(threads.map(kernel.ask, ASKERS.values()))
    assert sorted(parsed) == ["a = 1", "a = 2", "let b"]


@pytest.mark.parametrize("first", ASKERS)
def test_separate_runs_of_one_plugin_each_share_it_too(tmp_path, parsed, first):
    write_files(tmp_path / "shop", {"a.py": "a = 1"})
    for plugin in [first, *ASKERS.keys() - {first}]:
        with start_in_thread(tmp_path / "shop", plugins=[plugin], state=tmp_path / "state") as kernel:
            kernel.ask(ASKERS[plugin])
        assert parsed == ["a = 1"]


def test_without_the_parser_search_goes_on_and_calls_return_with_it(tmp_path):
    write_files(tmp_path / "shop", {"a.py": "def total(): ..."})
    for enabled in (False, True):
        options = {"state": tmp_path / "state", "settings": {"code_parser": {"enabled": enabled}}}
        with start_in_thread(tmp_path / "shop", plugins=list(ASKERS), **options) as kernel:
            assert kernel.ask(SearchCode("total")).candidates
            assert kernel.ask(TraceCalls("total")).call_chain[0].not_found != enabled
            assert ("code_parser" in str(kernel.ask(RankHotspots()).warnings)) != enabled


def test_code_that_is_not_parsed_is_named_where_it_could_matter(tmp_path):
    files = {
        "src/notify.ts": "export function showToast() {}\nexport function unused() {}\n",
        "src/deep.js": "function f() {" * 17_500 + "showToast()" + "\n}" * 17_500,
        "app/Page.astro": "showToast()".encode("utf-16"),
        "src/huge.ts": "\n" * 1_100_000 + "showToast()",
        "app/page.css": ".showToast {}",
        "lib/sum.py": "def add(): ...",
    }
    commit(tmp_path, files)
    with start_in_thread(tmp_path, plugins=list(ASKERS)) as kernel:
        whole = (RankHotspots(), MeasureComplexity("."), CheckPatterns(), LearnPatterns())
        for query in (TraceCalls("showToast"), ExploreGraph("showToast"), *whole):
            warnings = str(kernel.ask(query).warnings)
            assert "app/Page.astro" in warnings and "src/deep.js" in warnings and "page.css" not in warnings
        assert "src/huge.ts" in str(kernel.ask(TraceCalls("showToast")).warnings)
        for query in (TraceCalls("unused"), RankHotspots("lib"), MeasureComplexity("lib"), CheckPatterns("lib")):
            assert not kernel.ask(query).warnings
        with pytest.raises(Refused, match="more than 1,000 levels"):
            kernel.ask(MeasureComplexity("src/deep.js"))


def test_a_mistake_in_one_language_is_named_and_costs_only_its_files(tmp_path, monkeypatch):
    for mistake in ({"suffixes": ".go"}, {"suffixes": ("go",)}, {"functions": ["func_literal"]}):
        with pytest.raises((TypeError, ValueError), match="of the language go"):
            replace(go.GO, **mistake)
    monkeypatch.setattr(go, "GO", replace(go.GO, decisions=("iff",)))
    write_files(tmp_path, {"a.go": "package a", "b.py": "b = 1"})
    with start_in_thread(tmp_path, plugins=["hotspot_analyzer"]) as kernel:
        found = kernel.ask(MeasureComplexity("."))
    assert [one.file for one in found.files] == ["b.py"] and "the node 'iff'" in found.warnings[0]


@pytest.fixture(scope="module")
def outline(tmp_path_factory):
    with start_in_thread(tmp_path_factory.mktemp("empty"), plugins=["code_parser"]) as kernel:
        yield lambda path, text: kernel.ask(OutlineText(path, text))


@pytest.mark.parametrize(
    ("path", "before", "after", "is_same"),
    [
        ("a.ts", "f(a, b) // why", "/* so */ f(\n  a,\n  b\n)\n", True),
        ("a.py", "if a:\n  b()  # why\n", "# so\nif a:\n\n    b()\n", True),
        ("a.py", "", "# so\n", True),
        ("a.rs", "/// Doc\nfn f() {}", "fn f() { /* so */ }", True),
        ("a.vue", "<script>\nf() // why\n</script>\n<b>x</b>", "<script>\nf()\n</script>\n  <b>x</b>", True),
        ("a.vue", "<script>\nf()\n</script>\n<b>x</b>", "<script>\nf()\n</script>\n<b>y</b>", False),
        ("a.py", "if a:\n  b()\n  c()\n", "if a:\n  b()\nc()\n", False),
        ("a.py", "x = 'a b\\n'", "x = 'a  b\\n'", False),
        ("a.js", "x = `// a`", "x = `// b`", False),
        ("a.go", "package a; var x = ' '", "package a; var x = '\t'", False),
        ("a.java", "class A { int x = 1; }", "class A { int x = 2; }", False),
    ],
)
def test_a_digest_ignores_only_comments_and_spacing(outline, path, before, after, is_same):
    assert (outline(path, before).digest == outline(path, after).digest) == is_same


def test_an_outline_tells_which_function_holds_a_line(outline):
    found = outline("a.js", "class Cart {\n  total() {\n    return sum(() => 1)\n  }\n}")
    assert (found.language, found.function_at(3).name, found.function_at(5)) == ("javascript", "Cart.total", None)
    assert outline("a.txt", "words").language is None

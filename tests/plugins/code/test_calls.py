"""Functions that are wrapped or renamed on their way to a name, and those in Vue and Svelte components."""

import pytest

from tests.support.project import write_files
from vagus import start_in_thread
from vagus.bus.topics.code import CheckPatterns, MeasureComplexity
from vagus.bus.topics.graph import TraceCalls
from vagus.bus.topics.index import SearchCode

FILES = {
    "js/parts.tsx": """\
function Row() { return <tr /> }
export default React.memo(Row);
function Cell() { return <td /> }
export const Connected = connect(pick)(memo(Cell));
function round(n) { return n }
export const toCents = round as Rounder;
function audit() {}
export const audited = logged(audit);
function listener() {}
export const stop = store.subscribe(listener);
export const api = { load: debounce(() => fetchAll()), drop: guarded(dropAll) };
function dropAll() {}
function fetchAll() {}
""",
    "js/page.tsx": """\
import Line, { Connected, toCents, audited, stop, api } from "./parts";
function save() {}
function persist() {}
function wrap(f) { return other(f) }
export function Page() {
  const onSend = useCallback(() => save(), []);
  const later = debounce(persist, 100);
  const onDrop = wrap(() => toCents(1));
  const totals = lines.map(() => audited());
  onSend(); later(); onDrop(); stop(); api.load(); api.drop();
  return <Line><Connected /></Line>;
}
class Till {
  constructor() { this.ring = this.ring.bind(this) }
  open() { this.ring() }
  ring() {}
}
""",
    "py/tax.py": """\
def rate(region): ...
def levy(n): ...
def floor(n): ...
cached_rate = lru_cache(maxsize=8)(rate)
charge = levy
double = lambda n: n * 2
class Bill:
    def amount(self): ...
    total = amount
""",
    "py/order.py": """\
from .tax import Bill, cached_rate, charge, double, floor
def place():
    bounded = functools.partial(floor, 0)
    halve = lambda n: n / 2
    return cached_rate(1), charge(2), double(3), bounded(), halve(4), Bill().total()
""",
    "go/main.go": """\
package main
func reserve() {}
func serve() {}
var Hold = reserve
var handle = http.HandlerFunc(serve)
func main() {
	retry := func() { Hold() }
	retry()
	handle()
}
""",
    "rs/main.rs": """\
fn ship() {}
fn pack() {}
const SEND: fn() = ship;
fn start() {
    let boxed = Box::new(pack);
    let twice = || { SEND(); };
    twice();
    boxed();
}
""",
    "java/Shop.java": """\
class Shop {
  static final Function<String, Integer> PARSE = Shop::parsePrice;
  static int parsePrice(String s) { return 1; }
  static void sweep() {}
  void close(List<String> names) {
    Runnable tidy = () -> PARSE.apply("1");
    Runnable clean = Shop::sweep;
    tidy.run();
    clean.run();
  }
}
""",
    "web/package.json": "{}",
    "web/src/lib/notify.ts": "export function toast(text) {}\nexport function money(n) {}\nexport function ping() {}\n",
    "web/src/Editor.vue": """\ufeff<template>\r
  <!-- <Hidden @click="ping" /> -->
  <line-item v-for="line in lines" :price="money(line)" />
  <button v-if="a > b" title="ping()" @click="submitDraft">保存</button>
</template>
<script setup lang="ts" generic="T extends Map<string, number>">
import { toast, money, ping } from "@/lib/notify";
import LineItem from "./LineItem.vue";
function submitDraft() { if (Math.random() > 0.5) toast("saved"); }
</script>
<style>a { color: ping() }</style>
""",
    "web/src/LineItem.vue": """\
<template><b @click="remove(1)">{{ label }}</b></template>
<script>
export default defineComponent({ methods: { remove() { this.confirmFirst() }, confirmFirst() {} } })
</script>
""",
    "web/src/Badge.svelte": "<b>it's a badge</b>",
    "web/src/Basket.svelte": """\
<script lang="ts">
  import Badge from "./Badge.svelte";
  import { money } from "$lib/notify";
  function emptyBasket() { while (lines.pop()) {} }
</script>
{#each lines as { price } (price)}
  {#if price}<Badge text="{money({ price })}" />{:else}free{/if}
{/each}
<button on:click|once={emptyBasket}>Don't</button>
<style>b { color: red }</style>
""",
    "web/src/Names.vue": "<script>\n"
    + "".join(f"function loadPart{n}() {{}}\n" for n in range(9))
    + "function load_last() {}\n</script>",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    root = tmp_path_factory.mktemp("calls")
    write_files(root, FILES)
    with start_in_thread(root, plugins=["code_index", "hotspot_analyzer", "pattern_learner"], settings={}) as kernel:
        yield kernel


def callers(kernel, symbol):
    [tree] = kernel.ask(TraceCalls(symbol, "callers", 1)).call_chain
    assert not tree.not_found
    return tree.callers


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        *[(name, "Page") for name in ("Row", "Cell", "onSend", "onDrop", "persist", "wrap", "api.load")],
        ("save", "Page.onSend"),
        ("round", "Page.onDrop"),
        ("audit", "Page?"),
        ("dropAll", "Page?"),
        ("listener", ""),
        ("fetchAll", "api.load"),
        ("ring", "Till.open"),
        *[(name, "place") for name in ("rate", "levy", "double", "floor", "halve", "amount")],
        ("reserve", "main.retry"),
        ("retry", "main"),
        ("serve", "main"),
        ("ship", "start.twice"),
        ("twice", "start"),
        ("pack", "start"),
        ("parsePrice", "Shop.close.tidy"),
        ("tidy", "Shop.close"),
        ("sweep", "Shop.close"),
    ],
)
def test_a_call_reaches_the_function_behind_the_name(kernel, symbol, expected):
    """A question mark stands for a guess."""
    found = [one.symbol_id.partition("::")[2] + "?" * one.guess for one in callers(kernel, symbol)]
    assert found == expected.split()


def test_a_value_made_with_a_callback_is_no_function(kernel):
    assert kernel.ask(TraceCalls("totals")).call_chain[0].not_found


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("toast", [("Editor.vue::submitDraft", 9)]),
        ("submitDraft", [("Editor.vue::Editor", 4)]),
        ("LineItem", [("Editor.vue::Editor", 3)]),
        ("money", [("Basket.svelte::Basket", 7), ("Editor.vue::Editor", 3)]),
        ("ping", []),
        ("remove", [("LineItem.vue::LineItem", 1)]),
        ("confirmFirst", [("LineItem.vue::LineItem.remove", 3)]),
        ("Badge", [("Basket.svelte::Basket", 7)]),
        ("emptyBasket", [("Basket.svelte::Basket", 9)]),
    ],
)
def test_a_component_calls_from_its_script_and_its_markup(kernel, symbol, expected):
    found = callers(kernel, symbol)
    assert [(one.symbol_id.removeprefix("web/src/"), one.call_line) for one in found if not one.guess] == expected


@pytest.mark.parametrize(
    ("file", "function", "line"),
    [("web/src/Editor.vue", "submitDraft", 9), ("web/src/Basket.svelte", "emptyBasket", 4)],
)
def test_a_component_is_measured_and_searched(kernel, file, function, line):
    measured = kernel.ask(MeasureComplexity(file))
    assert [(one.name, one.line, one.complexity) for one in measured.functions] == [(function, line, 2)]
    assert measured.complexity == 4  # with the loop and the branch in its markup
    hit = kernel.ask(SearchCode(function)).candidates[0]
    assert (hit.file, hit.symbol) == (file, function)


def test_a_component_is_held_to_the_conventions(kernel):
    assert [(one.file_path, one.line) for one in kernel.ask(CheckPatterns()).anomalies] == [("web/src/Names.vue", 11)]

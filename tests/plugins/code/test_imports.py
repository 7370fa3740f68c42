"""Imports through the aliases of bundlers, and the warning for those that lead nowhere."""

import json

import pytest

from tests.support.project import eventually, write_files
from vagus import start_in_thread
from vagus.bus.topics.graph import ExploreGraph, TraceCalls

LITRES = "export function litres(n) {}\n"


def vite(alias, before=""):
    return {"vite.config.ts": f"{before}\nexport default defineConfig({{ resolve: {{ alias: {alias} }} }});"}


#: Each is a package of one repository, in which the specifier means its own src/shared/units/volume.js.
CASES = {
    "url": ("@units/volume", vite('{ "@units": fileURLToPath(new URL("./src/shared/units", import.meta.url)) }')),
    "pathname": ("u/volume", vite('{ "u/": new URL("./src/shared/units/", import.meta.url).pathname }')),
    "join": ("u/volume", vite('{ u: j(__dirname, "src", "shared/units") }', 'import { join as j } from "path"')),
    "template": ("u/volume", vite("{ u: `${import.meta.dirname}/src/shared/units` }")),
    "cwd": ("u/volume", vite('{ u: process.cwd() + "/src/shared/units" }')),
    "constants": (
        "u/volume",
        vite(
            "{ [NAME]: inside('units'), ...rest }",
            "const NAME = 'u', here = dirname(fileURLToPath(import.meta.url));\n"
            "const inside = (...parts: string[]) => path.resolve(here, 'src/shared', ...parts);",
        ),
    ),
    "array": ("u/volume", vite('[{ replacement: resolve("src/shared/units"), find: "u" }]')),
    "regex": ("u-volume", vite('[{ find: /^u-(\\w+)$/, replacement: resolve(__dirname, "src/shared/units/$1.js") }]')),
    "loop": ("@units/volume", vite('Object.fromEntries(["units"].map(d => [`@${d}`, resolve("src/shared", d)]))')),
    "twice": ("u/volume", vite('{ u: "s/units", s: "/src/shared" }')),
    "longer": ("s/u/volume", vite('{ s: "/src", "s/u": "/src/shared/units" }')),
    "a library's name": ("lodash/volume", vite('{ lodash: "/src/shared/units" }')),
    "function": (
        "u/volume",
        {
            "vite.config.mjs": "\ufeffexport default defineConfig(({ mode }) => {\r\n"
            "  // alias: { u: '/other' }\r\n  const alias = { u: '/shared/units' };\r\n"
            "  return { root: 'src', resolve: { alias } };\r\n});"
        },
    ),
    "imported": (
        "u/volume",
        {
            **vite("{ u: folders.units }", 'import { folders } from "./tools/paths.js"'),
            "tools/paths.js": 'export const folders = { units: path.join(__dirname, "../src/shared/units") };',
        },
    ),
    "vitest": ("u/volume", {"vitest.config.js": 'export default { test: { alias: { u: "/src/shared/units" } } }'}),
    "webpack exact": (
        "u",
        {"webpack.config.js": 'exports.resolve = { alias: { u$: __dirname + "/src/shared/units/volume" } }'},
    ),
    "webpack modules": (
        "units/volume",
        {
            "build/webpack.prod.js": 'module.exports = merge(require("./base"), {})',
            "build/base.js": 'const { src } = require("./paths"); exports.resolve = { modules: [src, "node_modules"] }',
            "build/paths.js": 'module.exports = { src: path.resolve(__dirname, "../src/shared") }',
        },
    ),
    "vue": (
        "u/volume",
        {
            "vue.config.js": "function resolve(dir) { return path.join(__dirname, dir) }\nmodule.exports = {"
            " chainWebpack(config) { config.resolve.alias.set('a', 'b').set('u', resolve('src/shared/units')) } }"
        },
    ),
    "craco": ("u/volume", {"craco.config.js": 'exports.webpack = { alias: { u: path.resolve("src/shared/units") } }'}),
    "next": (
        "u/volume",
        {"next.config.js": 'exports.webpack = (c) => { c.resolve.alias["u"] = path.resolve("src/shared/units") }'},
    ),
    "rollup": (
        "u/volume",
        {"rollup.config.mjs": 'export default { plugins: [alias({ entries: { u: "./shared/units" } })] }'},
    ),
    "kit": ("$u/volume", {"svelte.config.js": 'export default { kit: { alias: { "$u/*": "src/shared/units/*" } } }'}),
    "kit lib": ("$lib/units/volume", {"svelte.config.js": 'export default { kit: { files: { lib: "src/shared" } } }'}),
    "nuxt root": ("~~/src/shared/units/volume", {"nuxt.config.ts": "export default defineNuxtConfig({})"}),
    "nuxt sources": ("~/units/volume", {"nuxt.config.ts": 'export default { srcDir: "src/shared/" }'}),
    "astro": ("u/volume", {"astro.config.mjs": 'export default {vite: {resolve: {alias: {u: "/src/shared/units"}}}}'}),
    "babel": (
        "u-volume",
        {".babelrc": json.dumps({"plugins": [["module-resolver", {"alias": {"^u-(.+)": "./src/shared/units/\\1"}}]]})},
    ),
    "babel root": (
        "units/volume",
        {"babel.config.js": 'module.exports = { plugins: [["module-resolver", { root: ["./src/shared"] }]] }'},
    ),
    "jest": (
        "u/volume",
        {"package.json": json.dumps({"jest": {"moduleNameMapper": {"^u/(.*)$": "<rootDir>/src/shared/units/$1"}}})},
    ),
    "imports": ("#u/volume", {"package.json": json.dumps({"imports": {"#u/*": "./src/shared/units/*.js"}})}),
    "中文": ("单位/volume", vite('{ 单位: "/src/shared/units" }')),
    "endless": (
        "u/volume",
        vite(
            '{ a: grow("x"), b: loop, u: "/src/shared/units" }', "const loop = loop, grow = s => grow(s + s) + grow(s)"
        ),
    ),
}


@pytest.fixture(scope="module")
def aliased(tmp_path_factory):
    root = tmp_path_factory.mktemp("aliases")
    further_up = {**vite('{ u: "/other" }'), "tsconfig.json": '{"compilerOptions": {"paths": {"u/*": ["other/*"]}}}'}
    write_files(root, {**further_up, "other/volume.js": LITRES, "package.json": '{"dependencies": {"lodash": "4"}}'})
    for name, (specifier, configuration) in CASES.items():
        user = f'import {{ litres }} from "{specifier}";\nexport function pour() {{ litres(2) }}\n'
        sources = {"src/pour.js": user, "src/shared/units/volume.js": LITRES}
        write_files(root / "apps" / name, {"package.json": "{}", **sources, **configuration})
    with start_in_thread(root, plugins=["code_index"], settings={}) as kernel:
        yield kernel


@pytest.mark.parametrize("name", CASES)
def test_an_import_goes_through_the_nearest_configuration(aliased, name):
    chain = aliased.ask(TraceCalls(f"apps/{name}/src/pour.js::pour", "callees"))
    found = [(one.file_path, one.guess) for one in chain.call_chain[0].callees]
    assert (found, chain.warnings) == ([(f"apps/{name}/src/shared/units/volume.js", False)], ())


UNRESOLVED = {
    "package.json": '{"dependencies": {"lodash": "4", "@acme/ui": "1"}, "devDependencies": {"@types/geo": "1"}}',
    "yarn.lock": '"@of/yarn@^1":\n  version "1.0.0"\n',
    "package-lock.json": json.dumps({"packages": {"node_modules/a/node_modules/of-npm": {"version": "1"}}}, indent=2),
    "pnpm-lock.yaml": "packages:\n\n  of-pnpm@1.0.0:\n",
    "src/rates.json": "[]",
    ".gitignore": "node_modules",
    "node_modules/installed/index.js": "",
    **vite('{ "@units": fromThePlugin(), underscore: "lodash" }'),
    "src/units/volume.js": LITRES + "export function gallons() {}\nexport function unrelated() {}\n",
    "src/units/metric.js": "export function gallons() {}\nexport function debounce() {}\n",
    "src/units/spill.js": "export default function spill() {}\n",
    "src/barrel.js": 'export { gallons } from "@units/barrelled";\n',
    "src/pour.js": """\
import { litres } from "@units/volume";
import spill from "@units/spill";
import { gallons } from "./barrel";
import { Jug } from "kitchen/jugs";
export function pour() { litres(2) }
export function tip() { spill() }
export function fill() { gallons() }
export class Carafe extends Jug { decant() { super.decant() } }
""",
    "src/quiet.js": """\
import { debounce } from "lodash/fp";
import { a } from "@acme/ui/button"; import { b } from "installed"; import { c } from "fs/promises";
import { d } from "node:test"; import { e } from "virtual:pwa"; import { f } from "$app/navigation";
import { g } from "#imports"; import H from "./logo.svg"; import I from "./job?worker"; import J from "~icons/mdi/home";
import { k } from "underscore"; import { l } from "geo"; import m from "https://example.com/m.js";
import { n } from "@of/yarn"; import { o } from "of-npm"; import { p } from "of-pnpm"; import rates from "./rates";
export function quiet() { debounce(); a(); b(); c(); d(); e(); f(); g(); H(); new I(); J(); k(); l(); m() }
export function more() { n(); o(); p(); rates.find() }
""",
    "requirements.txt": "PyYAML==6\n",
    "tools/lib/scales.py": "def weigh(): ...\n",
    "tools/lib/yaml.py": "def dump_all(): ...\n",
    "shop/__init__.py": "",
    "shop/backends/redis.py": "def from_url(): ...\n",
    "shop/till.py": """\
import json, redis, yaml, requests
from scales import weigh
from shop.generated import price
from .gone import tax
def ring_up(): weigh(); price(); tax()
def calm(): json.dumps(); redis.from_url(); yaml.dump_all(); requests.get()
""",
}


@pytest.fixture(scope="module")
def unresolved(tmp_path_factory):
    root = tmp_path_factory.mktemp("unresolved")
    write_files(root, UNRESOLVED)
    with start_in_thread(root, plugins=["code_index"], settings={}) as kernel:
        yield kernel


@pytest.mark.parametrize(
    ("symbol", "direction", "guessed", "named"),
    [
        ("litres", "callers", ["pour"], "`@units/volume` in src/pour.js"),
        ("pour", "callees", ["litres"], "`@units/volume` in src/pour.js"),
        ("spill", "callers", ["tip"], "`@units/spill` in src/pour.js"),
        ("volume.js::gallons", "callers", [], "`@units/barrelled` in src/barrel.js"),
        ("fill", "callees", [], "`@units/barrelled` in src/barrel.js"),
        ("Carafe.decant", "callees", [], "`kitchen/jugs` in src/pour.js"),
        ("weigh", "callers", ["ring_up"], "`scales` in shop/till.py"),
        ("price", "callers", [], "`shop.generated` in shop/till.py"),
        ("tax", "callers", [], "`.gone` in shop/till.py"),
    ],
)
def test_an_unresolved_import_is_named_and_a_unique_name_is_guessed(unresolved, symbol, direction, guessed, named):
    chain = unresolved.ask(TraceCalls(symbol, direction))
    ends = getattr(chain.call_chain[0], direction) or ()
    assert [(one.symbol_id.partition("::")[2], one.guess) for one in ends] == [(name, True) for name in guessed]
    assert chain.warnings == (f"Imports not resolved, so calls through them are missing or guessed: {named}.",)


@pytest.mark.parametrize("symbol", ["quiet", "more", "debounce", "unrelated", "calm", "from_url", "dump_all"])
def test_libraries_assets_and_imports_that_cannot_change_the_answer_give_no_warning(unresolved, symbol):
    graph = unresolved.ask(ExploreGraph(symbol))
    assert (len(graph.subgraph.nodes), graph.warnings, unresolved.ask(TraceCalls(symbol)).warnings) == (1, (), ())


def test_an_awaited_import_goes_through_an_alias_too(tmp_path):
    lazy = """
    export async function one() { const { litres } = await import("u/volume"); litres(1); }
    export async function two() { (await import("./units/volume")).litres(2); }
    """
    write_files(tmp_path, vite('{ u: "/src/units" }') | {"src/units/volume.js": LITRES, "src/lazy.js": lazy})
    with start_in_thread(tmp_path, plugins=["code_index"]) as kernel:
        callers = kernel.ask(TraceCalls("litres", "callers")).call_chain[0].callers
    assert [(one.symbol_id, one.guess) for one in callers] == [("src/lazy.js::one", False), ("src/lazy.js::two", False)]


def test_the_daemon_warns_until_a_configuration_or_a_file_that_it_imports_resolves_the_import(project):
    def guesses_and_warnings():
        chain = project.ask("index.calls", symbol="litres", direction="callers")
        return [one.get("guess", False) for one in chain["call_chain"][0]["callers"]], len(chain["warnings"])

    project.write(UNRESOLVED)
    project.serve()
    for command in ("calls", "graph"):
        shown = project.run(command, "litres")
        assert "`@units/volume` in src/pour.js" in shown.stdout + shown.stderr
    project.write(
        vite('{ "@units": units }', 'import units from "./places"') | {"places.js": "export default '/src/units'"}
    )
    eventually(lambda: guesses_and_warnings() == ([False], 0))
    project.write({"places.js": "export default '/src/elsewhere'"})
    eventually(lambda: guesses_and_warnings() == ([True], 1))

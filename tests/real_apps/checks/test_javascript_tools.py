"""The real linters, type checkers and test runners of JavaScript, each on a small project."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from vagus.plugins.check.project_checks.checks import WHOLE, Order, Place
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Processes
from vagus.plugins.check.project_checks.tools.javascript import TOOLS
from vagus.plugins.check.shared.output.readers import TEST_RUNNERS
from vagus.plugins.check.shared.packages import Packages

NODE = Path(__file__).parents[2] / "node"
INSTALLED, NATIVE = NODE / "checks/node_modules", NODE / "node_modules/typescript"
SMALL = {"strict": True, "lib": ["es5"], "types": [], "skipLibCheck": True, "module": "preserve"}


class Tree:
    def __init__(self, folder, processes):
        self.folder, self.root, self.processes = folder, folder / "my 项目", processes
        (self.root / "node_modules").mkdir(parents=True)
        for package in INSTALLED.iterdir():
            (self.root / "node_modules" / package.name).symlink_to(package)
        self.write({".gitignore": "node_modules\n"})
        subprocess.run(["git", "init", "-q"], cwd=self.root, check=True)

    def write(self, files, root=None):
        for name, content in files.items():
            file = (root or self.root) / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_text(content if isinstance(content, str) else json.dumps(content))

    def use_native_typescript(self):
        (self.root / "node_modules/typescript").unlink()
        (self.root / "node_modules/typescript").symlink_to(NATIVE)

    def copy_with(self, files):
        copy = self.folder / "copy"
        shutil.copytree(self.root, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        self.write(files, copy)
        return Place(self.root, copy, self.folder / "copy-cache", tuple(files), self.folder / "cache")

    def stamps(self):
        paths = [Path(top, name) for top, folders, files in os.walk(self.root) for name in (".", *folders, *files)]
        return {path: path.lstat().st_mtime_ns for path in paths}

    async def run(self, name, *targets, place=None, changed=()):
        """Every run is also a test that nothing in the tree is written."""
        packages = Packages(self.root)
        tool, check = next((tool, one) for tool in TOOLS for one in tool.find(packages) if one.name == name)
        place = place or Place(self.root, self.root, self.folder / "cache")
        place.cache.mkdir(exist_ok=True)
        before = self.stamps()
        order = Order(targets or tuple(tool.targets(check, packages)), changed=changed)
        results = await tool.run(check, order, place, self.processes)
        assert not self.stamps().items() ^ before.items()
        return results.get(WHOLE, results)


@pytest.fixture
async def tree(tmp_path, monkeypatch):
    if not INSTALLED.is_dir():
        pytest.skip("needs npm install --prefix tests/node")
    monkeypatch.setenv("HOME", str(tmp_path))
    processes = Processes(150)
    try:
        yield Tree(tmp_path, processes)
    finally:
        await processes.aclose()


def places(result):
    """Of a test's failure, its innermost frame."""
    return [(one.frames[0].file, one.frames[0].line) if one.frames else (one.file, one.line) for one in result.problems]


TYPED = {
    "package.json": {"scripts": {"build": "tsc -b"}},
    "tsconfig.json": {"compilerOptions": SMALL, "include": ["src"]},
    "src/price.ts": "export const price = 1;\n",
    "src/cart.ts": "import { price } from './price';\nexport const sum: number = price;\n",
}
REFERENCING = {
    "package.json": {"scripts": {"build": "tsc -b app"}},
    "app/tsconfig.json": {"compilerOptions": SMALL, "references": [{"path": "../lib"}]},
    "app/cart.ts": "import { price } from 'lib';\nexport const sum: number = price;\n",
    "lib/package.json": {"name": "lib", "types": "dist/price.d.ts"},
    "lib/tsconfig.json": {"compilerOptions": SMALL | {"composite": True, "outDir": "dist"}},
    "lib/price.ts": "export const price = '1';\n",
}


@pytest.mark.parametrize("is_native", [False, True])
async def test_tsc_follows_edits_new_files_deletions_and_settings(tree, is_native):
    tree.write(TYPED)
    if is_native:
        tree.use_native_typescript()
    clean = await tree.run("tsc", changed=("src/price.ts", "other.ts"))
    assert (clean.problems, clean.read) == ((), ("src/price.ts",))
    tree.write({"src/price.ts": "export const price = '';\n", "src/new.ts": "export const f = (a) => a;\n"})
    broken = await tree.run("tsc")
    assert places(broken) == [("src/cart.ts", 2), ("src/new.ts", 1)]
    assert broken.problems[0].message == "TS2322: Type 'string' is not assignable to type 'number'."
    tree.write({"src/price.ts": None, "tsconfig.json": {"compilerOptions": SMALL | {"strict": False}}})
    assert places(await tree.run("tsc")) == [("src/cart.ts", 1)]
    tree.write({"src/new.ts": "export const = ;\n"})
    assert (await tree.run("tsc")).cut_short
    tree.write({"tsconfig.json": {"compilerOptions": SMALL | {"strictt": True}}})
    with pytest.raises(CannotRun, match="strictt"):
        await tree.run("tsc")


async def test_warm_tsc_reads_a_copy_without_a_second_process_and_then_the_project_again(tree):
    tree.write(TYPED | {"src/new.ts": "export const a: string = 1;\n"})
    earlier = {"src/new.ts": None, "src/old/gone.ts": "export const b = '';\n"}
    copy = tree.copy_with(earlier | {"src/price.ts": "export { b as price } from './old/gone';\n"})
    for place, expected in (None, ("src/new.ts", 1)), (copy, ("src/cart.ts", 2)), (None, ("src/new.ts", 1)):
        assert places(await tree.run("tsc", place=place)) == [expected]
    assert tree.processes.warm_count == 1


async def test_tsc_reads_the_sources_of_a_referenced_package_whose_output_is_stale(tree):
    tree.write(REFERENCING)
    (tree.root / "node_modules/lib").symlink_to("../lib")
    assert [one.message[:6] for one in (await tree.run("tsc (app/tsconfig.json)")).problems] == ["TS2322"]
    tree.write({"lib/dist/price.d.ts": "export declare const price: number;\n"})
    assert places(await tree.run("tsc (app/tsconfig.json)")) == [("app/cart.ts", 2)]
    copy = tree.copy_with({"lib/price.ts": "export const price = 1;\n"})
    assert not (await tree.run("tsc (app/tsconfig.json)", place=copy)).problems


async def test_native_tsc_gives_no_verdict_on_a_reference_that_is_not_built_or_stale(tree):
    tree.write(REFERENCING)
    tree.use_native_typescript()
    (tree.root / "node_modules/lib").symlink_to("../lib")
    with pytest.raises(CannotRun, match=r"lib/tsconfig\.json"):
        await tree.run("tsc (app/tsconfig.json)")
    tree.write({"lib/dist/price.d.ts": "export declare const price: string;\n"})
    assert places(await tree.run("tsc (app/tsconfig.json)")) == [("app/cart.ts", 2)]
    os.utime(tree.root / "lib/dist/price.d.ts", (1, 1))
    with pytest.raises(CannotRun, match="older than its sources"):
        await tree.run("tsc (app/tsconfig.json)")


@pytest.mark.parametrize(("tool", "file"), [("vue-tsc", "App.vue"), ("svelte-check", "App.svelte")])
async def test_a_components_type_error_has_its_line(tree, tool, file):
    script = '<script setup lang="ts">' if tool == "vue-tsc" else '<script lang="ts">'
    tree.write({"package.json": {"scripts": {"check": tool}}})
    tree.write({"tsconfig.json": {"compilerOptions": SMALL | {"lib": ["es2020"]}}})
    tree.write({file: f"{script}\nconst count: number = '';\n</script>\n"})
    result = await tree.run(tool, changed=(file,))
    assert (places(result), result.read) == ([(file, 2)], (file,))


async def test_eslint_tells_errors_but_not_layout_and_follows_a_file_that_its_config_imports(tree):
    config = "import rules from './rules.mjs'; console.log('hi'); export default [{ignores: ['made.js']}, {rules}];"
    rules = "export default {'no-undef': '%s', semi: 'error', 'no-empty': 'warn'};"
    tree.write({"package.json": {}, "eslint.config.mjs": config, "rules.mjs": rules % "error"})
    tree.write({"-[id].js": "{}\nmissing()\n", "made.js": "missing()\n", "cut.js": "const = ;\n"})
    results = await tree.run("eslint", "-[id].js", "made.js", "cut.js")
    assert [(one.message, one.line) for one in results["-[id].js"].problems] == [
        ("'missing' is not defined no-undef", 2)
    ]
    assert (results["-[id].js"].read, results["made.js"].read) == (("-[id].js",), ())
    assert results["cut.js"].cut_short
    assert tree.processes.warm_count == 1
    tree.write({"rules.mjs": rules % "off"})
    assert not (await tree.run("eslint", "-[id].js"))["-[id].js"].problems
    assert (await tree.run("eslint", "made.js", place=tree.copy_with({})))["made.js"].cut_short


async def test_eslints_typed_rules_see_a_change_to_another_file(tree):
    config = """import ts from 'typescript-eslint';
    export default [ts.configs.base, {files: ['**/*.ts'], languageOptions: {parserOptions: {project: true}},
                                      rules: {'@typescript-eslint/no-for-in-array': 'error'}}];"""
    tree.write(TYPED | {"eslint.config.mjs": config, "src/price.ts": "export const price = {};\n"})
    tree.write({"src/cart.ts": "import { price } from './price';\nfor (const key in price) {}\n"})
    assert not (await tree.run("eslint", "src/cart.ts"))["src/cart.ts"].problems
    tree.write({"src/price.ts": "export const price = [1];\n"})
    assert places((await tree.run("eslint", "src/cart.ts"))["src/cart.ts"]) == [("src/cart.ts", 2)]


async def test_biome_lints_without_fixing_and_does_not_read_an_ignored_file(tree):
    settings = {"files": {"includes": ["**", "!made.js"]}, "vcs": {"enabled": True, "clientKind": "git"}}
    tree.write({"package.json": {"scripts": {"lint": "biome check --write ."}}, "biome.json": settings})
    tree.write({"a b/[id].js": "\ndebugger\n", "made.js": "debugger\n", "ugly.js": "f( 1 )", "cut.js": "const = ;"})
    results = await tree.run("biome")
    assert places(results["a b/[id].js"]) == [("a b/[id].js", 2)]
    assert (results["ugly.js"].problems, results["ugly.js"].read, results["made.js"].read) == ((), ("ugly.js",), ())
    assert results["cut.js"].cut_short
    copy = tree.copy_with({"ugly.js": "debugger\n"})
    assert places((await tree.run("biome", "ugly.js", place=copy))["ugly.js"]) == [("ugly.js", 1)]
    tree.write({"biome.json": "{"})
    with pytest.raises(CannotRun):
        await tree.run("biome", "ugly.js", "biome.json")


CART = "// The cart.\n\nexports.total = (cart) => cart.items.length;\n"
CART_TEST = """
describe('cart', () => {
  it('counts', () => { total({items: []}); });
  it('is empty', () => { total({}); });
  it.skip('later', () => {});
});
"""
NEW_SNAPSHOT = "it('looks the same', () => { expect(1).toMatchSnapshot(); });\n"
RUNNERS = {
    "vitest": ("vitest --coverage -u --globals", "import { total } from './cart.js';", "cart > "),
    "jest": ("jest --coverage -u --watch", "const { total } = require('./cart.js');", "cart › "),
    "node:test": (
        "node --test --watch",
        "const { describe, it } = require('node:test'), { total } = require('./cart.js');",
        "",
    ),
}


@pytest.mark.parametrize("runner", RUNNERS)
async def test_a_runner_runs_just_the_ordered_files_and_tells_each_outcome(tree, runner):
    script, imports, group = RUNNERS[runner]
    is_vitest = runner == "vitest"
    tree.write(
        {
            "package.json": {"scripts": {"test": f"SHOP=open {script}"}},
            "vitest.config.mjs" if is_vitest else "notes.md": "export default {test: {}};",
            "cart.js": CART.replace("exports.total", "export const total") if is_vitest else CART,
            "[a].test.js": imports + CART_TEST + (NEW_SNAPSHOT if group else ""),
            "more/[a].test.js": "require('node:fs').writeFileSync('ran', '');",
            "unloaded.test.js": "\nif (process.env.SHOP === 'open') throw new Error('no shop');\n",
        }
    )
    results = await tree.run(runner, "[a].test.js", "unloaded.test.js", "gone.test.js")
    cart, unloaded = results["[a].test.js"], results["unloaded.test.js"]
    assert cart.passed == (f"[a].test.js::{group}counts",)
    assert [one.part for one in cart.problems] == [f"[a].test.js::{group}is empty"]
    assert cart.problems[0].message == "TypeError: Cannot read properties of undefined (reading 'length')"
    assert (places(cart), cart.cut_short) == ([("cart.js", 3)], "")
    assert (places(unloaded), unloaded.problems[0].part) == ([("unloaded.test.js", 2)], "unloaded.test.js")
    assert unloaded.cut_short
    assert not results["gone.test.js"].problems


async def test_vitest_in_a_copy_runs_the_copys_code_and_tells_unhandled_errors_and_syntax_errors(tree):
    test = "import { it } from 'vitest'; import { pay } from './%s';\n"
    test += "it('pays', async () => { pay(); await new Promise((done) => setTimeout(done, 1)); });\n"
    tree.write({"package.json": {"scripts": {"test": "vitest"}}, "pay.ts": "export const pay = () => {};\n"})
    tree.write({"pay.test.ts": test % "pay", "cut.test.ts": test % "cut", "cut.ts": "\n\nexport const = ;\n"})
    copy = tree.copy_with({"pay.ts": "type A = 1;\n\nexport const pay = async () => { throw new Error('no'); };\n"})
    results = await tree.run("vitest", place=copy)
    assert places(results["pay.test.ts"]) == [("pay.ts", 3)]
    assert places(results["cut.test.ts"]) == [("cut.ts", 3)]


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": {"scripts": {"test": "vitest"}}, "vitest.config.mjs": "import 'absent';"},
        {"package.json": {"scripts": {"test": "jest --env=absent"}}},
        {"package.json": {"scripts": {"test": "node --import absent --test"}}},
    ],
    ids=RUNNERS,
)
async def test_a_runner_that_lacks_a_package_gives_no_verdict(tree, files):
    tree.write(files | {"a.test.js": ""})
    name = files["package.json"]["scripts"]["test"].split()[0].replace("node", "node:test")
    with pytest.raises(CannotRun, match="absent"):
        await tree.run(name)


def write_outdated_build(tree, script):
    tree.write(
        {
            "package.json": {},
            "app/package.json": {"scripts": {"test": script}, "dependencies": {"lib": "*"}, "type": "module"},
            "app/tsconfig.json": {"compilerOptions": SMALL},
            "app/cart.ts": "import { tax } from 'lib';\n",
            "app/a.test.js": "import { tax } from 'lib';\ntax();\nglobalThis.it?.('loads', () => {});\n",
            "lib/package.json": {"name": "lib", "exports": "./dist/index.js", "type": "module"},
            "lib/dist/index.js": "export {};",
            "lib/dist/index.d.ts": "export {};",
            "lib/src/index.ts": "export const tax = () => 1;",
        }
    )
    (tree.root / "node_modules/lib").symlink_to("../lib")
    for file in (tree.root / "lib/dist").iterdir():
        os.utime(file, (1, 1))


async def test_vitest_runs_the_sources_of_a_package_whose_build_is_outdated(tree):
    write_outdated_build(tree, "vitest --globals")
    assert (await tree.run("app: vitest"))["app/a.test.js"].passed == ("app/a.test.js::loads",)
    tree.write({"lib/src/index.ts": None, "lib/src/main.ts": ""})
    with pytest.raises(CannotRun, match="lib/dist"):
        await tree.run("app: vitest")


@pytest.mark.parametrize(("name", "script"), [("app: tsc", "tsc"), ("app: node:test", "node --test")])
async def test_a_failure_against_an_outdated_build_is_no_verdict(tree, name, script):
    write_outdated_build(tree, script)
    with pytest.raises(CannotRun, match="lib/dist"):
        await tree.run(name)


@pytest.mark.parametrize(
    ("runner", "program", "imports"),
    [
        ("vitest", "node_modules/vitest/vitest.mjs run", "import { it, expect } from 'vitest';"),
        ("jest", "node_modules/jest/bin/jest.js", ""),
    ],
)
async def test_a_failure_reads_as_it_does_in_the_output_of_an_agents_own_run(tree, runner, program, imports):
    test = f"{imports}\nit('adds', () => {{ expect('a').toBe('b'); }});\n"
    tree.write({"package.json": {"scripts": {"test": runner}}, "a.test.js": test})
    [ours] = (await tree.run(runner))["a.test.js"].problems
    output = await tree.processes.run(Call(("node", *program.split()), tree.root))
    [theirs] = next(one for one in TEST_RUNNERS if one.name == runner).read(output.lines).problems
    assert (ours.message, ours.frames[0].line) == (theirs.message, theirs.frames[0].line)
    assert ours.part == theirs.part.removeprefix("./")

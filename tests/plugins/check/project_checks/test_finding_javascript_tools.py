"""Which JavaScript checks a project's files lead to. No tool is run."""

import json

import pytest

from vagus.plugins.check.project_checks.tools.javascript import TOOLS
from vagus.plugins.check.shared.packages import Packages


class Found:
    def __init__(self, root, files):
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        packages = Packages(root)
        packages.files = sorted(name for name in files if "node_modules" not in name)
        pairs = [(tool, check) for tool in TOOLS for check in tool.find(packages)]
        self.checks = {check.name: check for _, check in pairs}
        self.tools = {check.name: tool for tool, check in pairs}
        self.targets = {check.name: list(tool.targets(check, packages)) for tool, check in pairs}
        assert len(self.checks) == len(pairs)

    def is_affected(self, name, path):
        return self.tools[name].is_affected_by(self.checks[name], path)


def package(*dependencies, name="", **scripts):
    scripts = {key.replace("_", ":"): text for key, text in scripts.items()}
    return {"name": name, "scripts": scripts, "devDependencies": dict.fromkeys(dependencies, "*")}


@pytest.mark.parametrize("own_files", ['"files": [],', ""])
def test_a_root_of_references_gives_a_check_for_each_config_that_has_files(tmp_path, own_files):
    references = '"references": [{"path": "./tsconfig.app.json"}, {"path": "tools"}, {"path": "empty"},]'
    files = {
        "package.json": package("typescript"),
        "tsconfig.json": f"\ufeff{{ // all\r\n{own_files} {references}}}",
        "tsconfig.app.json": {"include": ["src/**/*"]},
        "tools/tsconfig.json": {},
        "empty/tsconfig.json": {},
    }
    found = Found(tmp_path, files | {"src/a.ts": "", "tools/b.ts": ""})
    assert set(found.checks) == {"tsc (tsconfig.app.json)", "tsc (tools/tsconfig.json)"}


def test_the_script_that_checks_types_chooses_the_compiler_and_the_config(tmp_path):
    scripts = package(build="tsc -p a.json", typecheck="tsgo --project=b.json --watch --skipLibCheck --strict false")
    found = Found(tmp_path, {"package.json": scripts, "a.json": {}, "b.json": {}, "tsconfig.json": {}, "a.ts": ""})
    assert [one.text for one in found.checks.values()] == ["npx tsgo -p b.json --noEmit --skipLibCheck"]


def test_a_base_config_is_no_check_and_a_package_depends_on_those_that_it_reads(tmp_path):
    files = {
        "package.json": package("typescript"),
        "tsconfig.json": {},
        "web/package.json": package("@x/ui"),
        "web/tsconfig.json": {"extends": "../tsconfig", "compilerOptions": {"paths": {"db": ["../db/a.ts"]}}},
        "ui/package.json": package("@x/core", name="@x/ui"),
        "core/package.json": package(name="@x/core"),
        "db/package.json": package(),
    }
    found = Found(tmp_path, files | {"web/a.ts": "", "db/a.ts": ""})
    assert {name: one.depends_on for name, one in found.checks.items()} == {"web: tsc": ("core", "db", "ui")}
    paths = ["core/a.ts", "tsconfig.json", "pnpm-lock.yaml", "other/a.ts", "web/a.css"]
    assert [found.is_affected("web: tsc", path) for path in paths] == [True, True, True, False, False]


@pytest.mark.parametrize("text", ["", "[", "[]", '{"extends": "./tsconfig.json", "include": 1, "references": [1, {}]}'])
def test_broken_settings_do_not_end_the_search(tmp_path, text):
    files = {"package.json": package(lint="eslint '{a", types="tsc"), "tsconfig.json": text, "b/package.json": text}
    assert "eslint" in Found(tmp_path, files).checks


@pytest.mark.parametrize("folder", ["examples/a", "test/a", "src/__fixtures__/a", "create/template-vue", "templates"])
def test_a_package_that_is_a_sample_has_no_checks_and_gives_no_targets(tmp_path, folder):
    inner = {f"{folder}/package.json": package(test="jest", lint="eslint ."), f"{folder}/a.test.js": ""}
    assert Found(tmp_path, inner | {"package.json": package(test="vitest")}).targets == {"vitest": []}


def test_a_tool_that_is_not_installed_has_an_obstacle(tmp_path):
    files = {"a/package.json": package(test="vitest", lint="eslint"), "node_modules/eslint/package.json": {}}
    obstacles = {name: str(one.obstacle) for name, one in Found(tmp_path, files).checks.items()}
    assert obstacles == {"a: eslint": "", "a: vitest": "vitest is not installed in node_modules"}


def test_a_file_is_linted_by_the_nearest_package_and_only_if_its_script_names_it(tmp_path):
    files = {
        "package.json": package(lint="npm run eslint", eslint="eslint --fix --max-warnings 0 '{src,web}/**/*.ts'"),
        "web/package.json": package(),
        "web/.eslintrc.json": {},
    }
    found = Found(tmp_path, files | dict.fromkeys(["src/a.ts", "src/a.js", "other/a.ts", "web/a.ts"], ""))
    assert found.targets == {"eslint": ["src/a.ts"], "web: eslint": ["web/a.ts"]}
    assert found.checks["eslint"].text == "npx eslint"


@pytest.mark.parametrize(
    ("script", "command", "variables"),
    [
        ("tsc && TZ=UTC vitest watch -u --coverage --config a.ts", "npx vitest run --config a.ts", {"TZ": "UTC"}),
        ('cross-env NODE_OPTIONS="$NODE_OPTIONS --a" jest --watchAll', "npx jest", {"NODE_OPTIONS": "--a"}),
        (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js --testPathIgnorePatterns a b",
            "npx jest --testPathIgnorePatterns a b",
            {"NODE_OPTIONS": "--experimental-vm-modules"},
        ),
        ("react-scripts test --env=jsdom", "npx react-scripts test --env=jsdom", {}),
        ("c8 tsx --test --test-reporter spec --test-update-snapshots", "node --import tsx --test", {}),
    ],
)
def test_a_runner_keeps_what_its_tests_need_and_drops_what_watches_or_writes(tmp_path, script, command, variables):
    found = Found(tmp_path, {"package.json": package(test=script), "x.test.js": ""})
    assert [(one.text, one.variables) for one in found.checks.values()] == [(command, variables)]
    assert list(found.targets.values()) == [["x.test.js"]]


@pytest.mark.parametrize("script", ["dotenv -e .env.test -- node --test", "DB=$TEST_DB node --test"])
def test_tests_are_not_run_without_the_environment_that_their_script_prepares(tmp_path, script):
    check = Found(tmp_path, {"package.json": package(test=script)}).checks["node:test"]
    assert "the script test" in str(check.obstacle)


@pytest.mark.parametrize(
    "scripts",
    [
        {"test_e2e": "vitest"},
        {"test": "vitest --config vitest.e2e.config.ts"},
        {"test": "vitest", "pretest": "docker compose up -d"},
        {"test": "start-server-and-test dev 3000 vitest"},
    ],
)
def test_a_script_that_needs_a_server_is_not_offered(tmp_path, scripts):
    assert not Found(tmp_path, {"package.json": package("vitest", **scripts), "vitest.config.ts": ""}).checks


def test_end_to_end_tests_and_helpers_are_no_targets(tmp_path):
    files = {
        "package.json": package(test="vitest"),
        "playwright.config.ts": "export default {testDir: './tests'}",
        "e2e/a.test.ts": "",
        "src/a.e2e-spec.ts": "",
        "src/b.spec.ts": "import { test } from '@playwright/test';",
        "src/deploy.test.ts": "",
        "tests/page.spec.ts": "import { expect, test } from './fixtures';",
        "tests/setup.ts": "export const a = 1;",
        "tests/unit.ts": "it('adds', () => {});",
    }
    assert Found(tmp_path, files).targets == {"vitest": ["src/deploy.test.ts", "tests/unit.ts"]}


def test_no_test_file_belongs_to_two_checks(tmp_path):
    files = {
        "package.json": package(test="vitest", test_old="jest --testPathPattern='old/.*test'", test_node="node --test"),
        "vitest.config.ts": "export default {test: {projects: ['*']}}",
        "a/package.json": package("vitest"),
        "a/vitest.config.ts": "",
        "a/a.test.ts": "",
        "b/package.json": package(test="vitest"),
        "b/b.test.ts": "",
        "c/package.json": package(test="mocha"),
        "c/c.test.ts": "",
        "node.test.js": "import test from 'node:test';",
        "old/a.test.js": "import { it } from '@jest/globals';",
        "other.test.js": "import { it } from '@jest/globals';",
    }
    assert Found(tmp_path, files).targets == {
        "vitest": ["a/a.test.ts"],
        "b: vitest": ["b/b.test.ts"],
        "jest": ["old/a.test.js"],
        "node:test": ["node.test.js"],
    }


def test_test_files_that_npm_test_runs_with_node_are_grouped_by_their_options(tmp_path):
    scripts = package(
        test="node test-a.js && node build.js && npm run test:b",
        test_b="node --loader ./l.mjs test-b.js",
        test_api="node test-api.js",
    )
    files = dict.fromkeys(["test-a.js", "test-b.js", "test-api.js", "build.js"], "")
    found = Found(tmp_path, files | {"package.json": scripts})
    assert found.targets == {"node:test": ["test-a.js"], "node:test (test:b)": ["test-b.js"]}

"""Generated libraries with their tools: modules in layers of imports, and a test file for every other one."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.real_apps.checks.python_rig import Tree
from tests.support.project import commit

NODE_TOOLS = Path(__file__).parents[1] / "node/checks/node_modules"
FUNCTIONS = 8
#: Each module is imported by this many others.
IMPORTERS = 4
#: Each module has it once, in a function that its importers call.
EDITED = "rate = 1"

PYPROJECT = """[project]
name = "ledger"

[tool.ruff.lint]
select = ["E", "F", "B", "UP"]

[tool.mypy]
files = "src"
strict = true

[tool.pytest.ini_options]
testpaths = ["tests"]
"""
PYTHON_MODULE = """from collections.abc import Sequence
from dataclasses import dataclass
{imports}

@dataclass
class Entry:
    name: str
    cents: int


def fee{number}(cents: int) -> int:
    rate = 1
    return {fee} * rate
"""
PYTHON_FUNCTION = """

def total{n}(entries: Sequence[Entry]) -> dict[str, int]:
    totals: dict[str, int] = {{}}
    for entry in entries:
        if entry.cents > {n}:
            totals[entry.name] = totals.get(entry.name, 0) + fee{number}(entry.cents)
    return totals
"""
PYTHON_TEST = """

def test_total{n}():
    assert part.total{n}([part.Entry("tea", 450), part.Entry("gift", 0)]) == {{"tea": 450}}
"""

TSCONFIG = {
    "compilerOptions": {
        "strict": True,
        "noEmit": True,
        "target": "es2022",
        "module": "preserve",
        "skipLibCheck": True,
        "incremental": True,
        "tsBuildInfoFile": "node_modules/.tmp/tsconfig.tsbuildinfo",
    },
    "include": ["src"],
}
PACKAGE = {
    "name": "ledger",
    "type": "module",
    "scripts": {"typecheck": "tsc", "lint": "eslint .", "test": "vitest run"},
    "devDependencies": dict.fromkeys(("eslint", "typescript", "typescript-eslint", "vitest"), "*"),
}
ESLINT_CONFIG = 'import typescript from "typescript-eslint";\n\nexport default typescript.configs.recommended;\n'
TYPESCRIPT_MODULE = """{imports}
export interface Entry {{
  name: string;
  cents: number;
}}

export function fee{number}(cents: number): number {{
  const rate = 1;
  return {fee} * rate;
}}
"""
TYPESCRIPT_FUNCTION = """
export function total{n}(entries: readonly Entry[]): Record<string, number> {{
  const totals: Record<string, number> = {{}};
  for (const entry of entries) {{
    if (entry.cents > {n}) totals[entry.name] = (totals[entry.name] ?? 0) + fee{number}(entry.cents);
  }}
  return totals;
}}
"""
TYPESCRIPT_TEST = """
test("total{n}", () => {{
  expect(part.total{n}([{{ name: "tea", cents: 450 }}, {{ name: "gift", cents: 0 }}])).toEqual({{ tea: 450 }});
}});
"""


@dataclass
class Library:
    root: Path
    #: All its checks, as a developer types them.
    full_commands: str
    #: From the one that all depend on to those that nothing imports.
    modules: list


def _repeated(template, number):
    return "".join(template.format(n=n, number=number) for n in range(FUNCTIONS))


def _module(head, function, import_line, number):
    parent = (number - 1) // IMPORTERS
    imports, fee = (import_line.format(parent), f"fee{parent}(cents)") if number else ("", "cents")
    return head.format(imports=imports, fee=fee, number=number) + _repeated(function, number)


def generate_python(folder, count):
    line = "\nfrom ledger.part{0} import fee{0}\n"
    modules = {f"src/ledger/part{n}.py": _module(PYTHON_MODULE, PYTHON_FUNCTION, line, n) for n in range(count)}
    tests = {
        f"tests/test_part{n}.py": f"from ledger import part{n} as part\n{_repeated(PYTHON_TEST, n)}"
        for n in range(0, count, 2)
    }
    files = {"pyproject.toml": PYPROJECT, ".gitignore": ".venv\n__pycache__\n", "src/ledger/__init__.py": ""}
    root = Tree(folder, files | modules | tests).install("ruff", "mypy", "pytest", editable=["src"]).root
    commit(root, {})
    return Library(root, ".venv/bin/ruff check . && .venv/bin/mypy && .venv/bin/pytest -q", list(modules))


def generate_typescript(root, count):
    line = 'import {{ fee{0} }} from "./part{0}";\n'
    modules = {f"src/part{n}.ts": _module(TYPESCRIPT_MODULE, TYPESCRIPT_FUNCTION, line, n) for n in range(count)}
    head = 'import {{ expect, test }} from "vitest";\nimport * as part from "./part{}";\n'
    tests = {f"src/part{n}.test.ts": head.format(n) + _repeated(TYPESCRIPT_TEST, n) for n in range(0, count, 2)}
    files = {
        "package.json": json.dumps(PACKAGE),
        "tsconfig.json": json.dumps(TSCONFIG),
        "eslint.config.js": ESLINT_CONFIG,
        ".gitignore": "node_modules\n.eslintcache\n",
    }
    commit(root, files | modules | tests)
    (root / "node_modules").mkdir()  # the tools keep caches here, so only the packages are links
    for package in [NODE_TOOLS / ".bin", *NODE_TOOLS.glob("[!.]*")]:
        (root / "node_modules" / package.name).symlink_to(package)
    commands = ("tsc", "eslint --cache .", "vitest run")
    return Library(root, " && ".join(f"node_modules/.bin/{one}" for one in commands), list(modules))

"""Which test runners a project uses, and which one runs each test file. It blocks."""

import re
from collections.abc import Iterator, Sequence

from vagus import Value
from vagus.bus.topics.sentences import Sentence, say
from vagus.plugins.check.project_checks.checks import Check
from vagus.plugins.check.project_checks.tools.javascript import workspace
from vagus.plugins.check.project_checks.tools.javascript.installed import obstacle_to
from vagus.plugins.check.project_checks.tools.javascript.scripts import Options, Use, uses_in, values_of
from vagus.plugins.check.project_checks.tools.tree_paths import is_end_to_end, is_inside, joined, relative
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.formats.launchers import Words
from vagus.plugins.toolkit.source.files import read_source

_ENDINGS = ("ts", "mts", "cts", "js", "mjs", "cjs")
_CODE = re.compile(r"(?<![.-]d)\.[cm]?[jt]sx?$")
_TEST_NAME = re.compile(r"[._-](?:test|spec)\.\w+$|(?:^|/)(?:test|spec|test-[^/]*)\.\w+$")
_TEST_FOLDER = re.compile(r"(?:^|/)_*(?:test|spec)s?_*/")
_DECLARES_TESTS = re.compile(r"^\s*(?:await )?(?:describe|suite|it|test)\b[.\w]*[(`]", re.MULTILINE)
#: A script of such a name is not the everyday run of the tests.
_SPECIAL_SCRIPT = re.compile(
    r"(?i)integration|smoke|deploy|(?<![a-z])(?:live|prod|staging|bench|perf|release|publish|eval)"
)
_NEEDS_SERVER = re.compile(r"docker|podman|start-server-and-test|server-test|wait-on|emulators:|supabase start")
_IMPORT = re.compile(r"""(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]""")
_RUNNER_IMPORTS = {"vitest": "vitest", "@jest/globals": "jest", "node:test": "node:test"}
_FOREIGN_IMPORTS = {"@playwright/test", "playwright/test", "playwright", "puppeteer", "cypress", "bun:test", "ava"}
_FOREIGN_IMPORTS |= {"selenium-webdriver", "@wdio/globals", "detox"}
#: Playwright has no globals, so its tests import `test`, if only from a file of fixtures.
_IMPORTS_TEST = re.compile(r"\b(?:import|const)\s+(?:test\s+from|\{[^}]{0,500}\btest\b)")
_PLAYWRIGHT_FOLDER = re.compile(r"""testDir:\s*['"`]([^'"`]+)""")
_PROJECTS = re.compile(r"\b(?:projects|workspace)\s*:")

_OPTIONS = {
    "vitest": Options(
        flags=r"--(?:globals|dom|(?:no-)?isolate|browser(?:\.enabled|\.name)?|dangerouslyIgnoreUnhandledErrors)",
        with_value=r"-[cr]|--(?:config|configLoader|root|dir|project|workspace|environment|mode|pool|exclude|retry"
        r"|(?:test|hook)-?[tT]imeout|execArgv)",
        dropped_with_value=r"-t|--(?:reporter|outputFile\S*|coverage\.(?:reporter|provider|include)|shard|bail|m\w+Workers)",
    ),
    "jest": Options(
        flags=r"--(?:no-cache|injectGlobals|(?:clear|reset|restore)Mocks)",
        with_value=r"-c|--(?:config|rootDir|env|testEnvironment|preset|testTimeout)",
        with_values=r"--(?:roots|projects|(?:select|ignore)Projects|setupFiles\w*|testMatch|testRegex|\w+IgnorePatterns)",
        dropped_with_value=r"-[tw]|--(?:reporters|outputFile|coverage[A-Z]\w+|collectCoverageFrom|maxWorkers|shard)",
    ),
    "node:test": Options(
        flags=r"--(?:(?:no-)?experimental-(?!test-coverage|test-isolation)[\w-]+|no-[\w-]+|enable-source-maps|expose[-_]gc"
        r"|test-force-exit|max[-_]old[-_]space[-_]size|harmony[\w-]*)",
        with_value=r"-[rC]|--(?:import|require|(?:experimental-)?loader|conditions|env-file(?:-if-exists)?"
        r"|disable-warning|test-(?:timeout|skip-pattern|global-setup))",
        dropped_with_value=r"--(?:test-(?:reporter[\w-]*|concurrency|name-pattern|shard|coverage-\w+)|watch-path)",
    ),
}


class Suite(Value):
    check: Check
    #: What its script names: parts of paths, or for Node glob patterns. Without any it has all test files.
    operands: Words = ()
    is_scripted: bool = False


def suites_in(packages: Packages) -> list[Suite]:
    found: list[Suite] = []
    for folder in workspace.own_folders(packages):
        if not is_end_to_end(folder):
            own = [suite for runner in ("vitest", "jest") for suite in _suite_of(packages, folder, runner, found)]
            found += [*sorted(own, key=lambda suite: not suite.is_scripted), *_node_suites(packages, folder)]
    return found


def files_of(check: Check, packages: Packages) -> list[str]:
    """A file belongs to the nearest package that has a runner, and there to the first that can run it."""
    suites = suites_in(packages)
    folders = {suite.check.folder for suite in suites} | _folders_with_other_runners(packages)
    rivals = [suite for suite in suites if suite.check.folder == check.folder]
    playwright = list(_playwright_folders(packages))
    found = []
    for path in workspace.own_files(packages, check.folder):
        inside = relative(path, check.folder) if _CODE.search(path) else ""
        if not (_TEST_NAME.search(inside) or _TEST_FOLDER.search(inside)) or is_end_to_end(path):
            continue
        if workspace.nearest(path, folders) == check.folder:
            text = read_source(packages.root / path) or ""
            owner = _owner(path, text, rivals, in_playwrights_folder=workspace.is_matched(path, playwright))
            found += [path] if owner and owner.check.name == check.name else []
    return found


def _owner(path: str, text: str, suites: Sequence[Suite], *, in_playwrights_folder: bool) -> Suite | None:
    imports = set(_IMPORT.findall(text))
    runners = {runner for name, runner in _RUNNER_IMPORTS.items() if name in imports}
    if imports & _FOREIGN_IMPORTS:
        return None
    if in_playwrights_folder and not runners and _IMPORTS_TEST.search(text):
        return None
    if not _TEST_NAME.search(path) and not _DECLARES_TESTS.search(text):
        return None
    able = (suite for suite in suites if suite.check.tool in runners or not runners)
    return next((suite for suite in able if _is_named(path, suite)), None)


def _is_named(path: str, suite: Suite) -> bool:
    patterns = [joined(suite.check.folder, one) for one in suite.operands]
    if not patterns or workspace.is_matched(path, patterns):
        return True
    if suite.check.tool == "node:test":
        return False
    # To Jest they are regular expressions, of which alternatives and `.*` are what scripts use.
    parts = [part.strip("()^$").replace("\\", "") for one in suite.operands for part in one.split("|")]
    return any(all(piece in f"/{path}" for piece in part.split(".*")) for part in parts)


def _folders_with_other_runners(packages: Packages) -> set[str]:
    tested = {one: packages.at(one).scripts.get("test", "") for one in workspace.own_folders(packages)}
    return {folder for folder, script in tested.items() if re.search(r"mocha|karma|\bava\b|ng test|bun test", script)}


def _playwright_folders(packages: Packages) -> Iterator[str]:
    for folder in workspace.own_folders(packages):
        if config := workspace.file_named(packages, folder, (f"playwright.config.{one}" for one in _ENDINGS)):
            named = _PLAYWRIGHT_FOLDER.findall(read_source(packages.root / config) or "")
            yield from (joined(folder, one) for one in named or ["."])


def _is_everyday(packages: Packages, folder: str, use: Use) -> bool:
    """Whether a call runs tests that need nothing but the code."""
    scripts = packages.at(folder).scripts
    if _NEEDS_SERVER.search(f"{scripts.get(f'pre{use.script}', '')} {scripts[use.script]}"):
        return False
    if use.wrapper and "test" not in use.script:  # such as `rimraf .cache/jest`
        return False
    options, operands = _options_of(use)
    chosen = [*operands, *values_of(options, "-c", "--config", "--project", "--selectProjects", "--dir", "--root")]
    if is_end_to_end(" ".join([use.script, *chosen])) or _SPECIAL_SCRIPT.search(use.script):
        return False
    return operands[:1] not in (("bench",), ("typecheck",), ("list",), ("init",))


def _options_of(use: Use) -> tuple[Words, Words]:
    """The options that are kept, and what chooses among the test files."""
    runner = {"react-scripts": "jest", "node": "node:test", "tsx": "node:test"}.get(use.program, use.program)
    options, operands = _OPTIONS[runner].split(use.arguments)
    operands += tuple(values_of(use.arguments, "--testPathPattern", "--testPathPatterns"))
    return options, tuple(one for one in operands if one not in ("true", "false", "chromium", "firefox", "webkit"))


def _suite_of(packages: Packages, folder: str, runner: str, outer: Sequence[Suite]) -> Iterator[Suite]:
    programs = ("jest", "react-scripts") if runner == "jest" else (runner,)
    uses = uses_in(packages, folder, programs, r"^test(?::unit)?$")
    uses = [use for use in uses if use.program == runner or use.arguments[:1] == ("test",)]
    everyday = [use for use in uses if _is_everyday(packages, folder, use)]
    if not everyday and (uses or not _is_used_without_script(packages, folder, runner, outer)):
        return
    use = everyday[0] if everyday else Use(program=runner)
    options, operands = _options_of(use)
    command = {"vitest": ("vitest", "run"), "jest": ("jest",), "react-scripts": ("react-scripts", "test")}[use.program]
    if operands[:1] in (("run",), ("watch",), ("dev",), ("related",), command[1:]):
        operands = operands[1:]
    variables = dict(use.variables)
    if use.launcher[:1] == ("node",) and (for_node := _OPTIONS["node:test"].split(use.launcher[1:])[0]):
        variables["NODE_OPTIONS"] = " ".join([variables.get("NODE_OPTIONS", ""), *for_node]).strip()
    check = Check(
        tool=runner,
        folder=folder,
        words=("npx", *command, *options),
        variables=variables,
        depends_on=tuple(sorted(workspace.used_folders(packages, folder))),
        obstacle=obstacle_to(packages.root / folder, use.program) or _obstacle_in(use, options),
    )
    yield Suite(check, operands, bool(everyday))


def _is_used_without_script(packages: Packages, folder: str, runner: str, outer: Sequence[Suite]) -> bool:
    package = packages.at(folder)
    around = [one.check.folder for one in outer if one.check.tool == runner]
    around = [one for one in around if is_inside(folder, one)]
    if any(_has_projects(packages, one, runner) for one in around):
        return False
    names = [f"{runner}.{kind}.{ending}" for kind in ("config", "workspace") for ending in (*_ENDINGS, "json")]
    if workspace.file_named(packages, folder, names) or runner in package.fields:
        return True
    return runner in package.dependencies and "test" not in package.scripts and not around


def _has_projects(packages: Packages, folder: str, runner: str) -> bool:
    """Whether a runner's settings in a folder lead to those of the packages inside it."""
    if workspace.file_named(packages, folder, (f"{runner}.workspace.{one}" for one in (*_ENDINGS, "json"))):
        return True
    names = (f"{name}.config.{ending}" for name in (runner, "vite") for ending in _ENDINGS)
    config = workspace.file_named(packages, folder, names)
    return bool(config and _PROJECTS.search(read_source(packages.root / config) or ""))


def _node_suites(packages: Packages, folder: str) -> Iterator[Suite]:
    """One for each set of options. ``node FILE`` counts too, for a test file that ``npm test`` leads to."""
    in_test = {script.name for script in packages.scripts_run_by("npm test", folder) if script.folder == folder}
    groups: dict[tuple[Words, str], list[tuple[Use, Words]]] = {}
    for use in uses_in(packages, folder, ("node", "tsx"), r"^test(?::unit)?$"):
        options, operands = _options_of(use)
        is_direct = use.script in in_test and len(operands) == 1 and _TEST_NAME.search(operands[0])
        if ("--test" in use.arguments or is_direct) and _is_everyday(packages, folder, use):
            options = ("--import", "tsx", *options) if use.program == "tsx" else options
            groups.setdefault((options, repr(use.variables)), []).append((use, operands))
    taken: list[str] = []
    for (options, _), calls in groups.items():
        use = calls[0][0]
        variant = f"{use.script} {len(taken) + 1}" if use.script in taken else use.script
        named = [operands for _, operands in calls]
        is_unbounded = any(not operands or "$" in "".join(operands) for operands in named)
        check = Check(
            tool="node:test",
            folder=folder,
            words=("node", *options, "--test"),
            variables=use.variables,
            variant=variant if taken else "",
            depends_on=tuple(sorted(workspace.used_folders(packages, folder))),
            obstacle=_obstacle_in(use, options),
        )
        taken.append(use.script)
        yield Suite(check, () if is_unbounded else tuple(one for operands in named for one in operands), True)


def _obstacle_in(use: Use, options: Words) -> str | Sentence:
    """Without what a wrapper or the shell gives them, tests might use the database of the developer's own app."""
    if use.wrapper:
        return say(
            "tool.wrapped", "the script {0} runs it through {1}, which vagus does not run", use.script, use.wrapper
        )
    if any("$" in text for text in (*use.variables.values(), *values_of(options, "-c", "--config", "--env-file"))):
        return say("tool.shell_values", "the script {0} gives it values that only a shell can work out", use.script)
    return ""

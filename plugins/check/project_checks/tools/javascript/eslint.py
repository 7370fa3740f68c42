"""ESLint, through its API. It stays warm while its settings are the same and its rules read one file at a time."""

from collections.abc import Mapping, Sequence

import msgspec
import trio

from vagus import Value
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import CannotRun, Processes
from vagus.plugins.check.project_checks.tools.javascript import installed
from vagus.plugins.check.project_checks.tools.javascript.linters import SYNTAX_ERROR, Linter
from vagus.plugins.check.project_checks.tools.javascript.scripts import Options, Use, values_of
from vagus.plugins.check.project_checks.tools.javascript.tsconfig import JAVASCRIPT, TYPESCRIPT
from vagus.plugins.check.shared.packages import Packages


class _File(Value):
    problems: tuple[Problem, ...]
    has_syntax_error: bool


class _Answer(Value):
    files: dict[str, _File] = {}
    failure: str = ""
    #: It has linted nothing, since what it loaded earlier has changed.
    is_outdated: bool = False
    #: It holds other files' contents, and would not notice their changes.
    is_spent: bool = False


class ESLint(Linter):
    name = package = "eslint"
    seconds = 2.0
    command = ("eslint",)
    config_names = (
        *(f"eslint.config.{ending}" for ending in ("js", "mjs", "cjs", "ts", "mts", "cts")),
        *(f".eslintrc{ending}" for ending in ("", ".js", ".cjs", ".json", ".yaml", ".yml")),
    )
    endings = (*JAVASCRIPT, *TYPESCRIPT, ".astro")
    options = Options(
        with_value=r"-c|--(?:config|ignore-path|ignore-pattern|rulesdir|resolve-plugins-relative-to|flag)",
        dropped_with_value=r"-[fo]|--(?:ext|format|output-file|max-warnings|cache-\w+|fix-type|concurrency|rule|env)",
    )

    def is_linting(self, use: Use) -> bool:
        return not use.wrapper

    def has_settings(self, packages: Packages, folder: str) -> bool:
        return super().has_settings(packages, folder) or "eslintConfig" in packages.at(folder).fields

    async def examine(
        self, check: Check, files: Sequence[str], place: Place, processes: Processes
    ) -> Mapping[str, Result]:
        package = installed.required_folder(check, place, self.package)
        call = installed.node_call(check, place, (installed.SCRIPTS / "eslint.cjs", package))
        request = {
            "root": str(await trio.Path(place.root).resolve()),
            "files": files,
            "options": _api_options(check.words),
            "installedAt": installed.installed_at(check, place),
        }
        answer = _Answer(is_outdated=True)
        while answer.is_outdated:  # a new process never is
            answer = installed.decoded(await processes.ask(call, msgspec.json.encode(request)), _Answer)
            if any((answer.is_outdated, answer.is_spent, answer.failure, place.is_copy)):
                await processes.dismiss(call)
        if answer.failure:
            raise CannotRun(answer.failure)
        return {
            path: Result(file.problems, read=(path,), cut_short=SYNTAX_ERROR if file.has_syntax_error else "")
            for path, file in answer.files.items()
        }


def _api_options(words: tuple[str, ...]) -> dict[str, object]:
    """By their names in ESLint's constructor."""
    lists = {"ignorePatterns": "--ignore-pattern", "rulePaths": "--rulesdir", "flags": "--flag"}
    texts = {
        "overrideConfigFile": ("-c", "--config"),
        "ignorePath": ("--ignore-path",),
        "resolvePluginsRelativeTo": ("--resolve-plugins-relative-to",),
    }
    found: dict[str, object] = {name: values_of(words, option) for name, option in lists.items()}
    found |= {name: value for name, options in texts.items() for value in values_of(words, *options)}
    return {name: value for name, value in found.items() if value}

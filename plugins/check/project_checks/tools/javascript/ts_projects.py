"""Which tsconfig files a project checks, and with which compiler. It blocks."""

import posixpath
from collections.abc import Iterator

from vagus import Value
from vagus.plugins.check.project_checks.checks import Check
from vagus.plugins.check.project_checks.tools.javascript import workspace
from vagus.plugins.check.project_checks.tools.javascript.installed import obstacle_to
from vagus.plugins.check.project_checks.tools.javascript.scripts import Options, Use, uses_in, values_of
from vagus.plugins.check.project_checks.tools.javascript.tsconfig import Config, config_path, with_references
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, relative
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.formats.launchers import Words

#: Each compiler's package.
COMPILERS = {"tsc": "typescript", "tsgo": "@typescript/native-preview", "vue-tsc": "vue-tsc"}
#: tsc alone cannot read what the projects that have these import.
_OTHER_LANGUAGES = {"vue", "nuxt", "svelte", "astro"}
_OPTIONS = Options(
    flags=r"--(?:strict\w*|skipLibCheck|allowJs|checkJs|esModuleInterop|no(?:Unused|Implicit|Unchecked)\w+)",
    with_value=r"--(?:jsx|lib|target|module|moduleResolution|types|customConditions)",
    dropped_with_value=r"-p|--(?:project|outDir|outFile|rootDir|declarationDir|tsBuildInfoFile)",
)


class _Project(Value):
    config: Config
    use: Use
    options: Words
    sources: set[str]
    #: It has references, or is one.
    is_linked: bool


def type_checks(packages: Packages) -> list[Check]:
    """One for each config that has files. One that no script names is left out if others have its files."""
    folders = workspace.own_folders(packages)
    found = [project for folder in folders for project in _projects_of(packages, folder)]
    chosen: dict[str, _Project] = {}
    covered: set[str] = set()
    for project in sorted(found, key=lambda one: (not one.use.script, -one.config.path.count("/"))):
        is_needless = not project.use.script and _is_needless(project, covered)
        if project.sources and project.config.path not in chosen and not is_needless:
            chosen[project.config.path] = project
            covered |= project.sources
    return [_as_check(packages, folders, project) for project in chosen.values()]


def _is_needless(project: _Project, covered: set[str]) -> bool:
    if project.config.is_unbounded and not project.is_linked:
        return not covered.isdisjoint(project.sources)  # it only holds what other configs extend
    return project.sources <= covered


def _projects_of(packages: Packages, folder: str) -> Iterator[_Project]:
    for use in _uses_of(packages, folder):
        options, operands = _OPTIONS.split(_with_switches_joined(use.arguments))
        named = values_of(use.arguments, "-p", "--project") or operands or ["."]
        for name in named:
            path = config_path(packages.root, folder, name)
            configs = with_references(packages.root, path) if path.endswith(".json") else []
            for config in [*configs[1:], *configs[:1]]:
                yield _Project(config, use, options, config.sources_among(packages.files), len(configs) > 1)


def _with_switches_joined(arguments: Words) -> Words:
    """``--strict false`` is dropped whole, and ``--strict true`` is ``--strict``."""
    pairs = zip(arguments, (*arguments[1:], ""), strict=False)
    return tuple(word for word, following in pairs if word not in ("true", "false") and following != "false")


def _uses_of(packages: Packages, folder: str) -> list[Use]:
    """Those of the scripts that check types, or else of the first that compiles."""
    uses = [use for use in uses_in(packages, folder, COMPILERS, "build") if not use.wrapper]
    checking = [use for use in uses if "--noEmit" in use.arguments or "check" in use.script]
    if uses:
        return checking or [use for use in uses if use.script == uses[0].script]
    if workspace.is_declared(packages, folder, "vue-tsc") and "vue" in packages.at(folder).dependencies:
        return [Use(program="vue-tsc")]
    if _OTHER_LANGUAGES & packages.at(folder).dependencies:
        return []
    declared = [name for name in ("tsc", "tsgo") if workspace.is_declared(packages, folder, COMPILERS[name])]
    return [Use(program=name) for name in declared[:1]]


def _as_check(packages: Packages, folders: list[str], project: _Project) -> Check:
    config, program = project.config, project.use.program
    folder = workspace.nearest(config.path, folders) or ""
    name = relative(config.path, folder)
    read = [*project.sources, *config.aliased, *(one.path for one in with_references(packages.root, config.path))]
    outside = {posixpath.dirname(path) for path in read if not is_inside(path, folder)}
    others = {workspace.nearest(one, folders) or one for one in outside} | workspace.used_folders(packages, folder)
    return Check(
        tool="vue-tsc" if program == "vue-tsc" else "tsc",
        folder=folder,
        words=("npx", program, "-p", f"./{name}" if name.startswith("-") else name, "--noEmit", *project.options),
        variables={key: value for key, value in project.use.variables.items() if "$" not in value},
        variant="" if name == "tsconfig.json" else name,
        depends_on=tuple(sorted(others)),
        obstacle=obstacle_to(packages.root / folder, COMPILERS[program]),
    )

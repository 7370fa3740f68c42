"""Biome's linter, without its formatter and its assists."""

import itertools
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import Processes
from vagus.plugins.check.project_checks.tools.javascript import installed
from vagus.plugins.check.project_checks.tools.javascript.linters import SYNTAX_ERROR, Linter
from vagus.plugins.check.project_checks.tools.javascript.scripts import Options, Use
from vagus.plugins.check.project_checks.tools.javascript.tsconfig import JAVASCRIPT, TYPESCRIPT
from vagus.plugins.check.project_checks.tools.tree_paths import below, relative
from vagus.plugins.check.shared.output.readers.javascript_checks import read_biome

_REPORTING = ("--colors=off", "--verbose", "--max-diagnostics=10000", "--no-errors-on-unmatched")
_ORDERING = "/useSorted"


class Biome(Linter):
    name = "biome"
    package = "@biomejs/biome"
    seconds = 0.5
    command = ("biome", "lint")
    config_names = ("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc")
    endings = (*JAVASCRIPT, *TYPESCRIPT, ".astro", ".css", ".json", ".jsonc", ".graphql")
    options = Options(
        with_value=r"--(?:config-path|only|skip)",
        dropped_with_value=r"--(?:reporter|max-diagnostics|diagnostic-level|log-\w+|colors|since)",
    )

    def is_linting(self, use: Use) -> bool:
        return use.arguments[:1] in (("lint",), ("check",), ("ci",))

    async def examine(
        self, check: Check, files: Sequence[str], place: Place, processes: Processes
    ) -> Mapping[str, Result]:
        program = installed.program_of(check, place, self.package)
        paths = [f"./{relative(file, check.folder)}" for file in files]
        words = (program, *check.words[2:], *_REPORTING, *paths)
        finished = await processes.run(installed.node_call(check, place, words))
        reading = read_biome(finished.lines)
        problems = reading.problems if reading else ()

        def from_root(path: str) -> str:
            return below(place.root / check.folder / path, place.root)

        problems = tuple(replace(one, file=from_root(one.file)) for one in problems if one.line)
        listing = list(itertools.dropwhile(lambda line: "Files processed:" not in line, finished.lines))
        if finished.status and not (listing and problems):
            raise finished.crash()
        processed = {from_root(line.strip()[2:]) for line in listing if line.strip().startswith("- ")}
        results = {}
        for file in (processed | {one.file for one in problems}).intersection(files):
            own = tuple(one for one in problems if one.file == file and _ORDERING not in one.message.partition(":")[0])
            is_cut = any(one.message.startswith("parse:") for one in own)
            results[file] = Result(own, read=(file,), cut_short=SYNTAX_ERROR if is_cut else "")
        return results

"""svelte-check."""

import json
import re
from collections.abc import Iterable, Mapping

from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result
from vagus.plugins.check.project_checks.processes import CannotRun, Processes
from vagus.plugins.check.project_checks.tools.javascript import installed, workspace
from vagus.plugins.check.project_checks.tools.javascript.scripts import Options, Use, uses_in, values_of
from vagus.plugins.check.project_checks.tools.javascript.tsc import Tsc, as_in_project
from vagus.plugins.check.project_checks.tools.javascript.tsconfig import read_config
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, joined
from vagus.plugins.check.shared.packages import Packages

_OPTIONS = Options("--no-tsconfig", "--(?:tsconfig|workspace|ignore|compiler-warnings|diagnostic-sources)")
_TEXT = r'"(?:[^"\\]|\\.)*"'
_ERROR = re.compile(rf"\d+ ERROR (?P<file>{_TEXT}) (?P<line>\d+):(?P<column>\d+) (?P<message>{_TEXT})$")
_COMPLETED = re.compile(r"\d+ COMPLETED [1-9]\d* FILES")


class SvelteCheck(Tsc):
    name = "svelte-check"
    seconds = 10.0

    def find(self, packages: Packages) -> Iterable[Check]:
        for folder in workspace.own_folders(packages):
            uses = uses_in(packages, folder, [self.name], "^check$")
            if uses or self.name in packages.at(folder).dependencies:
                yield Check(
                    tool=self.name,
                    folder=folder,
                    words=("npx", self.name, *_OPTIONS.split((uses or [Use()])[0].arguments)[0]),
                    depends_on=tuple(sorted(workspace.used_folders(packages, folder))),
                    obstacle=installed.obstacle_to(packages.root / folder, self.name),
                )

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        program = installed.program_of(check, place, self.name)
        words = (*installed.TIDY, program, *check.words[2:], "--output", "machine", "--threshold", "error")
        finished = await processes.run(installed.node_call(check, place, words, VAGUS_CACHE=str(place.cache)))
        if not any(map(_COMPLETED.match, finished.lines)):
            raise finished.crash()
        problems = tuple(as_in_project(_problem(one), check, place) for one in map(_ERROR.match, finished.lines) if one)
        if of_settings := next((one for one in problems if one.file.endswith(".json")), None):
            raise CannotRun(say("tool.bad_settings", "cannot use its settings: {0}", of_settings.message))
        config = next(iter(values_of(check.words, "--tsconfig")), "tsconfig.json")
        sources = read_config(place.root, joined(check.folder, config)).sources_among(order.changed)
        read = tuple(path for path in order.changed if path in sources and is_inside(path, check.folder))
        return {WHOLE: Result(problems, read=read)}


def _problem(found: re.Match[str]) -> Problem:
    message = json.loads(found["message"]).partition("\n")[0]
    return Problem(message, json.loads(found["file"]), int(found["line"]), int(found["column"]))

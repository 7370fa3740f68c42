"""What linters and test runners share."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence

from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import CannotRun, Processes


class FileTool(Tool):
    """A tool whose targets are files, some of which its settings may leave out."""

    @abstractmethod
    async def examine(
        self, check: Check, files: Sequence[str], place: Place, processes: Processes
    ) -> Mapping[str, Result]:
        """A result for each file that the tool took up."""

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        files = [target for target in order.targets if os.path.isfile(place.root / target)]
        found = await self.examine(check, files, place, processes) if files else {}
        # Settings may match the path of the copy itself. Its silence must not pass for a clean result.
        left_out = [file for file in files if file not in found] if place.is_copy else []
        if left_out and left_out == files:
            raise CannotRun(f"left out {left_out[0]} in the copy of the earlier state")
        results = dict.fromkeys(left_out, Result(cut_short="it was left out in the copy of the earlier state"))
        return {target: found.get(target, results.get(target, Result())) for target in order.targets}

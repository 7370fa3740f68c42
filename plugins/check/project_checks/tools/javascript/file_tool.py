"""What linters and test runners share."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence

from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Processes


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
        left_out = Result(
            cut_short=say("tool.file_left_out", "its settings left the file out") if place.is_earlier else ""
        )
        return dict.fromkeys(order.targets, Result()) | dict.fromkeys(files, left_out) | dict(found)

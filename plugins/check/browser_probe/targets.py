"""What the check aims at: some lines of a file, and all that is known of the way to them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import trio
from msgspec.structs import replace

from vagus import Actor, Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.routes import Endpoint, Lead, MapLines, Reached
from vagus.bus.topics.syntax import Outline, ParseFiles
from vagus.plugins.check.browser_probe import selection
from vagus.plugins.check.browser_probe.clues import Clues, clues_of
from vagus.plugins.check.browser_probe.comparing.marks import marks_changed_by
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.selection import Edit
from vagus.plugins.check.browser_probe.store import StoredBaselines
from vagus.plugins.check.shared.diff_words import is_a_bundle, removed_definitions
from vagus.plugins.check.shared.server_code import is_requested
from vagus.plugins.check.shared.source_search import lines_that_use
from vagus.plugins.toolkit.repository.own_code import parse_files
from vagus.plugins.toolkit.source.files import read_source


class Target(Value):
    edit: Edit
    outline: Outline = Outline()
    reached: Reached = Reached()
    #: How the lines are reached that still use a name which the change took away.
    users: tuple[Reached, ...] = ()
    clues: Clues = {}
    #: By journey, the marks of the changed classes and texts that its page had.
    showing: dict[str, frozenset[int]] = {}

    @property
    def change(self) -> Change:
        return self.edit.change

    @property
    def endpoints(self) -> list[Endpoint]:
        return list(dict.fromkeys(one for reached in (*self.users, self.reached) for one in endpoints_of(reached)))

    @property
    def leads(self) -> list[Lead]:
        return [lead for reached in (*self.users, self.reached) for lead in reached.leads]

    @property
    def pages(self) -> list[Endpoint]:
        """Those that may run the lines as they load, or that load their file. The nearest come first."""
        loading = [lead.page for lead in self.leads if lead.how == "loads" and lead.page.kind == "page"]
        pages = [one for one in (*self.endpoints, *loading) if one.method == "GET" and one.kind != "data"]
        return list(dict.fromkeys(pages))

    @property
    def is_a_guess(self) -> bool:
        """It is a server's function, and the source does not show that any request leads to it."""
        parts = [code for reached in (*self.users, self.reached) for code in reached.on_server]
        is_loaded = any(lead.how == "loads" for lead in self.leads)
        return bool(self.endpoints) and not is_loaded and not any(code.requests for code in parts)

    def is_loaded_by(self, journey: Journey) -> bool:
        return any(selection.coverage_of(journey, self.change.path))

    def uses(self, journey: Journey) -> Counter[str]:
        """The file's functions that a journey ran, and its requests that lead to the lines."""
        run = next(iter(journey.sound_runs or journey.runs), None)
        if run is None:
            return Counter()
        names = [name for covered in run.coverage if covered.file == self.change.path for name in covered.ran]
        parts = self.reached.on_server
        return Counter([*names, *(one for one in run.routes if any(is_requested(code, [one]) for code in parts))])

    def goes_deeper(self, journey: Journey, parent: Journey | None) -> bool:
        """Whether its last step ran more of the file."""
        return bool(self.uses(journey) - (self.uses(parent) if parent else Counter()))


def endpoints_of(reached: Reached) -> Iterator[Endpoint]:
    """The nearest to each changed function come first."""
    for rank in range(max((len(code.endpoints) for code in reached.on_server), default=0)):
        yield from (code.endpoints[rank] for code in reached.on_server if rank < len(code.endpoints))


async def targets_of(
    asker: Actor, changes: Sequence[Change], revision: int, baselines: StoredBaselines
) -> list[Target]:
    root = asker.project.root
    changes = [replace(one, lines=(), hunks=()) if is_a_bundle(one) else one for one in changes]
    paths = tuple(change.path for change in changes if change.lines and change.kind != "deleted")
    parsed = await parse_files(asker, ParseFiles(paths, "outline")) if paths else {}
    texts = await trio.to_thread.run_sync(lambda: {path: read_source(root / path) or "" for path in paths})
    lines = {change.path: change.lines for change in changes if change.kind != "deleted"}
    mapped = await asker.ask(MapLines(lines, revision))
    targets = []
    for change in changes:
        reached, text = mapped.get(change.path, Reached()), texts.get(change.path, "")
        outline = parsed[change.path].outline if change.path in parsed else None
        gone = removed_definitions(change)
        using = await trio.to_thread.run_sync(lines_that_use, root, gone, change.path) if gone else {}
        users = tuple((await asker.ask(MapLines(using, revision))).values()) if using else ()
        on_server = reached.on_server if change.lines else ()
        edit = await trio.to_thread.run_sync(selection.edit_of, change, outline, text, on_server)
        showing = await baselines.showing(await trio.to_thread.run_sync(marks_changed_by, change, text))
        targets.append(Target(edit, outline or Outline(), reached, users, clues_of(edit, [reached, *users]), showing))
    return targets

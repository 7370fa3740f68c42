"""`vagus hotspots` and `vagus complexity`."""

from typing import TYPE_CHECKING

import click

from vagus import Client, pass_client
from vagus.bus.topics.code import Complexity, Hotspot, Hotspots, MeasureComplexity, RankHotspots
from vagus.text import counted

if TYPE_CHECKING:
    from vagus import Terminal

SHOWN_ROWS = 30


@click.command()
@click.argument("path", required=False)
@click.option("--days", type=click.IntRange(1, 100_000), default=30, help="Days of history.  [default: 30]")
@click.option("--top", type=click.IntRange(1), default=20, help="How many files.  [default: 20]")
@click.option("--all", "everything", is_flag=True, help="Also rank tests, docs, examples and configuration.")
@pass_client
def hotspots(client: Client, path: str | None, days: int, top: int, everything: bool) -> None:
    """Rank the riskiest source files, by recent commits times complexity."""
    query = RankHotspots(client.path(path) if path else ".", top, days=days, all=everything)
    client.show(client.ask(query), _hotspots_as_text)


@click.command()
@click.argument("path")
@pass_client
def complexity(client: Client, path: str) -> None:
    """Measure the cyclomatic complexity of a file's functions, or of a folder's files."""
    client.show(client.ask(MeasureComplexity(client.path(path))), _complexity_as_text)


def _hotspots_as_text(terminal: "Terminal", found: Hotspots) -> None:
    if found.error:
        terminal.say(found.message)
    elif found.hotspots:
        terminal.table(
            [">#", ">score", ">commits", ">complexity", "file"],
            [(spot.rank, spot.score, spot.frequency, spot.complexity, _about(spot)) for spot in found.hotspots],
        )
        files, commits = counted(found.changed_files, "file"), counted(found.commits, "commit")
        if not found.hotspots[-1].score:
            terminal.say("Files that score 0 are in order of older commits times complexity.")
        terminal.say(f"{files} changed in {commits} over {counted(found.days, 'day')}.")
    else:
        terminal.say("There are no source files here. --all ranks the other files.")
    terminal.warn(found.warnings)


def _about(spot: Hotspot) -> str:
    lines = [spot.file]
    if worst := spot.worst_function:
        lines.append(f"  worst: {worst.name} ({worst.complexity}), line {worst.line}")
    folder = spot.file.rpartition("/")[0] + "/"
    return "\n".join(lines + [f"  with: {other.file.removeprefix(folder)}" for other in spot.coupled[:2]])


def _complexity_as_text(terminal: "Terminal", found: Complexity) -> None:
    terminal.say(f"{found.file}: complexity {found.complexity:,}", "bold")
    worst = sorted(found.functions, key=lambda function: -function.complexity)
    rows: list[tuple[object, ...]] = [(one.complexity, one.name, f"{one.line}-{one.end_line}") for one in worst]
    rows += [(one.complexity, one.file) for one in found.files or ()]
    if rows:
        terminal.table([">complexity", "function", ">lines"] if worst else [">complexity", "file"], rows[:SHOWN_ROWS])
    if len(rows) > SHOWN_ROWS:
        terminal.say(f"and {counted(len(rows) - SHOWN_ROWS, 'simpler one')}; --format json lists all.")
    terminal.warn(found.warnings)

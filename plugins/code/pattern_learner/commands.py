"""`vagus patterns`."""

from typing import TYPE_CHECKING

import click

from vagus import Client, pass_client
from vagus.bus.topics.code import CheckPatterns, LearnedPatterns, LearnPatterns, PatternCheck
from vagus.text import counted

if TYPE_CHECKING:
    from vagus import Terminal

SHOWN_PATTERNS = 30


@click.group()
def patterns() -> None:
    """Learn this project's conventions, and find the places that break them."""


@patterns.command()
@pass_client
def learn(client: Client) -> None:
    """List the conventions, and write them to .devbooks/learned-patterns.json."""

    def as_text(terminal: "Terminal", learned: LearnedPatterns) -> None:
        found = sorted(learned.patterns, key=lambda one: -one.occurrences)
        if found:
            rows = [(one.occurrences, f"{one.confidence:.0%}", one.description) for one in found[:SHOWN_PATTERNS]]
            terminal.table([">places", ">share", "convention"], rows)
        terminal.say(
            learned.message or f"Wrote {counted(len(found), 'convention')} to .devbooks/learned-patterns.json."
        )
        terminal.warn(learned.warnings)

    client.show(client.ask(LearnPatterns()), as_text)


@patterns.command()
@click.argument("path", required=False)
@click.option(
    "--confidence-threshold",
    type=click.FloatRange(0, 1),
    default=0.85,
    help="The share that must conform.  [default: 0.85]",
)
@pass_client
def check(client: Client, path: str | None, confidence_threshold: float) -> None:
    """Show where a file, a folder or the whole project departs from the conventions."""

    def as_text(terminal: "Terminal", found: PatternCheck) -> None:
        for one in found.anomalies:
            terminal.say(f"{one.file_path}:{one.line}", "bold")
            terminal.say(f"  {one.message}\n  as in {', '.join(one.examples[:2])}")
        departures = counted(len(found.anomalies), "departure")
        terminal.say(found.message or f"{departures} from {counted(found.patterns_checked, 'convention')}.")
        terminal.warn(found.warnings)

    client.show(client.ask(CheckPatterns(client.path(path) if path else ".", confidence_threshold)), as_text)

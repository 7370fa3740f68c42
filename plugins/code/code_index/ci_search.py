"""The `ci-search` program, with the flags and exit codes that code-intelligence-mcp gave it."""

import os
import sys
from typing import Any

import click

import vagus
from vagus import Client, run_program
from vagus.bus.topics.index import SearchCode
from vagus.plugins.code.code_index.commands import wait_for_index
from vagus.text import harmless


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("query", nargs=-1, required=True)
@click.option("-l", "--limit", type=click.IntRange(1, 1000), default=10, help="How many files.  [default: 10]")
@click.option("-m", "--mode", type=click.Choice(["semantic", "keyword"], case_sensitive=False), default="semantic")
@click.version_option(vagus.__version__, "-v", "--version", message="ci-search v%(version)s")
@click.option("--project-root", metavar="FOLDER", help="The project, if not the one around this folder.")
def ci_search(query: tuple[str, ...], limit: int, mode: Any, project_root: str | None) -> None:
    """Search this project's code. Quote a QUERY of several words: of several arguments, the last counts."""
    client = Client(project_root or os.environ.get("PROJECT_ROOT"))
    wait_for_index(client)
    results = client.ask(SearchCode(query[-1], limit, mode))
    for hit in results.candidates:
        click.echo(harmless(hit.as_text()))
    for warning in (*results.warnings, *["No matches."] * (not results.candidates)):
        click.echo(f"ci-search: {warning}", err=True)


def main() -> None:
    try:
        run_program(lambda: ci_search(prog_name="ci-search", standalone_mode=False), "ci-search")
    except click.ClickException as error:
        error.show()
        sys.exit(1)
    except click.Abort:
        sys.exit(1)

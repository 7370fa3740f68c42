"""`vagus index`, `search`, `calls`, `graph` and `intent`."""

import contextlib
from typing import TYPE_CHECKING, Any

import click

from vagus import Client, NoAnswerer, VagusError, codec, pass_client, read_input
from vagus.bus.topics.briefing import GetConversation
from vagus.bus.topics.graph import CallChain, CallNode, ExploreGraph, TraceCalls
from vagus.bus.topics.index import Intent, ManageIndex, ReadIntent, SearchCode, SearchResults
from vagus.plugins.code.code_index.intent import signal_lines
from vagus.text import cut

if TYPE_CHECKING:
    from vagus import Terminal


def wait_for_index(client: Client) -> None:
    """The daemon answers from the index as it stands, but a person would rather wait."""
    if client.daemon():
        with contextlib.suppress(NoAnswerer):  # in a sandbox, the query itself brings its copy up to date
            client.ask(ManageIndex("build"))


@click.command()
@click.argument("action", type=click.Choice(["build", "status", "clear"], case_sensitive=False), default="build")
@pass_client
def index(client: Client, action: Any) -> None:
    """Bring the code index up to date, report on it, or empty it."""
    query = ManageIndex(action)
    client.show(client.ask(query), lambda terminal, status: terminal.say(query.agent_text(status)))


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", "--top", type=click.IntRange(1, 1000), default=10, help="How many files.  [default: 10]")
@click.option("--mode", type=click.Choice(["semantic", "keyword"], case_sensitive=False), default="semantic")
@pass_client
def search(client: Client, text: tuple[str, ...], limit: int, mode: Any) -> None:
    """Find code by plain words, identifiers or paths."""

    def as_text(terminal: "Terminal", results: SearchResults) -> None:
        for hit in results.candidates:
            terminal.say(f"{hit.file}:{hit.line_range[0]}  {hit.symbol or ''}".rstrip(), "bold")
            for line in hit.lines:
                terminal.say(cut(f"{line.line:>6}  {line.text}", max(terminal.width, 60)))
        if not results.candidates:
            terminal.say("No matches.")
        terminal.warn(results.warnings)

    wait_for_index(client)
    client.show(client.ask(SearchCode(" ".join(text), limit, mode)), as_text)


@click.command()
@click.argument("symbol")
@click.option("--direction", type=click.Choice(["callers", "callees", "both"], case_sensitive=False), default="both")
@click.option("--depth", type=int, default=3, help="1 to 4.  [default: 3]")
@click.option("--trace-data-flow", is_flag=True, help="Also show how values reach its parameters.")
@pass_client
def calls(client: Client, symbol: str, direction: Any, depth: int, trace_data_flow: bool) -> None:
    """Show who calls a function, and what it calls. SYMBOL is name, Class.method or path::name."""
    wait_for_index(client)
    client.show(client.ask(TraceCalls(symbol, direction, depth, trace_data_flow)), _chain_as_text)


def _chain_as_text(terminal: "Terminal", chain: CallChain) -> None:
    def show(node: CallNode) -> None:
        arrow = {None: "", "caller": "<- ", "callee": "-> "}[node.type]
        line = node.call_line if node.type == "caller" else node.line
        notes = (
            " (guess)" * node.guess + " (cycle)" * bool(node.is_cycle) + f" (+{node.omitted} more)" * bool(node.omitted)
        )
        text = f"{'  ' * (node.depth or 0)}{arrow}{node.symbol_id.partition('::')[2]}  {node.file_path}:{line}{notes}"
        terminal.say(text, "" if node.depth else "bold")
        for child in (*(node.callers or ()), *(node.callees or ())):
            show(child)

    for tree in chain.call_chain:
        if tree.not_found:
            terminal.say(f"No definition is called {chain.target_symbol}. Try `vagus search`.")
        else:
            show(tree)
    for flow in chain.data_flows or ():
        terminal.say(f"\n{flow.parameter}, passed at {flow.path}", "bold")
        for step in flow.steps:
            terminal.say(f"  {step.transform:<10} {step.symbol}  ({step.file}:{step.line})")
    terminal.warn(chain.warnings)


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--depth", type=int, default=3, help="1 to 5.  [default: 3]")
@click.option("--budget", type=click.IntRange(1), default=8000, help="Tokens.  [default: 8000]")
@pass_client
def graph(client: Client, text: tuple[str, ...], depth: int, budget: int) -> None:
    """Show the calls and mentions around a symbol or a question."""
    wait_for_index(client)
    query = ExploreGraph(" ".join(text), depth, budget)
    client.show(client.ask(query), lambda terminal, found: terminal.say(query.agent_text(found)))


@click.command()
@click.argument("text", nargs=-1)
@click.option("--prompt", help='Same as TEXT. With neither, {"prompt": ...} is read from standard input.')
@click.option("--file", help="The file at hand.")
@click.option("--line", type=click.IntRange(1))
@click.option("--function", help="The function at hand.")
@click.option("--with-history", is_flag=True, help="Use the prompts and edits of the daemon's latest conversation.")
@click.option("--analyze-intent", is_flag=True, hidden=True, expose_value=False)
@pass_client(formats=("text", "json", "hook"))
def intent(client: Client, text: tuple[str, ...], prompt: str | None, with_history: bool, **at_hand: Any) -> None:
    """Show what a prompt is about: its four kinds of signal, and the files that matter."""

    def read() -> Intent:
        words = prompt if prompt is not None else " ".join(text)
        if prompt is None and not text:
            words = str(codec.decode(read_input("-", 2**22), dict[str, Any]).get("prompt") or "")
        past: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
        if with_history:
            with contextlib.suppress(NoAnswerer):
                latest = client.ask(GetConversation())
                past = (latest.prompts, latest.edited_files)
        if client.format != "hook":
            wait_for_index(client)
        file = at_hand.pop("file")
        return client.ask(ReadIntent(words, *past, file=file and client.path(file), **at_hand))

    if client.format != "hook":
        client.show(
            read(), lambda terminal, found: terminal.say(found.message or _intent_lines(found) or "Small talk.")
        )
        return
    try:
        context = _intent_lines(read())
    except VagusError as error:  # a hook must never fail the prompt
        click.echo(f"vagus: {error}", err=True)
        context = ""
    client.print_json({"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": context}})


def _intent_lines(found: Intent) -> str:
    lines = signal_lines(found)
    lines += [f"file: {file.path}{f':{file.line}' if file.line else ''} ({file.reason})" for file in found.files]
    return "\n".join(lines)

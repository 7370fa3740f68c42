"""`vagus check`."""

from typing import TYPE_CHECKING, Any

import click

from vagus import Client, pass_client
from vagus.bus.topics.check import AllowWrites, CheckResult, CheckSetup, RunCheck, Verdict
from vagus.bus.topics.incidents import Incident
from vagus.plugins.check.app_check import login_command
from vagus.plugins.check.shared.phrases import each_counted
from vagus.text import counted, cut

if TYPE_CHECKING:
    from vagus import Terminal

EXIT_CODES = {"ok": 0, "broken": 1, "unchecked": 2}
SHOWN_JOURNEYS = 8
_STYLES = {"ok": "bold green", "broken": "bold red", "unchecked": "bold yellow"}


@click.command()
@click.argument("target", metavar="[URL | login [URL] | allow-writes | deny-writes]", nargs=-1)
@click.option("--writes", is_flag=True, help="Let this check submit forms and send requests that write.")
@login_command.options
@pass_client
def check(client: Client, target: tuple[str, ...], writes: bool, **login: Any) -> None:
    """Try the app and run the project's own checks, and say whether changes have broken anything.

    The exit code is 0 for ok, 1 for broken and 2 for unchecked.

    \b
    login          Sign in for the check: in a window, or as the options say.
    allow-writes   Let checks write to this project's app from now on.
    deny-writes    Take that back.
    """
    if target[:1] != ("login",):
        login_command.refuse_options(**login)
    client.need_daemon()
    match target:
        case ("login", *url) if len(url) < 2:
            login_command.run(client, "".join(url), **login)
        case ("allow-writes" | "deny-writes" as choice,):
            client.show(client.ask(AllowWrites(choice == "allow-writes")), _writes_as_text)
        case () | (_,):
            verdict = client.ask(RunCheck("".join(target), writes))
            client.show(verdict, _verdict_as_text)
            click.get_current_context().exit(EXIT_CODES[verdict.verdict])
        case _:
            raise click.UsageError("Name one URL at most.")


def _writes_as_text(terminal: "Terminal", setup: CheckSetup) -> None:
    terminal.say(
        "Checks of this project may write to its app." if setup.writes else "Checks of this project are read-only."
    )


def _verdict_as_text(terminal: "Terminal", found: Verdict) -> None:
    ran = each_counted(journey.noun for journey in found.journeys if journey.result != "not_run")
    tried = [f"{ran} on {counted(len(found.pages), 'page')}" if found.pages else ran] if ran else []
    if checks := sum(one.verdict != "unchecked" for one in found.checks):
        tried.append(counted(checks, "check"))
    headline: str = found.verdict
    if found.journeys or checks:
        headline += f": {', '.join(tried) or 'nothing ran'}, {found.seconds:.1f} s"
    terminal.say(headline, _STYLES[found.verdict])
    if found.origins:
        named = [
            f"{origin} ({'with writes' if origin in found.writes_to else 'read-only'})" for origin in found.origins
        ]
        terminal.say(f"at {', '.join(named)}", "dim")
    if found.checks:
        terminal.say("\nChecks", "bold")
    width = max((len(one.name) for one in found.checks), default=0)
    for check in found.checks:
        terminal.say(_check_as_text(check, width))
    lists = {"New problems": found.problems, "Flaky": found.flaky, "Already in the baseline": found.baseline}
    for heading, incidents in lists.items():
        if incidents:
            terminal.say(f"\n{heading}", "bold")
        for incident in incidents:
            terminal.say(_incident_as_text(incident), "dim" if incident.baseline else "")
    if found.differences or found.without_effect:
        terminal.say("\nDifferences", "bold")
    for difference in found.differences:
        terminal.say(f"  {difference.page}: {difference.text} [{difference.kind}]")
    for sentence in found.without_effect:
        terminal.say(f"  {sentence}")
    failed = [journey for journey in found.journeys if journey.result == "failed"]
    if failed:
        terminal.say("\nFailed", "bold")
        terminal.say("\n".join(f"  {journey.name}" for journey in failed[:SHOWN_JOURNEYS]))
        if len(failed) > SHOWN_JOURNEYS:
            terminal.say(f"  and {len(failed) - SHOWN_JOURNEYS} more")
    if found.unchecked:
        terminal.say("\nUnchecked", "bold")
    for one in found.unchecked:
        terminal.say(f"  {one.file}: {one.reason}" if one.file else f"  {one.reason}")


def _check_as_text(check: CheckResult, width: int) -> str:
    facts = [f"{check.seconds:.1f} s"] if check.seconds else []
    facts += [counted(check.old, "old failure")] if check.old else []
    facts += [check.reason] if check.reason else []
    return f"  {check.verdict:9}  {check.name:{width}}  {', '.join(facts)}".rstrip()


def _incident_as_text(one: Incident) -> str:
    lines = [f"  {one.id[:6]}  {cut(' '.join(one.message.split()), 160)}"]
    facts = [f"{'likely ' * one.location.likely}{one.location.file}:{one.location.line}"] if one.location else []
    facts += [f"after the change to {one.edit.path}"] if one.edit and not one.baseline else []
    lines += [f"{'':10}{', '.join(facts)}"] if facts else []
    lines += [f"{'':10}$ {one.command}"] if one.command and not one.baseline else []
    return "\n".join(lines)

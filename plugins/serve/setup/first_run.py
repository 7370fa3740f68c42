"""What `vagus init` does once the files are written: it asks for trust and a login, and ends with a verdict."""

from vagus import Client, NoAnswerer, Refused, VagusError
from vagus.bus.topics.check import CheckResult, GetBudget, ListChecks, RunCheck, Verdict
from vagus.bus.topics.logins import DescribeLogin, LoginStatus
from vagus.bus.topics.trust import Command
from vagus.plugins.serve.setup import first_login
from vagus.plugins.serve.setup.first_verdict import FirstVerdict, conclusion, login_wall, purposes_of, show_coverage
from vagus.plugins.serve.setup.project_facts import has_a_web_app, list_commands
from vagus.plugins.serve.setup.waiting import ask_with_progress
from vagus.plugins.toolkit.trust import dialogue

_STYLES = {"ok": "bold green", "broken": "bold red", "unchecked": "bold yellow"}


def finish(client: Client, *, wants_check: bool | None, has_new_hooks: bool) -> None:
    terminal, may_ask = client.terminal, dialogue.has_a_terminal()
    if may_ask:
        _offer_trust(client)
    if wants_check is None:  # a script is not kept waiting, nor left with a daemon
        wants_check = may_ask
    if not wants_check:
        if purposes := purposes_of(_untrusted(client)):
            terminal.say(f"\nTo let vagus run the project's commands ({purposes}), type `vagus trust`.")
        verdict, reason = "unchecked", "init ran no check. `vagus check` runs one."
    elif not _can_check(client):
        verdict, reason = "unchecked", "the check is switched off. Set enabled = true under [app_check]."
    else:
        first = check(client, may_ask=may_ask)
        show_coverage(terminal, first)
        verdict, reason = first.verdict.verdict, conclusion(first)
    terminal.say()
    if has_new_hooks:
        terminal.say("Start a new conversation with your agent, so that it loads the hooks.")
    terminal.say(f"{verdict}: {reason}", _STYLES[verdict])


def _untrusted(client: Client) -> tuple[Command, ...]:
    return tuple(one.command for one in list_commands(client) if not one.trusted)


def _offer_trust(client: Client) -> None:
    listed = list_commands(client)
    if not all(one.trusted for one in listed):
        client.terminal.say()
        dialogue.ask(client, listed)


def _can_check(client: Client) -> bool:
    try:
        client.ask(GetBudget())
    except NoAnswerer:
        return False
    return True


def check(client: Client, *, may_ask: bool) -> FirstVerdict:
    """The daemon stays, with the runs that the agent's first edit is compared with."""
    verdict = _run_check(client, "Running the first check. It can take a minute or two.")
    login, results = _describe_login(client), verdict.checks
    may_sign_in = may_ask and login is not None and (login.kind != "password" or bool(login.obstacle))
    if may_sign_in and login_wall(verdict) and first_login.offer(client):
        signed_out, verdict = verdict, _run_check(client, "Checking what is behind the login.")
        login, results = _describe_login(client), _latest_results(signed_out, verdict)
    try:
        checks = client.ask(ListChecks())
    except NoAnswerer:
        checks = None
    return FirstVerdict(
        verdict=verdict,
        has_a_web_app=has_a_web_app(client),
        login=login or LoginStatus(),
        checks=checks,
        results=results,
        untrusted=_untrusted(client),
    )


def _latest_results(earlier: Verdict, later: Verdict) -> tuple[CheckResult, ...]:
    """A large app leaves a check no time to run the tests again. On the same code, their earlier result stands."""
    standing = {one.name: one for one in earlier.checks} if earlier.revision == later.revision else {}
    return tuple(standing.get(one.name, one) if one.verdict == "unchecked" else one for one in later.checks)


def _run_check(client: Client, announcement: str) -> Verdict:
    if client.format == "text":
        client.terminal.say(f"\n{announcement}")
    try:
        return ask_with_progress(client, RunCheck())
    except VagusError as error:
        raise Refused(f"The files are written, but the first check could not run. {error}") from None


def _describe_login(client: Client) -> LoginStatus | None:
    try:
        return client.ask(DescribeLogin())
    except NoAnswerer:
        return None

"""Tries the links to the app: its server, the browser and the login."""

from collections.abc import Iterator

from vagus import Client, VagusError
from vagus.bus.topics.check import DescribeCheck, ReadVerdict
from vagus.bus.topics.logins import DescribeLogin, RenewSession, Session
from vagus.bus.topics.servers import FindServers
from vagus.plugins.serve.setup.checks import Check
from vagus.plugins.serve.setup.first_verdict import login_wall
from vagus.plugins.serve.setup.project_facts import list_commands

_SIGN_IN = "Run `vagus check login --user NAME --password-stdin`."


def examine_app(client: Client) -> Iterator[Check]:
    try:
        found = client.ask(FindServers(start=True))
        if found.obstacle and _may_start_a_server(client):
            yield Check(
                "server", "fail", str(found.obstacle), "Mend that, or set [app_check] dev_command in vagus.toml."
            )
            return
        yield from (Check("server", "ok", f"{server.origin} answers") for server in found.servers)
        yield from _browser(client)
        if found.servers:
            yield from _login(client)
    except VagusError as error:
        yield Check("app check", "note", f"it does not run: {error}")


def _may_start_a_server(client: Client) -> bool:
    is_trusted = any(one.trusted and one.command.purpose == "dev server" for one in list_commands(client))
    return is_trusted and client.running_daemon() is not None


def _browser(client: Client) -> Iterator[Check]:
    setup = client.ask(DescribeCheck())
    yield from (Check("app check", "note", sentence) for sentence in setup.missing)
    if not setup.missing:
        sandbox = "" if setup.sandbox else ", outside its sandbox"
        yield Check("app check", "ok", f"{setup.server}, with {setup.browser}{sandbox}")


def _login(client: Client) -> Iterator[Check]:
    try:
        # As after a 401, the daemon tries the session on the app, and signs in again if that has ended.
        client.ask(RenewSession(Session()))
        login, verdict = client.ask(DescribeLogin()), client.ask(ReadVerdict())
    except VagusError as error:
        yield Check("login", "note", f"it cannot be tried: {error}")
        return
    if login.obstacle:
        yield Check("login", "fail", login.obstacle, "" if "`vagus check login" in login.obstacle else _SIGN_IN)
    elif login.kind == "password":
        yield Check("login", "ok", f"signed in as {login.user}")
    elif verdict and (wall := login_wall(verdict)):
        yield Check("login", "note", f"in the last check, {wall}", _SIGN_IN)
    elif login.kind != "none":
        yield Check("login", "note", "a session or a header is saved, which only a check can try", "Run `vagus check`.")

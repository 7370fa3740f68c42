"""What must work before a probe can try anything: the servers start, and the user gets in. No probe sees these fail."""

from collections.abc import Sequence

from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.incidents import Incident, ListIncidents
from vagus.bus.topics.logins import DescribeLogin, GetSession, RenewSession, SignInAgain
from vagus.bus.topics.servers import AppServers, FindServers, StopServers
from vagus.plugins.check.shared.fingerprints import short_hash

NO_COMMAND = "the base's dev server started, but the working tree has no trusted command that is known to start one"


class Prerequisites:
    def __init__(self, owner: Actor) -> None:
        self._owner = owner
        self._base_servers = AppServers()
        #: None until the working tree has been asked to let the user in.
        self._login_failures: list[Incident] | None = None
        self._base_lets_in = False

    async def sign_in_to_the_base(self, *, has_just_done_so: bool) -> None:
        if has_just_done_so:
            self._base_lets_in = True
        elif await self._has_a_password_and_a_server():
            if self._login_failures is None:
                self._base_lets_in = (await self._owner.ask(SignInAgain())).result == "signed_in"
            else:
                await self._renew()

    async def sign_in_to_the_working_tree(self, *, has_just_done_so: bool) -> None:
        """Anew, since the base's session may outlast a change that breaks the login."""
        is_first_time, self._login_failures = self._login_failures is None, self._login_failures or []
        if has_just_done_so or not await self._has_a_password_and_a_server():
            return
        if not is_first_time:
            await self._renew()
            return
        began = self._owner.now()
        # A form that is not found or a password that is refused may be meant. Those are obstacles, and no problems.
        for _ in range(2):
            attempt = await self._owner.ask(SignInAgain())
            if attempt.result != "failed" or not self._base_lets_in:
                return
        self._login_failures = await self._as_incidents([f"Signing in no longer works: {attempt.reason}"], began)

    async def note_the_base(self) -> str:
        """Gives how its servers failed to start, if they did."""
        self._base_servers = await self._servers()
        return "; ".join(map(str, self._base_servers.crashes))

    async def new_problems(self, since: float) -> list[Incident]:
        """Of the working tree, which the copy has been `since` then."""
        base = self._base_servers
        if base.crashes or not base.servers or not (await self._owner.ask(FindServers(start=True))).crashes:
            return self._login_failures or []
        await self._owner.ask(StopServers())
        crashes = (await self._owner.ask(FindServers(start=True))).crashes
        return await self._as_incidents(list(map(str, crashes)), since) if crashes else []

    async def obstacles(self) -> list[str]:
        now = await self._servers()
        return [NO_COMMAND] if self._base_servers.servers and not (now.servers or now.crashes) else []

    async def _servers(self) -> AppServers:
        return await self._owner.try_ask(FindServers()) or AppServers()

    async def _has_a_password_and_a_server(self) -> bool:
        login = await self._owner.try_ask(DescribeLogin())
        if login is None or login.kind != "password":
            return False
        return bool((await self._owner.ask(FindServers(start=True))).servers)

    async def _renew(self) -> None:
        """A server that was restarted may have forgotten the session."""
        await self._owner.ask(RenewSession(await self._owner.ask(GetSession())))

    async def _as_incidents(self, failures: Sequence[str], since: float) -> list[Incident]:
        """The exceptions that the server has printed have a line, and so are better than our words."""
        listed = [one for one in (await self._owner.ask(ListIncidents())).incidents if one.last_seen >= since]
        if printed := [one for one in listed if one.kind in ("server", "compile") and one.confirmed is None]:
            return [replace(one, confirmed=True, baseline=False) for one in printed]
        return list(map(self._worded, failures))

    def _worded(self, failure: str) -> Incident:
        now = self._owner.now()
        return Incident(short_hash(failure), "server", "open", failure, 2, None, now, now, now, 0, confirmed=True)

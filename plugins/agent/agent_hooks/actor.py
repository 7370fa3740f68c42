import json
import re
from collections.abc import Mapping
from functools import partial

import trio
from msgspec.structs import replace
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, Refused, codec, route
from vagus.agents import Hook, HookFormat, ToolCall
from vagus.bus.topics.agent import ConversationEnded, FilesRead, GetStopTimeout
from vagus.bus.topics.briefing import AwaitWake, Brief, Briefing, BriefingDelivered, Moment, StopMissed
from vagus.bus.topics.check import GetBudget
from vagus.bus.topics.incidents import ReportCommand
from vagus.bus.topics.logs import FindExitCode
from vagus.plugins.agent.agent_hooks.delayed import Delayed, WhileConnected
from vagus.plugins.agent.agent_hooks.echoes import Echoes
from vagus.plugins.agent.agent_hooks.events import events_of, outcome_events
from vagus.plugins.agent.agent_hooks.files_read import files_read, may_read
from vagus.plugins.agent.agent_hooks.reading import read_hook
from vagus.plugins.toolkit.answerers import silent_plugins
from vagus.plugins.toolkit.usage.rows import is_our_hold
from vagus.plugins.toolkit.web.replies import json_reply

#: Each value in a JSON text costs memory, and follows a comma or an opening bracket. Those are quick to count.
MAX_BYTES, MAX_VALUES = 32 * 1024 * 1024, 500_000
#: Of a stop's input, only the agent's last reply is long.
WAKE_BYTES = 1024 * 1024
#: A larger input is read in a thread.
LARGE_BYTES = 100_000
#: The hook program gives up after 0.75 s. These three add up to less.
LOG_READ_SECONDS, COMMAND_SECONDS, BRIEF_SECONDS = 0.05, 0.12, 0.55
#: How long a stop waits for a verdict where the app is not checked, and how long its notes may take after that.
PAGE_SECONDS, PATIENT_NOTES_SECONDS = 2.0, 4.0
#: For reading the agent's time-out from its settings; and what its shell and the hook program take of that time-out.
SETTINGS_SECONDS, STARTING_SECONDS = 1.0, 2.0
#: Plugins that have only just started need this long to answer.
COLD_SECONDS = 2.0
#: How long an agent may take to log a command's exit code.
LOG_SECONDS = 5.0

_TOO_MANY = f"A hook's input is over the limit of {MAX_VALUES:,} commas and opening brackets."
_MOMENTS: Mapping[str, Moment] = {
    "start": "start",
    "compacted": "compacted",
    "prompt": "prompt",
    "before_tool": "before_edit",
    "after_tool": "after_tool",
    "edited": "after_tool",
    "stop": "stop",
}


class AgentHooks(Actor):
    async def start(self) -> None:
        self._formats: dict[str, HookFormat] = {one.name: one.hooks for one in self.provided("agents") if one.hooks}
        self._count = 0
        self._echoes = Echoes()
        self._stop_seconds = PAGE_SECONDS
        self.spawn(self._learn_budget)

    def figures(self) -> Mapping[str, float]:
        return {"ingested_hooks": self._count}

    @route("POST", "/hooks/{agent}", max_body=MAX_BYTES)
    async def take(self, request: Request) -> Response:
        """The hook program adds to the query: `confirm`, for a receipt; `scope`; and `start`.

        That is "awaited" if the hook has waited for this daemon to start, and "missed" if its agent has gone on.
        A `trial` comes from `vagus doctor`, and leaves no trace.
        """
        named, options, body = self._agent_in(request), request.query_params, await request.body()
        if "trial" in options:
            return json_reply(b"{}")
        if sum(map(body.count, b",[{")) > MAX_VALUES:
            return json_reply({"ok": False, "error": _TOO_MANY, "kind": "refused"}, 413)
        read = partial(read_hook, self._formats, named, body, self.project.root)
        agent, hook = await trio.to_thread.run_sync(read) if len(body) > LARGE_BYTES else read()
        self._count += 1
        source, confirm = f"{named} {options.get('scope')}", "confirm" in options
        body_of = partial(_body, self._formats[agent], hook, confirm=confirm)
        if self._echoes.is_echo(source, hook, self.now()) or (hook.step == "prompt" and is_our_hold(hook.prompt)):
            return json_reply(body_of(None))
        self._echoes.note(source, hook, self.now())
        await self._announce(agent, hook)
        query = _query_for(agent, hook, confirm=confirm, is_missed=options.get("start") == "missed")
        if query is None:
            return json_reply(body_of(None))
        if query.moment != "stop" and "start" not in options:
            reply = json_reply(body_of(await self.try_ask(query, timeout=BRIEF_SECONDS)))
            reply.background = BackgroundTask(self._announce_reads, agent, hook)  # the agent need not wait for that
            return reply
        if query.moment == "stop":
            seconds = SETTINGS_SECONDS + self._stop_seconds + PATIENT_NOTES_SECONDS
            brief = partial(self._brief_stop, query, named)
        else:
            seconds = PATIENT_NOTES_SECONDS
            brief = partial(self.try_ask, replace(query, wait_seconds=COLD_SECONDS), timeout=seconds)

        async def brief_patiently() -> bytes:
            briefing = await brief()
            self._echoes.note(source, hook, self.now())
            return body_of(briefing)

        return Delayed(brief_patiently, seconds + COMMAND_SECONDS)

    @route("POST", "/hooks/wake/{agent}", max_body=WAKE_BYTES)
    async def await_wake(self, request: Request) -> Response:
        """For a hook that runs in the background of a stop. It runs again as the conversation ends, to say so.

        The reply is a receipt on a line of its own, and then the text with which to wake the agent, if any.
        """
        agent, hook = read_hook(self._formats, self._agent_in(request), await request.body(), self.project.root)
        if hook.step != "stop":
            self.publish(ConversationEnded(agent, hook.conversation, self.now()))
            return json_reply(b"")

        async def wake() -> bytes:
            briefing = await self.try_ask(AwaitWake(agent, hook.conversation, confirm=True)) or Briefing()
            return f"{briefing.receipt}\n{briefing.text}".encode()

        return WhileConnected(wake, AwaitWake.time_limit)

    @route("POST", "/hooks/receipts/{receipt}")
    async def confirm(self, request: Request) -> Response:
        self.publish(BriefingDelivered(request.path_params["receipt"]))
        return json_reply(b"")

    def _agent_in(self, request: Request) -> str:
        named: str = request.path_params["agent"]
        if named not in self._formats:
            raise Refused(f"The agent must be one of: {', '.join(self._formats)}.")
        return named

    async def _seconds_for_stop(self, named: str) -> float:
        """The budget, or less where the agent would end the hook first, and so lose even a hold that was ready."""
        timeout = await self.try_ask(GetStopTimeout(named), timeout=SETTINGS_SECONDS)
        if timeout is None:
            return self._stop_seconds
        return min(self._stop_seconds, max(timeout - STARTING_SECONDS - PATIENT_NOTES_SECONDS, PAGE_SECONDS))

    async def _brief_stop(self, query: Brief, named: str) -> Briefing | None:
        """If the briefing fails or is late, the person is told so. If it was switched off, they know."""
        began = self.now()
        query = replace(query, wait_seconds=await self._seconds_for_stop(named))
        if briefing := await self.try_ask(query, timeout=query.wait_seconds + PATIENT_NOTES_SECONDS):
            return briefing
        silent = await silent_plugins(self, query, answered=())
        if not silent:
            return None
        reason, waited = silent[0].reason, round(self.now() - began, 3)
        notice = f"vagus: Unchecked: {reason}."
        self.publish(StopMissed(query.agent, query.conversation, began, reason, notice, waited))
        return Briefing(notice=notice)

    async def _learn_budget(self) -> None:
        if budget := await self.try_ask(GetBudget()):
            self._stop_seconds = max(budget, PAGE_SECONDS)

    async def _announce(self, agent: str, hook: Hook) -> None:
        for event in events_of(agent, hook, self.now()):
            self.publish(event)
        call = hook.call
        if call is None or hook.step != "after_tool":
            return
        if call.failed is None and call.id and hook.log:
            call = await self._with_logged_status(agent, hook, call, wait=0)
            if call.failed is None:
                self.spawn(self._settle_later, agent, hook, call)
                return
        await self._settle(agent, hook, call, timeout=COMMAND_SECONDS)

    async def _announce_reads(self, agent: str, hook: Hook) -> None:
        call = hook.call
        if call is None or hook.step != "after_tool" or not may_read(call):
            return
        if paths := await trio.to_thread.run_sync(files_read, call, self.project.root, hook.cwd):
            self.publish(FilesRead(agent, hook.conversation, paths, self.now()))

    async def _with_logged_status(self, agent: str, hook: Hook, call: ToolCall, wait: float) -> ToolCall:
        code = await self.try_ask(FindExitCode(agent, hook.log, call.id, wait), timeout=wait + LOG_READ_SECONDS)
        return replace(call, failed=None if code is None else code != 0)

    async def _settle_later(self, agent: str, hook: Hook, call: ToolCall) -> None:
        await self._settle(agent, hook, await self._with_logged_status(agent, hook, call, wait=LOG_SECONDS))

    async def _settle(self, agent: str, hook: Hook, call: ToolCall, timeout: float | None = None) -> None:
        for event in outcome_events(agent, hook, call, self.now()):
            self.publish(event)
        if call.command and not hook.interrupted:
            report = ReportCommand(call.command, call.failed, call.output, hook.cwd or None, hook.conversation)
            await self.try_ask(report, timeout=timeout)


def _query_for(agent: str, hook: Hook, *, confirm: bool, is_missed: bool) -> Brief | None:
    call = hook.call or ToolCall("")
    is_before_edit = bool(call.files) and hook.carries_context
    if hook.step not in _MOMENTS or hook.interrupted or (hook.step == "before_tool" and not is_before_edit):
        return None
    return Brief(
        agent,
        hook.conversation,
        _MOMENTS[hook.step],
        hook.prompt,
        () if call.failed else call.files,
        call.added,
        deliverable=hook.carries_context and not is_missed,
        confirm=confirm,
        subagent=hook.subagent,
    )


def _body(form: HookFormat, hook: Hook, briefing: Briefing | None, *, confirm: bool) -> bytes:
    """For the hook program, the receipt comes first, on a line of its own."""
    briefing = briefing or Briefing()
    answer = form.answer(hook, briefing)
    receipt = f"{briefing.receipt}\n" if confirm else ""
    return receipt.encode() + (_in_ascii(codec.encode(answer)) if answer else b"")


def _in_ascii(encoded: bytes) -> bytes:
    """PowerShell reads what a hook prints in the console's code page, and would garble any other letter."""
    return re.sub(r"[^\x00-\x7f]+", lambda letters: json.dumps(letters[0])[1:-1], encoded.decode()).encode()

import os
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from vagus import Actor, Refused, codec, route
from vagus.agents import Hook, HookFormat, ToolCall
from vagus.bus.topics.agent import AgentReplied, FileEdited, PromptSubmitted, ToolExchanged, ToolFinished, TurnStarted
from vagus.bus.topics.briefing import Brief, Briefing, Moment
from vagus.bus.topics.incidents import ReportCommand
from vagus.plugins.toolkit.usage.rows import SKILL_TOOLS, skill_in
from vagus.plugins.toolkit.web.replies import json_reply
from vagus.text import mask_secrets

#: The hook program gives up after 0.75 s. These two add up to less.
COMMAND_SECONDS, BRIEF_SECONDS = 0.15, 0.55
VERDICT_SECONDS = 2.5
#: A larger input is read in a thread.
LARGE_BYTES = 100_000
#: Of arguments and output, the bus carries this much.
CARRIED_CHARS = 20_000
MOST_FILES = 50
#: An agent that also runs another's hooks reports each step twice, within this time.
ECHO_SECONDS = 3.0
KEPT_STEPS = 100

_MOMENTS: dict[str, Moment] = {
    "start": "start",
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
        self._seen: OrderedDict[object, tuple[str, float]] = OrderedDict()

    def figures(self) -> Mapping[str, float]:
        return {"ingested_hooks": self._count}

    @route("POST", "/hooks/{agent}", max_body=32 * 1024 * 1024)
    async def take(self, request: Request) -> Response:
        named, body = request.path_params["agent"], await request.body()
        if named not in self._formats:
            raise Refused(f"The agent must be one of: {', '.join(self._formats)}.")
        read = partial(self._read, named, body)
        agent, hook = await trio.to_thread.run_sync(read) if len(body) > LARGE_BYTES else read()
        self._count += 1
        if not self._is_echo(named, hook):
            await self._announce(agent, hook)
        answer = partial(_encode_answer, self._formats[agent], hook)
        call = hook.call or ToolCall("")
        if hook.step not in _MOMENTS or hook.interrupted or (hook.step == "before_tool" and not call.files):
            return json_reply(answer(None))
        files = () if call.failed else call.files
        query = Brief(
            agent, hook.conversation, _MOMENTS[hook.step], hook.prompt, files, call.added, hook.carries_context
        )
        briefing = await self.try_ask(query, timeout=BRIEF_SECONDS)
        if briefing and briefing.awaits_page:
            return _Late(answer, partial(self.try_ask, replace(query, await_page=True), timeout=VERDICT_SECONDS))
        return json_reply(answer(briefing))

    def _read(self, named: str, body: bytes) -> tuple[str, Hook]:
        """The agent that is really running, and its hook, masked and with paths from the root."""
        agent = next((name for name, one in self._formats.items() if one.is_sender and one.is_sender(body)), named)
        hook = self._formats[agent].read(body)
        if call := hook.call:
            paths = (self._in_project(hook.cwd, file) for file in call.files[:MOST_FILES] if file)
            call = replace(call, files=tuple(dict.fromkeys(filter(None, paths))), output=_carried(call.output))
        prompt = mask_secrets(hook.prompt[: 4 * CARRIED_CHARS])
        return agent, replace(hook, conversation=hook.conversation or "unknown", prompt=prompt, call=call)

    def _in_project(self, cwd: str, file: str) -> str | None:
        if "\0" in cwd + file:
            return None
        path = Path(os.path.realpath(self.project.root / cwd / file))
        return path.relative_to(self.project.root).as_posix() if self.project.root in path.parents else None

    def _is_echo(self, named: str, hook: Hook) -> bool:
        step = (hook.conversation, hook.step, hook.call and (hook.call.id or hook.call.name), hook.prompt, hook.reply)
        named_before, time = self._seen.pop(step, (named, 0.0))
        if named_before != named and abs(self.now() - time) < ECHO_SECONDS:
            return True
        self._seen[step] = (named, self.now())
        if len(self._seen) > KEPT_STEPS:
            self._seen.popitem(last=False)
        return False

    async def _announce(self, agent: str, hook: Hook) -> None:
        who, now, call = (agent, hook.conversation), self.now(), hook.call
        if hook.step == "prompt":
            self.publish(TurnStarted(*who, now))
            self.publish(PromptSubmitted(*who, hook.prompt, now))
        if hook.reply:
            self.publish(AgentReplied(*who, hook.reply, now))
        if call is None or hook.step not in ("after_tool", "edited"):
            return
        for file in () if call.failed else call.files:
            self.publish(FileEdited(*who, file, now))
        if hook.step == "edited":
            return
        ended, failed = (*who, call.id, call.name, now), bool(call.failed)
        skill = skill_in(call.arguments) if call.name in SKILL_TOOLS else None
        arguments = _carried(codec.encode(call.arguments).decode()) if call.arguments else ""
        self.publish(ToolFinished(*ended, max(call.duration_ms, 0), failed, skill, hook.model or None))
        self.publish(ToolExchanged(*ended, arguments, call.output, failed))
        if call.command and not hook.interrupted:
            report = ReportCommand(call.command, failed, call.output, hook.cwd or None, hook.conversation)
            await self.try_ask(report, timeout=COMMAND_SECONDS)


def _carried(text: str) -> str:
    return mask_secrets(text[-4 * CARRIED_CHARS :])[-CARRIED_CHARS:]


def _encode_answer(form: HookFormat, hook: Hook, briefing: Briefing | None) -> bytes:
    answer = form.answer(hook, briefing or Briefing())
    return codec.encode(answer) if answer else b""


class _Late(Response):
    """Its headers go first, which tells the hook program to wait beyond its second."""

    def __init__(
        self, answer: Callable[[Briefing | None], bytes], brief: Callable[[], Awaitable[Briefing | None]]
    ) -> None:
        super().__init__()
        self._answer = answer
        self._brief = brief

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [(b"content-type", b"application/json"), (b"x-vagus-waiting", b"page")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": self._answer(await self._brief())})

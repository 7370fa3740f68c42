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
from vagus.bus.topics.agent import AgentReplied, FileEdited, PromptSubmitted, ToolExchanged, ToolFinished, TurnStarted
from vagus.bus.topics.briefing import Brief, Briefing, Moment
from vagus.bus.topics.incidents import ReportCommand
from vagus.kernel.daemon.places import main_work_tree
from vagus.plugins.agent_hooks.formats import Hook, read_hook, write_answer
from vagus.plugins.toolkit.formats import outside_json
from vagus.plugins.toolkit.web.replies import json_reply
from vagus.text import mask_secrets

#: The hook program gives up after 0.75 s. These two add up to less.
COMMAND_SECONDS, BRIEF_SECONDS = 0.15, 0.55
VERDICT_SECONDS = 2.5
#: A larger input is read in a thread.
LARGE_BYTES = 100_000
#: Of arguments and output, the bus carries this much.
CARRIED_CHARS = 20_000
#: Cursor may report one step twice, through its own hooks and Claude Code's.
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
        self._count = 0
        self._seen: OrderedDict[object, tuple[str, float]] = OrderedDict()

    def figures(self) -> Mapping[str, float]:
        return {"ingested_hooks": self._count}

    @route("POST", "/hooks/{agent}", max_body=32 * 1024 * 1024)
    async def take(self, request: Request) -> Response:
        dialect, body = request.path_params["agent"], await request.body()
        if dialect not in ("claude", "codex", "cursor"):
            raise Refused("The agent must be claude, codex or cursor.")
        read = partial(self._read, dialect, body)
        hook = await trio.to_thread.run_sync(read) if len(body) > LARGE_BYTES else read()
        self._count += 1
        if not self._is_echo(hook):
            await self._announce(hook)
        if hook.step not in _MOMENTS or hook.interrupted or (hook.step == "before_tool" and not hook.files):
            return _reply(hook, None)
        files = () if hook.failed else hook.files
        query = Brief(
            hook.agent, hook.conversation, _MOMENTS[hook.step], hook.prompt, files, hook.added, hook.carries_context
        )
        briefing = await self.try_ask(query, timeout=BRIEF_SECONDS)
        if briefing and briefing.awaits_page:
            return _Late(hook, partial(self.try_ask, replace(query, await_page=True), timeout=VERDICT_SECONDS))
        return _reply(hook, briefing)

    def _read(self, dialect: str, body: bytes) -> Hook:
        hook = read_hook(dialect, outside_json.decode(body))
        files = tuple(filter(None, (self._in_project(hook.cwd, file) for file in hook.files)))
        texts = {
            name: mask_secrets(getattr(hook, name)[-4 * CARRIED_CHARS :])[-CARRIED_CHARS:]
            for name in ("arguments", "output")
        }
        return replace(hook, files=files, prompt=mask_secrets(hook.prompt[: 4 * CARRIED_CHARS]), **texts)

    def _in_project(self, cwd: str, file: str) -> str | None:
        """A file of a linked work tree counts as the same file of the root."""
        if "\0" in cwd + file:
            return None
        root = self.project.root
        path = Path(os.path.realpath(root / cwd / file))
        for folder in path.parents:
            if folder == root or main_work_tree(str(folder)) == str(root):
                return path.relative_to(folder).as_posix()
        return None

    def _is_echo(self, hook: Hook) -> bool:
        step = (hook.conversation, hook.step, hook.call_id or hook.arguments, hook.prompt, hook.reply)
        dialect, time = self._seen.pop(step, (hook.dialect, 0.0))
        if dialect != hook.dialect and abs(self.now() - time) < ECHO_SECONDS:
            return True
        if hook.agent == "cursor":
            self._seen[step] = (hook.dialect, self.now())
            if len(self._seen) > KEPT_STEPS:
                self._seen.popitem(last=False)
        return False

    async def _announce(self, hook: Hook) -> None:
        who, now = (hook.agent, hook.conversation), self.now()
        if hook.step == "prompt":
            self.publish(TurnStarted(*who, now))
            self.publish(PromptSubmitted(*who, hook.prompt, now))
        if hook.reply:
            self.publish(AgentReplied(*who, hook.reply, now))
        for file in hook.files if hook.step in ("after_tool", "edited") and not hook.failed else ():
            self.publish(FileEdited(*who, file, now))
        if hook.step != "after_tool":
            return
        call = (*who, hook.call_id, hook.tool, now)
        self.publish(ToolFinished(*call, hook.duration_ms, hook.failed, hook.skill, hook.model or None))
        self.publish(ToolExchanged(*call, hook.arguments, hook.output, hook.failed))
        if hook.command and not hook.interrupted:
            report = ReportCommand(hook.command, hook.failed, hook.output, hook.cwd or None, hook.conversation)
            await self.try_ask(report, timeout=COMMAND_SECONDS)


def _body(hook: Hook, briefing: Briefing | None) -> bytes:
    answer = write_answer(hook, briefing or Briefing())
    return codec.encode(answer) if answer else b""


def _reply(hook: Hook, briefing: Briefing | None) -> Response:
    return json_reply(_body(hook, briefing))


class _Late(Response):
    """Its headers go first, which tells the hook program to wait beyond its second."""

    def __init__(self, hook: Hook, brief: Callable[[], Awaitable[Briefing | None]]) -> None:
        super().__init__()
        self._hook = hook
        self._brief = brief

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [(b"content-type", b"application/json"), (b"x-vagus-waiting", b"page")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": _body(self._hook, await self._brief())})

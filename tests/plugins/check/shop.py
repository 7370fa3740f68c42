"""A small project with the tracker, the change tracker and the briefing, and ways to act as each of their sources."""

import itertools
import time
from contextlib import asynccontextmanager

import trio

import vagus
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.briefing import Brief
from vagus.bus.topics.browser import (
    Action,
    Behavior,
    BehaviorsRecorded,
    ErrorsRecorded,
    Page,
    PageChanged,
    PageError,
    Trigger,
)
from vagus.bus.topics.changes import CallEnded, CallStarted, MarkTree
from vagus.bus.topics.incidents import InspectIncident, ListIncidents
from vagus.bus.topics.problems import Problem, ProblemsReported

FILES = {
    "src/cart.js": "export function total(cart) {\n  return cart.items[0]?.price;\n}\n",
    "src/page.js": "export function show(cart) {\n  return total(cart);\n}\n",
    "src/theme.js": "export const colour = 'red';\n",
    "app/views.py": "def cart():\n    return rates['eur']\n",
    "README.md": "A shop.\n",
}
SAFE, BROKEN = "[0]?.price", "[0].price"
NO_PRICE = "TypeError: Cannot read properties of undefined (reading 'price')"
URL = "http://localhost:1/cart"
PAY = Action("click", "#pay", "button", "Pay", key="click #pay")

_serial = itertools.count()


@asynccontextmanager
async def open_shop(root, plugins=("incident_tracker", "change_tracker", "briefing"), state=None):
    async with vagus.open_kernel(root, plugins=plugins, state=state) as kernel:
        shop = Shop(root, kernel)
        await kernel.ask(MarkTree())
        yield shop


class Shop:
    def __init__(self, root, kernel):
        self.root, self.kernel = root, kernel

    def now(self):
        return time.time()

    async def save(self, file, text):
        before = time.time()
        file.write_text(text)
        while file.stat().st_mtime <= before:  # files' times come from a coarser clock
            await trio.sleep(0.002)
            file.write_text(text)

    async def edit(self, path, old, new, by="ada"):
        """`by` is a conversation, or None for a person."""
        file = self.root / path
        text = file.read_text() if file.exists() else ""
        assert old in text
        file.parent.mkdir(parents=True, exist_ok=True)
        await self.save(file, text.replace(old, new))
        if by:
            self.kernel.publish(FileEdited("claude", by, path, self.now()))
        await self.kernel.ask(MarkTree())
        await self.incidents()

    @asynccontextmanager
    async def running(self, command, by="ada"):
        self.kernel.publish(CallStarted("claude", by, "", self.now(), command))
        yield
        self.kernel.publish(CallEnded("claude", by, "", self.now(), command))
        await self.kernel.ask(MarkTree())

    def stack(self, *places):
        places = places or [("total", "src/cart.js", 2), ("show", "src/page.js", 2)]
        return "\n".join(f"    at {name} ({self.root / path}:{line}:3)" for name, path, line in places)

    def page(self):
        return Page(f"page{next(_serial)}", URL, self.now() * 1000)

    def error(self, message=NO_PRICE, trigger="action", stack=None, page=None, **fields):
        stack = self.stack() if stack is None else stack
        page = page or self.page()
        cause = Trigger(trigger, PAY.key if trigger == "action" else "")
        id_ = f"e{next(_serial)}"
        return PageError(
            id_, message, timestamp=page.code_at, stack=stack, actions=(PAY,), trigger=cause, page=page, **fields
        )

    async def throw(self, *arguments, **fields):
        """A person's page reports an error."""
        self.kernel.publish(ErrorsRecorded((self.error(*arguments, **fields),)))
        await self.incidents()

    async def click(self, type_="click"):
        """A person clicks Pay, and nothing is thrown."""
        click = Behavior(
            "b", type_, 0, "#pay", "button", "Pay", key=PAY.key, errors=0, responded=True, page=self.page()
        )
        self.kernel.publish(BehaviorsRecorded((click,)))
        await self.incidents()

    async def settle(self, after):
        """A person's page has run a "load" or a hot "update" without an error."""
        page = self.page()
        for type_ in (after, "settled"):
            self.kernel.publish(PageChanged(type_, page, page.code_at + 400))
        await self.incidents()

    def problem(self, message=NO_PRICE, **fields):
        return Problem(message, **{"kind": "runtime", "stack": self.stack(), "step": PAY.key, **fields})

    async def report(self, source, *problems, **fields):
        self.kernel.publish(ProblemsReported(source, problems, **fields))
        await self.incidents()

    async def incidents(self):
        return (await self.kernel.ask(ListIncidents(all=True, limit=20_000))).incidents

    async def only(self):
        [incident] = await self.incidents()
        return incident

    async def state(self):
        incident = await self.only()
        return incident.status, incident.outcome

    async def detail(self):
        return await self.kernel.ask(InspectIncident((await self.only()).id))

    async def told(self, conversation="ada"):
        return (await self.kernel.ask(Brief("claude", conversation, "after_tool"))).text

    async def stop(self, conversation="ada"):
        """Why the stop is held; empty if it is not."""
        briefing = await self.kernel.ask(Brief("claude", conversation, "stop"))
        assert briefing.hold == bool(briefing.text)
        return briefing.text

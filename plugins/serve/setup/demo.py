"""`vagus demo`: a real daemon on a small shop. Only the agent is pretended: it edits a file and calls the real hook."""

import contextlib
import functools
import http.server
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Any

from vagus import Client, NoAnswerer, Refused, VagusError
from vagus.bus.topics.check import RunCheck, Unchecked, Verdict
from vagus.bus.topics.dashboard import MakeLink
from vagus.bus.topics.lessons import AcceptLessons, RecordLesson
from vagus.bus.topics.trust import ListCommands
from vagus.plugins.serve.setup.demo_shop import CART, IN_THE_LIBRARY, IN_THE_PAGE, Mistake, make_shop
from vagus.plugins.serve.setup.doctor import script_tag
from vagus.plugins.serve.setup.wiring import find_program
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.trust import dialogue

POLL_SECONDS = 0.7
#: Pointed into the demo's folder, so that its state and its trust are its own, and it reads no agent's logs.
_HOMES = (
    "VAGUS_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "COPILOT_HOME",
    "DSH_HOME",
    "XDG_DATA_HOME",
)

LESSON = RecordLesson(
    decision="An empty cart is a valid state",
    alternatives=("Disabling Pay on an empty cart (rejected: a cart also empties when its last item expires)",),
    signal="Checkout crashed for 3% of visitors, but only when cart.items was empty",
    trigger="Reading the first item of a cart",
    solution="Give every read of cart.items[0] a fallback",
    pointers=(CART,),
)


class _Pages(http.server.SimpleHTTPRequestHandler):
    extensions_map = {".js": "text/javascript"}

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def run_demo(*, open_browser: bool) -> None:
    if shutil.which("git") is None:
        raise Refused("The demo needs git, for the shop's history.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="vagus-demo-", ignore_cleanup_errors=True) as folder:
        os.environ.update(dict.fromkeys(_HOMES, f"{folder}/home"))
        os.environ.pop("USER_PROJECT_ROOT", None)
        client = Client(str(make_shop(Path(folder, "shop"))))
        try:
            # This process serves the shop, and the check looks for a server that works in the shop's folder.
            with contextlib.suppress(KeyboardInterrupt), contextlib.chdir(client.root):
                _play(client, open_browser)
        finally:
            client.stop_daemon()


class _Agent:
    """Edits the shop and calls the hooks, as Claude Code would."""

    def __init__(self, client: Client) -> None:
        self._root, self._terminal = client.root, client.terminal
        self._program, self._calls = find_program("vagus-hook"), itertools.count()

    def change(self, mistake: Mistake) -> None:
        """Make the mistake, or fix it if it is there."""
        name, file = mistake.file, self._root / mistake.file
        text = read_source(file) or ""
        if mistake.broken in text:
            old, new, why = mistake.broken, mistake.safe, "fix it"
        elif mistake.safe in text:
            old, new, why = mistake.safe, mistake.broken, "simplify it"
        else:
            self._terminal.say(f"\nThe agent leaves {name} as it is, since the line that it knows is gone.", "cyan")
            return
        file.write_text(text.replace(old, new), "utf-8")
        self._terminal.say(f"\nThe agent edits {name}, to {why}:\n  - {old}\n  + {new}", "cyan")
        self._use("Edit", file_path=str(file), old_string=old, new_string=new)

    def read(self, name: str) -> None:
        self._use("Read", file_path=str(self._root / name))

    def try_to_stop(self) -> None:
        self._terminal.say("\nThe agent tries to stop.", "cyan")
        answer = self._hook("Stop", stop_hook_active=False)
        self._terminal.say("\nIts stop is held:" if "reason" in answer else "\nIts stop goes through.", "bold")
        if said := answer.get("reason") or answer.get("systemMessage"):
            self._terminal.say(said)

    def _use(self, tool: str, **arguments: str) -> None:
        answer = self._hook(
            "PostToolUse", tool_name=tool, tool_use_id=f"call-{next(self._calls)}", tool_input=arguments
        )
        if told := answer.get("hookSpecificOutput", {}).get("additionalContext"):
            self._terminal.say("\nThe agent is told:", "bold")
            self._terminal.say(told)

    def _hook(self, event: str, **fields: object) -> dict[str, Any]:
        given = json.dumps({"hook_event_name": event, "session_id": "demo", "cwd": str(self._root), **fields})
        output = subprocess.run([self._program, "claude"], input=given.encode(), capture_output=True).stdout
        return dict(json.loads(output or "{}"))


def _play(client: Client, open_browser: bool) -> None:
    agent = _Agent(client)
    address = client.start_daemon("--port", "0")
    client.ask(AcceptLessons(client.ask(LESSON).ids))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Pages, directory=str(client.root)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    _show_the_tests(client, agent)
    is_checked = _show_the_browser(client, agent)
    if not _is_attended():
        more = "break the page yourself" if is_checked else "click through the page yourself"
        client.terminal.say(f"\nThat is the demo. In a terminal it stays, for you to {more} and see the dashboard.")
        return
    page = client.root / "index.html"
    page.write_text(page.read_text("utf-8").replace("<!-- script tag -->", script_tag("shop", address.port)), "utf-8")
    url = f"http://localhost:{server.server_port}/"
    _invite(client, agent, url, is_checked=is_checked)
    if open_browser and not is_checked:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    _follow_the_keys(client, agent, is_checked=is_checked)


def _is_attended() -> bool:
    """Some CI runners give a job a terminal, and a job in the background is suspended if it reads its own."""
    if os.environ.get("CI", "").lower() not in ("", "0", "false") or not dialogue.has_a_terminal():
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # it is another session's terminal
        return False


def _invite(client: Client, agent: _Agent, url: str, *, is_checked: bool) -> None:
    terminal = client.terminal
    if not is_checked:
        terminal.say("\nSo it needs your click.", "bold")
        agent.change(IN_THE_PAGE)
    terminal.say(f"\nThe shop:      {url}\nIts files:     {client.root}")
    with contextlib.suppress(VagusError):
        # With this flag, the page hides the commands to type, which would not reach the demo's daemon.
        terminal.say(f"The dashboard: {client.ask(MakeLink()).url.replace('#', '?demo#')}")
    invitation = "Nobody clicked." if is_checked else "Click Pay."
    terminal.say(f"\n{invitation} Enter makes the agent fix its edit, or break it again. Ctrl-C ends the demo.", "bold")


def _follow_the_keys(client: Client, agent: _Agent, *, is_checked: bool) -> None:
    """Until the input ends. Meanwhile the agent keeps reading, since it is told things only at its hooks."""
    entered = threading.Event()
    listener = threading.Thread(target=_listen, args=(entered,), daemon=True)
    listener.start()
    while listener.is_alive():
        if entered.wait(POLL_SECONDS):
            entered.clear()
            agent.change(IN_THE_PAGE)
            if is_checked:
                agent.try_to_stop()
            else:
                client.terminal.say("\nReload the page, and click Pay again.", "bold")
        agent.read(CART)


def _show_the_tests(client: Client, agent: _Agent) -> None:
    try:
        listed = client.ask(ListCommands())
        tests = [one for one in listed if one.command.text.endswith("unittest")]
        dialogue.keep(client, listed, tests)
        client.ask(RunCheck())
    except NoAnswerer:
        return
    if tests:
        found = f"vagus has found a small shop's tests, and the demo trusts them: {tests[0].command.text}"
        client.terminal.say(found, "bold")
        _make_and_fix(client, agent, IN_THE_LIBRARY)


def _show_the_browser(client: Client, agent: _Agent) -> bool:
    """False if the page cannot be checked, as with no browser."""
    try:
        baseline = client.ask(RunCheck())
    except NoAnswerer:
        baseline = Verdict("unchecked", unchecked=(Unchecked(None, "the check is switched off"),))
    if baseline.verdict != "ok" or not baseline.journeys:
        client.terminal.say("\nvagus cannot try the shop's page in a browser of its own.", "bold")
        for one in baseline.unchecked:
            client.terminal.say(f"  {one.reason}")
        return False
    client.terminal.say("\nvagus has tried the shop's page in its own browser, and found these journeys:", "bold")
    client.terminal.say("\n".join(f"  {journey.name}" for journey in baseline.journeys))
    _make_and_fix(client, agent, IN_THE_PAGE)
    return True


def _make_and_fix(client: Client, agent: _Agent, mistake: Mistake) -> None:
    """The edit, the held stop, the fix and the proof."""
    agent.change(mistake)
    agent.try_to_stop()
    agent.change(mistake)
    client.ask(RunCheck())  # in real work, this runs in the background while the agent goes on
    agent.read(mistake.file)
    agent.try_to_stop()


def _listen(entered: threading.Event) -> None:
    with contextlib.suppress(OSError, ValueError):
        while data := os.read(sys.stdin.fileno(), 1024):  # a buffered read would hold its lock at exit
            if b"\n" in data:
                entered.set()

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
import time
import webbrowser
from pathlib import Path
from typing import Any

from vagus import Client, NoAnswerer, Refused, VagusError
from vagus.bus.topics.check import RunCheck
from vagus.bus.topics.dashboard import MakeLink
from vagus.bus.topics.lessons import AcceptLessons, RecordLesson
from vagus.files import SETTINGS_FILE
from vagus.plugins.serve.setup.doctor import script_tag
from vagus.plugins.serve.setup.wiring import find_program
from vagus.plugins.toolkit.source.files import read_source

SHOP = Path(__file__).with_name("shop")
CART = "src/cart.js"
SAFE_LINE, BROKEN_LINE = 'cart.items[0]?.price.currency ?? "EUR"', "cart.items[0].price.currency"
#: The shop's past: each commit's age in days, its subject, and the first size of order that got a discount.
HISTORY = (
    (20, "Open the shop", 10),
    (12, "Give the discount sooner", 6),
    (7, "Match the rival's discount", 4),
    (2, "Discount from three items", 3),
)
POLL_SECONDS = 0.7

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
    with tempfile.TemporaryDirectory(prefix="vagus-demo-", ignore_cleanup_errors=True) as folder:
        # Its state is its own, and it reads none of the user's agents' logs.
        os.environ.update(
            dict.fromkeys(("VAGUS_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"), f"{folder}/home")
        )
        os.environ.pop("USER_PROJECT_ROOT", None)
        client = Client(str(_make_shop(Path(folder, "shop"))))
        try:
            # This process serves the shop, and the check looks for a server that works in the shop's folder.
            with contextlib.suppress(KeyboardInterrupt), contextlib.chdir(client.root):
                _play(client, open_browser)
        finally:
            client.stop_daemon()


def _make_shop(root: Path) -> Path:
    def git(*arguments: str, days_ago: int = 0) -> None:
        when = f"{int(time.time()) - days_ago * 86400} +0000"
        who = {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", "Demo"), ("EMAIL", "demo@example.com"), ("DATE", when))
        }
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=environment | who | {"GIT_CONFIG_GLOBAL": os.devnull},
            check=True,
            capture_output=True,
        )

    shutil.copytree(SHOP, root, copy_function=shutil.copyfile)
    (root / SETTINGS_FILE).write_text('name = "shop"\nport = 0\n\n[experience_collector]\nsemantic = false\n')
    cart, test = (root / CART).read_text("utf-8"), (root / "src/cart.test.js").read_text("utf-8")
    git("init")
    for days_ago, subject, size in HISTORY:
        (root / CART).write_text(cart.replace("FROM = 3", f"FROM = {size}"), "utf-8")
        order = f'[{", ".join(["tea"] * size)}] }}), "{size * 4.05:.2f} EUR"'
        (root / "src/cart.test.js").write_text(test.replace('[tea, tea, tea] }), "12.15 EUR"', order), "utf-8")
        git("add", "-A")
        git("commit", "-m", subject, days_ago=days_ago)
    return root


class _Agent:
    """Edits the cart and calls the hooks, as Claude Code would."""

    def __init__(self, client: Client) -> None:
        self._root, self._terminal = client.root, client.terminal
        self._program, self._calls = find_program("vagus-hook"), itertools.count()

    def change_the_cart(self) -> None:
        """Break it, or fix it if it is broken."""
        file = self._root / CART
        text = read_source(file) or ""
        if BROKEN_LINE in text:
            old, new, why = BROKEN_LINE, SAFE_LINE, "fix it"
        elif SAFE_LINE in text:
            old, new, why = SAFE_LINE, BROKEN_LINE, "simplify it"
        else:
            self._terminal.say(f"\nThe agent leaves {CART} as it is, since the line that it knows is gone.", "cyan")
            return
        file.write_text(text.replace(old, new), "utf-8")
        self._terminal.say(f"\nThe agent edits {CART}, to {why}:\n  - {old}\n  + {new}", "cyan")
        self._use("Edit", file_path=str(file), old_string=old, new_string=new)

    def read_the_cart(self) -> None:
        self._use("Read", file_path=str(self._root / CART))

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
    root, terminal, agent = client.root, client.terminal, _Agent(client)
    address = client.start_daemon("--port", "0")
    client.ask(AcceptLessons(client.ask(LESSON).ids))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Pages, directory=str(root)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://localhost:{server.server_port}/"
    is_checked = _show_the_check(client, agent)
    page = root / "index.html"
    page.write_text(page.read_text("utf-8").replace("<!-- script tag -->", script_tag("shop", address.port)), "utf-8")
    if not is_checked:
        agent.change_the_cart()
    terminal.say(f"\nThe shop:      {url}\nIts files:     {root}")
    with contextlib.suppress(VagusError):
        # With this flag, the page hides the commands to type, which would not reach the demo's daemon.
        terminal.say(f"The dashboard: {client.ask(MakeLink()).url.replace('#', '?demo#')}")
    invitation = "Nobody clicked." if is_checked else "Click Pay."
    terminal.say(f"\n{invitation} Enter makes the agent fix its edit, or break it again. Ctrl-C ends the demo.", "bold")
    if open_browser and not is_checked:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    entered = threading.Event()
    threading.Thread(target=_listen, args=(entered,), daemon=True).start()
    while True:
        if entered.wait(POLL_SECONDS):
            entered.clear()
            agent.change_the_cart()
            if is_checked:
                agent.try_to_stop()
            else:
                terminal.say("\nReload the page, and click Pay again.", "bold")
        agent.read_the_cart()


def _show_the_check(client: Client, agent: _Agent) -> bool:
    """The edit, the held stop, the fix and the proof. False if the shop cannot be checked, as with no browser."""
    terminal = client.terminal
    try:
        baseline = client.ask(RunCheck())
    except NoAnswerer:
        return False
    if baseline.verdict != "ok":
        return False
    terminal.say("vagus has tried a small shop in its own browser, and found these journeys:", "bold")
    terminal.say("\n".join(f"  {journey.name}" for journey in baseline.journeys))
    agent.change_the_cart()
    agent.try_to_stop()
    agent.change_the_cart()
    client.ask(RunCheck())  # in real work, this runs in the background while the agent goes on
    agent.read_the_cart()
    agent.try_to_stop()
    return True


def _listen(entered: threading.Event) -> None:
    with contextlib.suppress(OSError, ValueError):
        while data := os.read(sys.stdin.fileno(), 1024):  # a buffered read would hold its lock at exit
            if b"\n" in data:
                entered.set()

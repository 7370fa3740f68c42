"""CPU for a post beside agent-aware, and the time from a throw to its line. Argument: agent-aware's built server."""

import os
import socket
import statistics
import subprocess
import sys
import time

import httpx

from tests.benchmarks.measuring import compare, cpu, poster, scratch, serving
from tests.support import apps
from tests.support.chromium import QUIET_FLAGS, open_chromium
from tests.support.project import eventually
from tests.support.records import behavior, error

#: Records of the size that agent-aware's library sends from a React app: about 1,100 and 430 bytes.
SCRIPT = "https://shop.invalid/assets/index-0123abcd.js"
STACK = "TypeError: x is undefined" + "".join(f"\n    at step{n} ({SCRIPT}:9:{n}1576)" for n in range(1, 11))
HINTS = {"semanticHints": ["这是页面发给智能体的一条提示文字"]}
DETAIL = {"position": {"x": 28, "y": 16}, "data": {"clickCount": 1, "frustrations": [], "hasPageActivity": True}}
KINDS = {
    "errors": lambda: error("x is undefined", STACK, context={"url": SCRIPT, "line": 9, "column": 11576}, **HINTS),
    "behaviors": lambda: behavior(**DETAIL, **HINTS),
}


def cost_of_posts(port, pid, kind, count):
    post = poster(port)
    for _ in range(20):
        post(f"/{kind}", {kind: [KINDS[kind]() for _ in range(50)]})
    time.sleep(3)
    before = cpu(pid)
    for _ in range(count):
        post(f"/{kind}", {kind: [KINDS[kind]()]})
    time.sleep(1)  # for what was put off
    return (cpu(pid) - before) / count


def answers(port):
    try:
        return httpx.get(f"http://localhost:{port}/health", trust_env=False)
    except httpx.TransportError:
        return None


with scratch() as folder, serving(folder / "shop") as daemon:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {**os.environ, "PORT": str(port), "USER_PROJECT_ROOT": str(folder)}
    with subprocess.Popen(["node", sys.argv[1]], env=environment, cwd=folder, stdout=subprocess.DEVNULL) as peer:
        try:
            eventually(lambda: answers(port))
            for kind in KINDS:
                ours, theirs = (
                    cost_of_posts(daemon.port, daemon.pid, kind, 3000),
                    cost_of_posts(port, peer.pid, kind, 300),
                )
                compare(f"CPU for a post of {kind}", ours, "agent-aware", theirs)
        finally:
            peer.kill()

    apps.copy_app("vite-shop", daemon.root, f"http://localhost:{daemon.port}/vagus.js")
    with apps.vite_dev(daemon.root) as url, open_chromium(QUIET_FLAGS) as browser:
        page, delays = browser.new_page(), []
        page.goto(url)
        page.evaluate("addEventListener('error', () => (window.thrownAt = Date.now() / 1000))")
        for button, text in (("pay", "price"), ("checkout", "checkout"), ("remind", "overdue")):
            page.wait_for_timeout(2000)
            page.click(f"#{button}")
            [found] = eventually(lambda text=text: [one for one in daemon.incidents() if text in one["message"]])
            assert found["location"]
            delays.append(found["first_seen"] - page.evaluate("thrownAt"))
        print(
            f"from a throw to a located incident: median {statistics.median(delays) * 1000:.0f} ms, worst "
            f"{max(delays) * 1000:.0f} ms"
        )

"""The project that the agents work on. The tests play its page."""

import functools
import re
import subprocess
import sys

from tests.support.project import commit, eventually, write_files
from tests.support.records import error
from vagus.kernel.loading.settings import user_file

FILES = {
    "src/cart.js": "export function total(cart) {\n  const first = cart.items[0]?.price;\n  return first ?? 0;\n}\n",
    "src/banner.js": "export function banner(user) {\n  return user.name;\n}\n",
    "crash.js": "function boom(order) {\n  return order.lines.length;\n}\nboom({});\n",
}
BREAK_CART = "sed -i 's/]?[.]price/].price/' src/cart.js"
BROKEN_TAX = "export function tax(rate) {\n  return rate.high;\n}\n"


def switch_the_check_off():
    write_files(user_file().parent, {"vagus.toml": "[app_check]\nenabled = false\n"})


def open_shop(project, agent, *init_flags):
    switch_the_check_off()
    commit(project.root, FILES)
    project.run("init", "--agent", agent.name, *init_flags)
    agent.trust(project.root)
    return project.serve()


@functools.cache
def serve_files(root):
    """The address of a server that works in this folder. It ends with the test's process namespace."""
    command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]
    server = subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    return re.search(r"http://[\d.:]+", server.stdout.readline())[0], server


def throw(project, function, file, *, through=None):
    """The page reports an error in line 2 of a file. Returns its message, once the daemon has located it."""
    page, _ = serve_files(project.root)
    message = f"{function} went wrong"
    record = error(f"TypeError: {message}", f"TypeError: {message}\n    at {function} ({page}/{file}:2:10)", url=page)
    (through or project).http.post("/errors", json={"errors": [record]}, headers={"Origin": page}).raise_for_status()
    eventually(lambda: [one for one in project.incidents() if message in one["message"] and one["location"]])
    return message


def holds(project):
    return [one["text"] for one in reversed(project.ask("briefing.list")) if one["hold"]]


def news(script, number):
    """The lines that a request has, and the one before it had not."""
    earlier = script.heard(number - 1).splitlines()
    lines = script.heard(number).splitlines()
    return "\n".join(line for line in dict.fromkeys(lines) if lines.count(line) > earlier.count(line))


def usage_by_agent(project):
    return {row["key"]: row for row in project.json("usage", "--by", "agent")["rows"]}

"""A project folder, and the installed programs run on it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from vagus.kernel.daemon.address import find_daemon
from vagus.kernel.daemon.places import state_folder

PROGRAMS = Path(sys.executable).parent


def eventually(check, seconds=20.0):
    """The first true result of `check`. It fails the test if none comes."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.03)
    return result


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def git(root, *arguments):
    identity = ["-c", "user.name=Tess Ter", "-c", "user.email=tess@example.com", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


def commit(root, files, message="change"):
    if not (root / ".git").exists():
        root.mkdir(parents=True, exist_ok=True)
        git(root, "init", "-q", "-b", "main")
    write_files(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message)


class Project:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()
        self.state = Path(state_folder(str(self.root)))
        self.http = None

    def write(self, files):
        write_files(self.root, files)

    def read_json(self, name):
        path = self.root / name
        return json.loads(path.read_bytes()) if path.exists() else None

    def run(self, *arguments, program="vagus", stdin="", status=0, cwd=None, env=None):
        done = subprocess.run(
            [PROGRAMS / program, *map(str, arguments)],
            cwd=cwd or self.root,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            timeout=150,
        )
        assert done.returncode == status, f"{done.returncode}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)

    def serve(self, *flags, **options):
        self.run("serve", "--detach", *flags, **options)
        return self.connect()

    def connect(self):
        address = eventually(self.address)
        self.port, self.pid, self.token = address.port, address.pid, address.token
        self.url = f"http://127.0.0.1:{self.port}"
        self.bearer = {"Authorization": f"Bearer {self.token}"}
        if self.http:
            self.http.close()
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, verify=False)
        return self

    def address(self):
        return find_daemon(str(self.state))

    def ask(self, topic, /, **fields):
        reply = self.http.post(f"/api/{topic}", json=fields, headers=self.bearer)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def publish(self, topic, /, **fields):
        self.ask("events", topic=topic, data=fields)

    def incidents(self, **fields):
        return self.ask("incidents.list", all=True, limit=1000, **fields)["incidents"]

    def log(self):
        return (self.state / "daemon.log").read_text("utf-8")

    def kill(self):
        if self.http:
            self.http.close()
            self.http = None
        if address := self.address():
            with contextlib.suppress(ProcessLookupError):
                os.kill(address.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            eventually(lambda: self.address() is None)

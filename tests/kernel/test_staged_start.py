"""The daemon opens its port before it has imported most plugins."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import plugins, records
from tests.support.project import PROGRAMS, eventually

SLOW = """
import threading
from starlette.responses import Response
from vagus.bus.topics.browser import ErrorsRecorded

assert threading.current_thread() is threading.main_thread()

class Main(Actor):
    @on(ErrorsRecorded)
    def heard(self, event):
        open("heard", "a").write("x")

    @route("GET", "/slow")
    async def get(self, request):
        return Response("here")
"""
HOLD_AN_IMPORT = """
import os, sys, time

def hold(event, arguments):
    while event == "import" and arguments[0].endswith("statusline.actor") and not os.path.exists("go"):
        time.sleep(0.01)

sys.addaudithook(hold)
"""


@pytest.fixture
def starting(project, tmp_path):
    """A daemon in which the import of a built-in plugin lasts until the file `go` is there."""
    plugins.install(tmp_path / "site", "slow", SLOW, 'subscribes = ["browser.errors"]')
    (tmp_path / "site/sitecustomize.py").write_text(HOLD_AN_IMPORT)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    with subprocess.Popen([PROGRAMS / "vagus", "serve"], cwd=project.root, env=environment) as daemon:
        try:
            project.connect()
            yield daemon
        finally:
            daemon.kill()


def test_a_page_is_answered_at_once_and_others_when_all_plugins_have_started(project, starting):
    assert project.http.post("/errors", json={"errors": [records.error()]}).status_code == 200
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(project.http.get, "/slow", headers=project.bearer)
        with pytest.raises(TimeoutError):
            asked.result(0.3)
        project.write({"go": ""})
        assert asked.result().text == "here"
    eventually((project.root / "heard").exists)
    assert len(eventually(project.incidents)) == 1


@pytest.mark.posix
def test_a_daemon_that_is_stopped_as_it_starts_still_hands_out_what_was_published(project, starting):
    project.http.post("/errors", json={"errors": [records.error()]})
    starting.terminate()
    project.write({"go": ""})
    assert starting.wait() == 0
    assert (project.root / "heard").read_text() == "x"

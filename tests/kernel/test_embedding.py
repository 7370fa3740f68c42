import asyncio
import logging
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import trio

from tests.support.messages import Count, Ping
from tests.support.project import eventually
from vagus import (
    Actor,
    AnswerFailed,
    NoAnswerer,
    PluginError,
    Project,
    ProjectSettings,
    Refused,
    answers,
    on,
    open_kernel,
    start_in_thread,
)
from vagus.bus.topics.kernel import ListDeadLetters
from vagus.kernel.daemon.lock import Lock

EXAMPLES = Path(__file__).parents[2] / "examples"


class Counter(Actor):
    seen = 0

    @on(Ping)
    def count(self, ping):
        self.seen += 1

    @answers(Count)
    def report(self, query):
        return self.seen


def test_a_thread_host_publishes_subscribes_and_asks(tmp_path):
    called = []
    with start_in_thread(tmp_path, plugins=[Counter]) as kernel:
        pings = kernel.subscribe(Ping)
        kernel.subscribe("test.*", lambda ping: called.append(kernel.ask(Count()) > 0))
        kernel.publish(Ping(1))
        assert next(pings) == Ping(1)
        assert kernel.ask(Count()) == 1
        assert eventually(lambda: called) == [True]
        kernel.subscribe(Ping, lambda ping: 1 / 0)
        kernel.publish(Ping(2))
        assert next(pings) == Ping(2)
    assert list(pings) == []
    assert kernel.publish(Ping(3)) is None
    with pytest.raises(NoAnswerer):
        kernel.ask(Count())


def test_an_asyncio_host_gets_its_callbacks_on_its_own_loop(tmp_path):
    async def main():
        loops = []

        async def take(ping):
            loops.append(asyncio.get_running_loop())

        async with start_in_thread(tmp_path, plugins=[Counter]) as kernel:
            kernel.subscribe(Ping, take)
            pings = kernel.subscribe(Ping)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(pings), 0.01)
            kernel.publish(Ping(1))
            assert await anext(pings) == Ping(1)
            assert await kernel.ask_async(Count()) == 1
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())


def test_two_kernels_share_nothing_and_leave_the_process_alone(tmp_path, home):
    before = (signal.getsignal(signal.SIGINT), list(logging.root.handlers), logging.root.level)
    plugins = [Counter, "browser_ingest", "analytics_collector"]
    with start_in_thread(tmp_path, plugins=plugins) as first, start_in_thread(tmp_path, plugins=plugins) as second:
        first.publish(Ping())
        assert (first.ask(Count()), second.ask(Count())) == (1, 0)
        assert (signal.getsignal(signal.SIGINT), logging.root.handlers, logging.root.level) == before
    assert not [*home.iterdir(), *tmp_path.iterdir()]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_does_no_harm(tmp_path):
    with start_in_thread(tmp_path, plugins=[Counter]) as kernel:
        if not (child := os.fork()):
            try:
                kernel.publish(Ping())
                kernel.close()
                kernel.ask(Count())
            except NoAnswerer:
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert kernel.ask(Count()) == 0


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_publishing_from_a_signal_handler_loses_nothing(tmp_path):
    program = """
import signal, trio, vagus
class Tick(vagus.Event):
    topic = "test.tick"
async def main():
    sent, got = [], []
    async with vagus.open_kernel() as kernel:
        kernel.subscribe(Tick, got.append)
        signal.signal(signal.SIGALRM, lambda *_: sent.append(kernel.publish(Tick())))
        signal.setitimer(signal.ITIMER_REAL, 0.0003, 0.0003)
        while len(sent) < 1000:
            await trio.lowlevel.checkpoint()
        signal.setitimer(signal.ITIMER_REAL, 0)
    assert len(got) == len(sent)
trio.run(main)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


async def test_the_hosts_own_error_comes_out_as_it_was(tmp_path):
    with pytest.raises(KeyError):
        async with open_kernel(tmp_path):
            await trio.lowlevel.checkpoint()
            raise KeyError


def test_an_unknown_plugin_is_refused_with_the_choices(tmp_path):
    with pytest.raises(Refused, match="alert_detector"):
        start_in_thread(tmp_path, plugins=["alerts"])


def test_importing_vagus_loads_nothing_heavy():
    check = "import sys, vagus.hook; print({'trio', 'msgspec', 'click', 'json', 'socket'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("trio_host.py", "order of 450\norder of 1200\nrevenue 1650\n"),
        ("asyncio_host.py", "critical Detected 3 runtime errors\nx3 order 9 was not saved\n"),
    ],
)
def test_the_example_hosts_run(tmp_path, name, printed):
    assert subprocess.check_output([sys.executable, EXAMPLES / name], cwd=tmp_path, text=True) == printed


def test_the_asyncio_loop_runs_while_the_plugins_start(tmp_path):
    loop_ran = threading.Event()

    class Waiting(Counter):
        async def start(self):
            self.seen = int(loop_ran.wait(10))  # this holds the kernel's thread, as an import does

    async def main():
        asyncio.get_running_loop().call_soon(loop_ran.set)
        async with start_in_thread(tmp_path, plugins=[Waiting]) as kernel:
            assert await kernel.ask_async(Count()) == 1

    asyncio.run(main())


def test_on_an_asyncio_loop_the_kernel_can_also_be_used_at_once(tmp_path):
    async def main():
        kernel = start_in_thread(tmp_path, plugins=[Counter])
        kernel.publish(Ping())
        assert await kernel.ask_all_async(Count()) == [1]
        kernel.close()

    asyncio.run(main())


def test_a_start_that_is_cancelled_gives_up_the_state_folder(tmp_path):
    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0), start_in_thread(tmp_path, state=tmp_path / "state"):
                await asyncio.sleep(0)

    asyncio.run(main())
    eventually(lambda: not Lock(str(tmp_path / "state")).is_held())


def test_a_threaded_hosts_mistakes_are_explained_and_its_callbacks_outlast_failures(tmp_path):
    async def later(ping):
        pass

    class Blocking(Actor):
        @answers(Count)
        def count(self, query):
            return kernel.ask(Count())

    with start_in_thread(tmp_path, plugins=[Blocking]) as kernel:
        with pytest.raises(PluginError, match="inside its asyncio loop"):
            kernel.subscribe(Ping, later)
        with pytest.raises(AnswerFailed, match="would never return"):
            kernel.ask(Count())
        kernel.subscribe(Ping, sys.exit)
        kernel.publish(Ping())
        kernel.publish(Ping())
        eventually(lambda: len(kernel.ask(ListDeadLetters("host")).dead_letters) == 2)
    with pytest.raises(Refused, match="not a folder"):
        start_in_thread(tmp_path / "missing")


def test_an_embedded_kernel_knows_when_a_daemon_serves_its_root(project):
    embedded = Project(project.root, ProjectSettings())
    project.state.mkdir(parents=True)
    (project.state / "address").write_text("1 1 1 token")
    assert not embedded.daemon_elsewhere()
    lock = Lock(str(project.state))
    lock.acquire()
    try:
        assert embedded.daemon_elsewhere()
        assert not Project(project.root, ProjectSettings(), daemon=True).daemon_elsewhere()
    finally:
        lock.release()

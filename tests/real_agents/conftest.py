"""Each test here runs again in a process of its own, with no network, no other process in sight and a bare environment.

A test that is parametrized by `program` gets that agent, installed and pointed at its `model`, as `agent`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.real_agents.model import Model
from tests.real_agents.programs import CACHE

IS_ISOLATED = "TEST_AGENTS_ISOLATED" in os.environ
TEST_SECONDS = 600


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.timeout(TEST_SECONDS))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if IS_ISOLATED:
        return None
    pyfuncitem.callspec.params["program"].install()
    scratch = pyfuncitem.funcargs["tmp_path"]
    environment = {
        "PATH": f"{Path(shutil.which('node')).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": scratch,
        "LANG": "C.UTF-8",
        "TEST_AGENTS_CACHE": CACHE,
        "TEST_AGENTS_ISOLATED": "1",
    }
    command = ["env", "-i", *(f"{name}={value}" for name, value in environment.items())]
    command += ["unshare", *(["--map-root-user"] if os.geteuid() else [])]
    command += ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command += ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]  # the shell stays, to reap orphans
    command += [
        sys.executable,
        "-m",
        "pytest",
        "-qq",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--basetemp={scratch / 'inside'}",
    ]
    done = subprocess.run(
        [*command, pyfuncitem.nodeid],
        cwd=pyfuncitem.config.rootpath,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
    return True


@pytest.fixture
def model(tmp_path):
    server = Model()
    yield server
    (tmp_path / "requests.json").write_text(json.dumps(server.requests, indent=1))  # to look into a failure
    server.shutdown()
    server.server_close()


@pytest.fixture
def agent(program, model, home, tmp_path):
    return program(model) if IS_ISOLATED else None

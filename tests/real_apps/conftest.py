import shutil
import sys

import pytest

from tests.real_apps.rig import Board, set_up
from tests.support.apps import APPS
from tests.support.library import free_port, serving


@pytest.fixture
def open_board(project, tmp_path):
    """Gives a function that starts the daemon, with more settings for [app_check]. The files can be changed first."""
    shutil.copytree(APPS / "notice-board", project.root, dirs_exist_ok=True)
    port, log = free_port(), tmp_path / "requests.log"
    log.touch()

    def start(**settings):
        set_up(project, **settings)
        return Board(project, url, log)

    with serving([sys.executable, "serve.py", str(port), log], project.root, port, tmp_path / "server.log") as url:
        yield start

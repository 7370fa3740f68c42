import os

import pytest

from tests.plugins.check.app_check.scripted import open_checked_shop
from tests.plugins.check.shop import FILES
from tests.support.project import commit
from vagus.plugins.tree.change_tracker import disk


@pytest.fixture(autouse=True)
def files_keep_the_time_that_they_are_given(monkeypatch):
    """A file's change of status is always dated by the real clock."""
    monkeypatch.setattr(disk, "written_at", os.path.getmtime)


@pytest.fixture
def root(tmp_path):
    commit(tmp_path / "shop", FILES)
    return (tmp_path / "shop").resolve()


@pytest.fixture
async def unchecked_shop(root, mock_clock):
    """No probe has run yet."""
    async with open_checked_shop(root) as opened:
        yield opened


@pytest.fixture
async def shop(unchecked_shop):
    """Its one journey has passed."""
    assert (await unchecked_shop.check()).verdict == "ok"
    unchecked_shop.script.tried.clear()
    return unchecked_shop

import pytest

from tests.plugins.tree.tracked import FILES
from tests.support.project import commit


@pytest.fixture
def root(tmp_path):
    commit(tmp_path / "shop", FILES)
    return tmp_path / "shop"

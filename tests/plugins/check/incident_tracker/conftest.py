import pytest

from tests.plugins.check.shop import FILES, open_shop
from tests.support.project import commit


@pytest.fixture
async def shop(tmp_path):
    commit(tmp_path / "shop", FILES)
    async with open_shop((tmp_path / "shop").resolve()) as opened:
        yield opened

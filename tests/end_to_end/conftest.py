import pytest

from tests.support.chromium import open_chromium


@pytest.fixture(scope="module")
def chromium():
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with chromium.new_context(permissions=["clipboard-read", "clipboard-write"], locale="en-US") as context:
        context.set_default_timeout(60_000)
        yield context.new_page()

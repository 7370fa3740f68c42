import pytest

from tests.plugins.page.page_script.receiver import open_receiver
from tests.support.chromium import open_chromium
from vagus.plugins.page.page_script.bundle import bundle


@pytest.fixture(scope="session")
def script():
    return bundle()


@pytest.fixture(scope="module")
def chromium():
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def receiver(script):
    with open_receiver(script) as receiver:
        yield receiver


@pytest.fixture
def visit(chromium, receiver):
    """Open a new tab on a page with the script and the given body."""
    with chromium.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:

        def visit(body, **options):
            page = context.new_page()
            page.goto(receiver.add_page(body, **options))
            return page

        yield visit

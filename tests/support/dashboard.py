"""The dashboard in a browser."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def sign_in(daemon, page, place=""):
    """`place` is what follows `#/` in the address. Returns the link that was used."""
    link = daemon.ask("dashboard.link")["url"]
    page.goto(link)
    expect(page.locator("#check")).to_be_visible()
    if place:
        go_to(page, place)
    return link


def go_to(page, place):
    page.evaluate("place => location.hash = `#/${place}`", place)


def another_tab(page, place):
    tab = page.context.new_page()
    tab.goto(f"{page.url.partition('#')[0]}#/{place}")
    return tab

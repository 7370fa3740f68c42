"""A field that is gone from a reply, while the tree still reads it."""

import pytest

from tests.plugins.check.request_probe.library import open_library

CLIENT = """\
import requests


def titles():
    books = requests.get("http://localhost:5000/api/books").json()["data"]
    return [book["title"] for book in books]
"""
RENAME = '"title": book["title"]}', '"name": book["title"]}'
REMOVAL = ', "title": book["title"]}', "}"


async def test_a_renamed_field_that_a_client_reads_holds_until_the_client_follows(tmp_path):
    async with open_library(tmp_path, files={"client.py": CLIENT}) as library:
        await library.check()
        await library.change(*RENAME)
        said = await library.stop()
        assert r"GET /api/books has \"name\" for \"title\", which client.py:6 still reads" in said
        assert "likely app.py:7" in said
        await library.edit("client.py", '"title"', '"name"')
        assert (await library.check()).problems == ()
        assert await library.state() == ("fixed", "verified")


async def test_a_removed_field_that_a_client_reads_is_only_told(tmp_path):
    async with open_library(tmp_path, files={"client.py": CLIENT}) as library:
        await library.check()
        await library.change(*REMOVAL)
        assert not await library.stop()
        assert 'no longer has "title", which client.py:6 still reads' in library.notice
        assert [(one.page, one.kind) for one in (await library.check()).differences] == [
            ("GET /api/books", "field_gone")
        ]


@pytest.mark.parametrize(
    "client",
    [
        CLIENT.replace('book["title"]', 'book["id"]'),
        CLIENT.replace('book["title"]', 'book.get("name") or book["title"]'),
        CLIENT.replace("/api/books", "/api/films"),
    ],
    ids=["it reads another field", "it knows both names", "it asks for something else"],
)
async def test_a_renamed_field_that_no_client_depends_on_is_met_with_silence(tmp_path, client):
    async with open_library(tmp_path, files={"client.py": client}) as library:
        await library.check()
        await library.change(*RENAME)
        assert not await library.stop()
        assert (await library.check()).differences == ()

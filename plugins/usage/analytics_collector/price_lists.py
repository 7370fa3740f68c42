"""The lists of genai-prices: the one that it bundles, and one that the user had downloaded. It blocks.

Importing genai-prices takes a third of a second, so that waits until a price is needed.
"""

import contextlib
import hashlib
import json
from functools import cached_property, lru_cache
from sqlite3 import Connection
from typing import Any
from urllib.parse import urlsplit

from vagus import Refused
from vagus.plugins.toolkit.web import http_client

DOWNLOAD_SECONDS = 30.0
MAX_BYTES = 32 * 1024 * 1024


class PriceLists:
    def __init__(self, digest: str = "", bundled_then: str = "", downloaded: bytes = b"") -> None:
        self.digest = digest
        self._bundled_then = bundled_then
        self._downloaded = downloaded

    @property
    def version(self) -> str:
        return f"{_bundled_version()} {self.digest}"

    def find(self, model: str, provider: str | None) -> Any:
        for snapshot in self._snapshots:
            with contextlib.suppress(LookupError):
                return snapshot.find_provider_model(model, None, provider, None)[1]
        return None

    @cached_property
    def _snapshots(self) -> list[Any]:
        """The newer first: that is the bundled one, if genai-prices was upgraded after the download."""
        from genai_prices.data_snapshot import get_snapshot

        snapshots = [get_snapshot()]
        if self._downloaded:
            with contextlib.suppress(Refused):  # only a later genai-prices can fail to read what was checked
                snapshots.insert(0 if self._bundled_then == _bundled_version() else 1, _parse(self._downloaded))
        return snapshots


def stored_digest(db: Connection) -> str:
    return str((db.execute("SELECT digest FROM price_list").fetchone() or [""])[0])


def load(db: Connection) -> PriceLists:
    return PriceLists(*db.execute("SELECT digest, bundled, json FROM price_list").fetchone() or ())


def save(db: Connection, downloaded: bytes) -> None:
    db.execute("DELETE FROM price_list")
    digest = hashlib.sha256(downloaded + _bundled_version().encode()).hexdigest()
    db.execute("INSERT INTO price_list VALUES (?, ?, ?)", (digest, _bundled_version(), downloaded))


def download(url: str | None) -> tuple[bytes, int]:
    """The list, and how many models it prices."""
    from genai_prices.update_prices import DEFAULT_UPDATE_URL

    url = url or DEFAULT_UPDATE_URL
    try:
        reply = http_client.send(
            "GET", url, seconds=DOWNLOAD_SECONDS, max_bytes=MAX_BYTES, use_proxy=True, follow_redirects=True
        )
    except http_client.NoReply as error:
        raise _no_prices(url, str(error)) from None
    if not reply.is_success:
        raise _no_prices(url, f"it answered {reply.status} {reply.reason}")
    if not reply.is_whole:
        raise _no_prices(url, f"the list is over the limit of {MAX_BYTES // 2**20} MB or {DOWNLOAD_SECONDS:g} s")
    return reply.body, sum(len(provider.models) for provider in _parse(reply.body).providers)


def _no_prices(url: str, reason: str) -> Refused:
    return Refused(f"{urlsplit(url).hostname or 'prices_url'} gave no prices ({reason}). The present ones stay.")


def _parse(body: bytes) -> Any:
    """genai-prices reads a list only as it downloads one, so this takes the two steps that it takes then."""
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import _providers_from_raw
    from genai_prices.units import UnitRegistry, _get_registry

    try:
        listed = json.loads(body)
        if isinstance(listed, dict):
            providers = _providers_from_raw(listed["providers"], UnitRegistry(listed["units"]))
        else:
            providers = _providers_from_raw(listed, _get_registry())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Refused(
            f"That is not a price list of genai-prices ({str(error)[:120]}). The present prices stay."
        ) from None
    return DataSnapshot(providers, from_auto_update=True)


@lru_cache
def _bundled_version() -> str:
    from importlib.metadata import version

    return version("genai-prices")

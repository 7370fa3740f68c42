"""What a response cost: by the user's own prices, else by genai-prices' bundled ones. Nothing is fetched."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any

from vagus.plugins.analytics_collector.settings import Price

#: Prices change by the date, and for some models by the hour of the day.
PERIOD_MS = 15 * 60 * 1000

#: For prompts longer than each threshold: the rates of input, output, cache write, 1 h cache write and cache read.
Tiers = list[tuple[int, tuple[float, ...]]]


class Prices:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = own
        self._tiers = lru_cache(maxsize=4096)(self._look_up)
        self._model = lru_cache(maxsize=None)(_find_model)
        self._known: dict[int, tuple[Any, Tiers]] = {}

    @cached_property
    def version(self) -> str:
        """Stored costs are worked out again when this changes."""
        from importlib.metadata import version

        return hashlib.sha256(f"{version('genai-prices')} {sorted(self._own.items())}".encode()).hexdigest()

    def cost(
        self, model: str, variant: str, time: int, fresh: int, out: int, write: int, hour: int, read: int
    ) -> float | None:
        size = fresh + write + read
        for start, rates in self._tiers(model, variant, time // PERIOD_MS):
            if size > start:
                return (
                    fresh * rates[0] + out * rates[1] + (write - hour) * rates[2] + hour * rates[3] + read * rates[4]
                ) / 1e6
        return None

    def _look_up(self, model: str, variant: str, period: int) -> Tiers:
        patterns = (price for pattern, price in self._own.items() if fnmatchcase(model.lower(), pattern.lower()))
        if own := self._own.get(model) or next(patterns, None):
            return [(-1, _filled(own.input, own.output, own.cache_write, own.cache_write_1h, own.cache_read))]
        if (found := self._model(model)) is None:
            return []
        listed = found.get_prices(
            datetime.fromtimestamp(period * PERIOD_MS / 1000, UTC), {"speed": variant} if variant else None
        )
        if variant:
            return _as_tiers(listed)
        if id(listed) not in self._known:
            self._known[id(listed)] = (listed, _as_tiers(listed))
        return self._known[id(listed)][1]


def _find_model(model: str) -> Any:
    if model == "unknown":
        return None
    import genai_prices  # a third of a second

    for name in dict.fromkeys([model, model.rpartition("/")[2]]):
        try:
            return genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name).model
        except (LookupError, ValueError):
            continue
    return None


def _as_tiers(listed: Any) -> Tiers:
    def rate(price: Any, start: int) -> float | None:
        if not hasattr(price, "tiers"):
            return None if price is None else float(price)
        return float(next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base))

    names = ("input_mtok", "output_mtok", "cache_write_mtok", "cache_write_1h_mtok", "cache_read_mtok")
    prices = [vars(listed).get(name) for name in names]
    starts = sorted({-1, *(tier.start for price in prices for tier in getattr(price, "tiers", ()))}, reverse=True)
    return [(start, _filled(*(rate(price, start) for price in prices))) for start in starts]


def _filled(*given: float | None) -> tuple[float, ...]:
    fresh, out, write, hour, read = given
    fresh = fresh or 0.0
    write = fresh if write is None else write
    return fresh, out or 0.0, write, write if hour is None else hour, fresh if read is None else read

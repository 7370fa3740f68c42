"""What a response cost: by the user's own prices, else nothing if it ran locally, else by those of genai-prices."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from vagus.plugins.usage.analytics_collector.local_models import is_local
from vagus.plugins.usage.analytics_collector.price_lists import PriceLists
from vagus.plugins.usage.analytics_collector.settings import Price

#: Prices change by the date, and for some models by the hour of the day.
PERIOD_MS = 15 * 60 * 1000
#: Raise it when the rules here change, so that stored costs are worked out again.
RULES_VERSION = 3
#: Anthropic's factor on all tokens of a request that must stay in the United States. It began with Claude 4.6.
US_ONLY_FACTOR = 1.1
_BEFORE_REGIONS = re.compile(r"claude-(?:[123]|\w+-4(?:-[015])?(?:-\d{8})?$)")

#: The fast mode of two models, which genai-prices dropped when it was withdrawn: from when, and its factor.
_PAST_FAST_MODE = {
    "claude-opus-4-6": (
        (datetime(2026, 6, 29, tzinfo=UTC), 1),
        (datetime(2026, 2, 17, 8, tzinfo=UTC), 6),
        (datetime(2026, 2, 7, tzinfo=UTC), 3),  # half price in its first days
        (datetime.min.replace(tzinfo=UTC), 6),
    ),
    "claude-opus-4-7": ((datetime(2026, 7, 25, tzinfo=UTC), 1), (datetime.min.replace(tzinfo=UTC), 6)),
}
_BEDROCK = re.compile(r"(?:(?P<region>[a-z-]+)\.)?anthropic\.(?P<model>.+?)(?:-v\d+(?::\w+)*)?")
_VERTEX = re.compile(r"(?P<model>claude-.+?)(?:-v\d+)?@(?P<date>\w+)")


class Rates(NamedTuple):
    """Dollars for a million tokens, or for a thousand searches."""

    input: float
    output: float
    cache_write: float
    cache_write_1h: float
    cache_read: float
    web_searches: float

    def for_tokens_times(self, factor: float) -> "Rates":
        return Rates._make([*(rate * factor for rate in self[:-1]), self.web_searches])


#: The rates for prompts longer than each threshold, the longest first.
Steps = list[tuple[int, Rates]]


class Prices:
    def __init__(self, own: Mapping[str, Price], lists: PriceLists | None = None) -> None:
        self._own = own
        self.lists = lists or PriceLists()
        self._steps = lru_cache(maxsize=4096)(self._look_up)
        self._model = lru_cache(maxsize=None)(self._find_model)
        self._known: dict[int, tuple[Any, Steps]] = {}

    @cached_property
    def version(self) -> str:
        """Stored costs are worked out again when this changes."""
        return hashlib.sha256(f"{RULES_VERSION} {self.lists.version} {sorted(self._own.items())}".encode()).hexdigest()

    def cost(
        self,
        model: str,
        tier: str,
        time: int,
        fresh: int,
        out: int,
        write: int,
        hour: int,
        read: int,
        searches: int = 0,
        provider: str = "",
        region: str = "",
    ) -> float | None:
        for start, rates in self._steps(model, provider, tier, region, time // PERIOD_MS):
            if fresh + write + read > start:
                cached = (write - hour) * rates.cache_write + hour * rates.cache_write_1h + read * rates.cache_read
                return (fresh * rates.input + out * rates.output + cached) / 1e6 + searches * rates.web_searches / 1e3
        return None

    def is_free(self, model: str, provider: str) -> bool:
        """Whether it runs locally, and the user has given it no price."""
        return is_local(model, provider) and self._own_price(model) is None

    def _own_price(self, model: str) -> Price | None:
        patterns = (price for pattern, price in self._own.items() if fnmatchcase(model.lower(), pattern.lower()))
        return self._own.get(model) or next(patterns, None)

    def _look_up(self, model: str, provider: str, tier: str, region: str, period: int) -> Steps:
        if own := self._own_price(model):
            rates = (own.input, own.output, own.cache_write, own.cache_write_1h, own.cache_read, own.web_searches)
            return [(-1, _filled(*rates))]
        if is_local(model, provider):
            return [(-1, Rates(0, 0, 0, 0, 0, 0))]
        if (found := self._model(model, provider)) is None:
            return []
        steps = self._listed_steps(found, tier, period)
        if region == "us" and "claude" in found.id and not _BEFORE_REGIONS.match(found.id):
            return [(start, rates.for_tokens_times(US_ONLY_FACTOR)) for start, rates in steps]
        return steps

    def _listed_steps(self, found: Any, tier: str, period: int) -> Steps:
        moment = datetime.fromtimestamp(period * PERIOD_MS / 1000, UTC)
        if tier:
            return _steps_of_tier(found, tier, moment)
        listed = found.get_prices(moment)
        if id(listed) not in self._known:
            self._known[id(listed)] = (listed, _as_steps(listed))
        return self._known[id(listed)][1]

    def _find_model(self, model: str, provider: str) -> Any:
        name = model.lower().partition("[")[0]
        last_part = name.rpartition("/")[2]
        if bedrock := _BEDROCK.fullmatch(last_part):
            # Bedrock's list matches parts of names, and would take a new model for an older one.
            own = self.lists.find(bedrock["model"], "anthropic")
            return own and ((bedrock["region"] and self.lists.find(last_part, "aws")) or own)
        if vertex := _VERTEX.fullmatch(last_part):
            dated = self.lists.find(f"{vertex['model']}-{vertex['date']}", "anthropic")
            return dated or self.lists.find(vertex["model"], "anthropic")
        found = (self.lists.find(*spelling) for spelling in _spellings(name, last_part, provider))
        return None if name == "unknown" else next(filter(None, found), None)


def _spellings(name: str, last_part: str, provider: str) -> Iterator[tuple[str, str | None]]:
    if provider:
        yield name, provider
    yield name, None
    yield last_part, None


def _steps_of_tier(model: Any, tier: str, moment: datetime) -> Steps:
    if tier == "fast" and model.id in _PAST_FAST_MODE:
        factor = next(factor for since, factor in _PAST_FAST_MODE[model.id] if moment >= since)
        return _as_steps(model.get_prices(moment), factor)
    context = {"speed": tier, "service_tier": tier, "processing": tier}
    variants = [one for one in model.price_variants or () if one.when.items() <= context.items()]
    starts: Sequence[Any] = [getattr(variant.constraint, "start_date", None) for variant in variants]
    if starts and all(starts):  # a tier is listed from the day when it was noted, but was billed before that too
        moment = max(moment, datetime.combine(min(starts), moment.timetz()))
    return _as_steps(model.get_prices(moment, context))


def _as_steps(listed: Any, factor: float = 1) -> Steps:
    def rate(price: Any, start: int) -> float | None:
        if hasattr(price, "tiers"):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
        return None if price is None else float(price) * factor

    names = ("input_mtok", "output_mtok", "cache_write_mtok", "cache_write_1h_mtok", "cache_read_mtok")
    prices = [vars(listed).get(name) for name in names]
    searches = float(vars(listed).get("web_searches_kcount") or 0)
    starts = sorted({-1, *(tier.start for price in prices for tier in getattr(price, "tiers", ()))}, reverse=True)
    return [(start, _filled(*(rate(price, start) for price in prices), searches)) for start in starts]


def _filled(*given: float | None) -> Rates:
    fresh, out, write, hour, read, searches = given
    fresh = fresh or 0.0
    write = fresh if write is None else write
    hour = write if hour is None else hour
    return Rates(fresh, out or 0.0, write, hour, fresh if read is None else read, searches or 0.0)

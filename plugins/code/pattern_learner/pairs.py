"""Conventions about two calls: one that starts something, and one that ends it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from vagus.bus.topics.syntax import Call, Usage
from vagus.plugins.code.pattern_learner.conventions import Convention, Place

#: How many calls further on its partner may be. It keeps a huge function from costing the square of its length.
REACH = 200
#: Without a telling name, a call is a partner only if nearly all of its own uses follow the first call.
MUTUAL_SHARE = 0.85

_ENDS_SOMETHING = re.compile(
    r"_*(?i:a?close|release|r?unlock|un(?:subscribe|register|watch|mount|bind|set)|end|stop|finish|commit|rollback|pop"
    r"|exit|leave|dispose|destroy|disconnect|free|clear|reset|restore|resume|cancel|shutdown|cleanup|teardown)(?![a-z])"
)
_STARTS_SOMETHING = re.compile(
    r"_*(?i:open|acquire|r?lock|subscribe|register|watch|mount|bind|begin|start|push|enter|connect|alloc|pause|save"
    r"|suspend|setup)(?![a-z])"
)


class _Site:
    """A call, with the names of the later calls in its function that work on the same thing."""

    def __init__(self, path: str, calls: tuple[Call, ...], index: int) -> None:
        self.path, self.calls, self.call = path, calls, calls[index]
        self.followers: set[str] = set()
        self.closers: set[str] = set()
        call = self.call
        starts = _STARTS_SOMETHING.match(call.name)
        for later in calls[index + 1 : index + REACH]:
            if later.end > call.scope[1]:
                break
            on_result = bool(call.variable) and call.variable in (later.receiver, later.argument)
            if later.name != call.name and (on_result or later.receiver == call.receiver != "?"):
                if later.use in ("dropped", "last"):
                    self.followers.add(later.name)
                is_for_effect = later.use in ("dropped", "last", "checked")
                if (on_result or starts) and is_for_effect and _ENDS_SOMETHING.match(later.name):
                    self.closers.add(later.name)

    def is_excused(self, partner: str) -> bool:
        """Whether ending it may well be another function's job."""
        call = self.call
        if call.is_handed_on or call.use == "entered" or call.name.lower() in call.within.lower():
            return True
        if _STARTS_SOMETHING.match(call.within) or self.closers:
            return True
        # Which functions of the file end one: if any of them starts none itself, it may be ending this one.
        endings = {other.outer_scope for other in self.calls if other.name == partner}
        starts = {other.outer_scope for other in self.calls if other.name == call.name}
        return call.outer_scope in endings or bool(endings - starts)


def pair_conventions(files: Mapping[str, Usage], names: set[str] | None, least: int) -> Iterator[Convention]:
    """Conventions whose first call has one of ``names`` (None for any) and is made at least ``least`` times."""
    uses: Counter[tuple[str, str]] = Counter()
    positions: dict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)
    for path, usage in files.items():
        for index, call in enumerate(usage.calls):
            uses[usage.family, call.name] += 1
            if names is None or call.name in names:
                positions[usage.family, call.name].append((path, index))

    for (family, first), found in positions.items():
        if len(found) < least or _ENDS_SOMETHING.match(first):
            continue
        sites = [_Site(path, files[path].calls, index) for path, index in found]
        partners = Counter(name for site in sites for name in site.followers | site.closers)
        for partner, count in sorted(partners.items(), key=lambda item: (-item[1], item[0])):
            keeping = [site for site in sites if partner in site.followers or partner in site.closers]
            # Ten calls in one function are one author's one decision.
            functions = len({(site.path, site.call.scope) for site in keeping})
            if count < least or count * 2 < len(sites):
                break
            is_named_so = any(partner in site.closers for site in keeping)
            if functions >= least and (is_named_so or functions >= MUTUAL_SHARE * uses[family, partner]):
                yield _convention(family, first, partner, keeping, sites)


def _convention(family: str, first: str, partner: str, keeping: list[_Site], sites: list[_Site]) -> Convention:
    kept = set(keeping)
    return Convention(
        name=f"{family} {first}: then {partner}",
        type="pairing",
        description=f"{first}() is followed by {partner}()",
        kept=tuple(Place(site.path, site.call.line) for site in keeping),
        broken=tuple(
            Place(site.path, site.call.line, f"No {partner}() follows this {first}()")
            for site in sites
            if site not in kept and not site.is_excused(partner)
        ),
    )

"""What varies by itself on a page, as two runs of the same code show. No I/O."""

from collections import Counter

from vagus import Value
from vagus.plugins.check.browser_probe.comparing.page import Page
from vagus.plugins.check.browser_probe.comparing.snapshots import GARBAGE, Snapshot


class Noise(Value):
    #: The places whose texts or number vary, and those of them that show in only one of the runs.
    varying: frozenset[int] = frozenset()
    flickering: frozenset[int] = frozenset()
    #: The garbage, and the requests, that only one of them had.
    texts: frozenset[str] = frozenset()
    overflow_varies: bool = False

    def __or__(self, other: "Noise") -> "Noise":
        return Noise(
            self.varying | other.varying,
            self.flickering | other.flickering,
            self.texts | other.texts,
            self.overflow_varies or other.overflow_varies,
        )


def noise_between(one: Snapshot, other: Snapshot) -> Noise:
    noise = Noise(texts=frozenset(request.partition("?")[0] for request in one.requests.keys() ^ other.requests.keys()))
    for first, second in zip(one.layouts, other.layouts, strict=False):
        if first != second:
            noise |= _between(Page(first), Page(second))
    return noise


def _between(one: Page, other: Page) -> Noise:
    first, second = _shown(one), _shown(other)
    return Noise(
        varying=frozenset(place for place, *_ in (first - second) + (second - first)),
        flickering=frozenset({place for place, *_ in first} ^ {place for place, *_ in second}),
        texts=frozenset(_garbage(one) ^ _garbage(other)),
        overflow_varies=one.layout.overflow != other.layout.overflow,
    )


def _shown(page: Page) -> Counter[tuple[int, int, str, float]]:
    elements = zip(page.places, page.elements, strict=True)
    return Counter((place, one.mark, one.name, one.contrast) for place, one in elements if one.state == "shown")


def _garbage(page: Page) -> set[str]:
    return {word for at in page.texts for word in GARBAGE.findall(page[at].text)}

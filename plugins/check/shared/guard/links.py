"""Which of a page's links are shown to be navigation. Any other may change data, whatever its words. No I/O."""

import re
from collections import defaultdict
from collections.abc import Sequence

from vagus import Value
from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.guard.rules import Guard, Refusal, Request, key_of
from vagus.plugins.check.shared.guard.words import reads_as_an_order


class Link(Value, kw_only=True):
    """What a page shows of one link."""

    url: str
    label: str = ""
    #: Its `aria-label`, title and classes, and those of its icon.
    words: tuple[str, ...] = ()
    #: It has `data-method`, ``rel=nofollow`` or the like, or a click on it asks for confirmation.
    is_marked: bool = False
    has_handler: bool = False
    #: A router in the page opens it.
    is_routed: bool = False
    is_in_navigation: bool = False
    is_in_row: bool = False
    #: No other words come before it in its row, card or paragraph.
    comes_first: bool = False
    looks_like_a_button: bool = False


def judge_links(guard: Guard, page: str, links: Sequence[Link]) -> dict[str, Refusal | None]:
    """For the URL of each link on a page: why it is left alone, or None. The links all lead to the page's origin."""
    by_url: dict[str, list[Link]] = defaultdict(list)
    by_family: dict[str, list[Link]] = defaultdict(list)
    for link in links:
        by_url[link.url].append(link)
        by_family[urls.family_of(urls.place_of(link.url))].append(link)
    judged: dict[str, Refusal | None] = {}
    for url, alike in by_url.items():
        siblings = [link for link in by_family[urls.family_of(urls.place_of(url))] if link.url != url]
        # A post's title shows that its "Read more" is navigation too.
        doubts = [_doubt(guard, page, link, siblings) for link in alike]
        judged[url] = _prohibition(guard, url, alike) or (None if None in doubts else doubts[0])
    return judged


def _prohibition(guard: Guard, url: str, links: Sequence[Link]) -> Refusal | None:
    words = [word for link in links for word in (link.label, *link.words)]
    if refusal := guard.against(Request(url, kind="page")) or guard.against_words(*words):
        return refusal
    only_redirects = guard.effect_of(url) == "redirects" and urls.target_of(url) != "/"
    return "acts" if only_redirects or any(link.is_marked for link in links) else None


def _doubt(guard: Guard, page: str, link: Link, siblings: Sequence[Link]) -> Refusal | None:
    """The first rule that applies decides."""
    url, effect = link.url, guard.effect_of(link.url)
    if link.is_routed or urls.target_of(url) == urls.target_of(page):
        return None
    if link.has_handler and not link.is_in_navigation:
        return "acts"
    # A page stays one when a mistake in its handler leaves the reader unsure, or that mistake would go unseen.
    if key_of(url) in guard.followed or guard.shows_a_record(url) or _leads_back_or_on(page, url):
        return None
    if _is_a_rows_button(link, siblings) or reads_as_an_order(url):
        return "acts"
    if guard.is_known_page(url) and (effect == "renders" or not link.has_handler):
        return None
    if link.has_handler or link.looks_like_a_button or not _has_words(link):
        return "unproven"
    has_only_known_parts = effect == "renders" or (
        not urls.arguments_of(url) and (effect or not urls.names_a_record(url))
    )
    if link.is_in_navigation and has_only_known_parts:
        return None
    return None if _names_its_record(page, link, siblings) else "unproven"


def _leads_back_or_on(page: str, url: str) -> bool:
    """To the app's first page, or to another part of the same list."""
    return not urls.arguments_of(url) and urls.segments_of(url) in ([], urls.segments_of(page))


def _is_a_rows_button(link: Link, siblings: Sequence[Link]) -> bool:
    """Other rows have the same label or icon, or it stands after its row's own words. A list may have only one row."""
    is_repeated = any(other.label == link.label for other in siblings)
    return is_repeated or (link.is_in_row and not link.comes_first and urls.names_a_record(link.url))


def _names_its_record(page: str, link: Link, siblings: Sequence[Link]) -> bool:
    """It is the title of one item in a list, and its address ends with that item."""
    names, arguments = urls.segments_of(link.url), urls.arguments_of(link.url)
    if not link.comes_first or len(arguments) > 1 or (arguments and names == urls.segments_of(page)):
        return False
    if any(map(urls.is_identifier, names[:-1])) and not (names and urls.is_identifier(names[-1])):
        return False
    is_below_the_page = len(names) > 1 and names[:-1] == urls.segments_of(page) and urls.is_identifier(names[-1])
    return is_below_the_page or any(other.comes_first and _has_words(other) for other in siblings)


def _has_words(link: Link) -> bool:
    return re.search(r"\w", link.label) is not None

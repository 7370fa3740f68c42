"""Which edits to the interface have changed no page. Such an edit is often a feature that never rendered. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from vagus.bus.topics.changes import Change
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.app_check.lines import ChangedCode, unrun_lines
from vagus.plugins.check.app_check.schedule import Entry, observations_since
from vagus.plugins.check.shared.diff_words import sides_of
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, TEMPLATES, kind_of, suffix_of
from vagus.plugins.check.shared.phrases import count_of
from vagus.text import plain

#: An opening tag, and not a type's arguments; or the text between two tags.
_MARKUP = re.compile(r"(?<![\w.)\]])<[A-Za-z][\w.-]*(?=[\s/>])|(?<=>)[^<>{}=;()]*\w[^<>{}=;()]*(?=</)")


def edits_without_effect(
    entries: Sequence[Entry], recent: Iterable[Change], changed: Iterable[ChangedCode]
) -> Iterator[Wording]:
    pages = [entry for entry in entries if entry.subject.url and not entry.subject.check]
    code = {one.change.path: one for one in changed}
    for change in filter(_is_to_the_interface, recent):
        seen = observations_since(pages, change.revision)
        compared = [one for one in seen if one.same_since is not None]
        if not compared or any((one.same_since or 0) >= change.first_revision for one in compared):
            continue
        own = code.get(change.path)
        # A page that had no earlier snapshot may be the one that shows it.
        if own is None or unrun_lines(own, seen) == unrun_lines(own, compared):
            journeys = count_of(len(compared), "journey")
            yield say(
                "check.without_effect",
                "the edit to {0} changed no page, in {1} compared with the code before it",
                plain(change.path),
                journeys,
            )


def _is_to_the_interface(change: Change) -> bool:
    """It writes styles, elements or their texts."""
    removed, added = sides_of(change)
    if kind_of(change.path) == "style":
        return any(map(str.strip, added))
    if kind_of(change.path) != "code" or suffix_of(change.path) not in SCRIPTS | COMPONENTS | TEMPLATES:
        return False
    return bool(Counter(_MARKUP.findall("\n".join(added))) - Counter(_MARKUP.findall("\n".join(removed))))

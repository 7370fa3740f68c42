"""Which pages show what a change to a stylesheet, a template, a component or a translation is about. No I/O."""

import re
from collections.abc import Iterable

from vagus.bus.topics.changes import Change
from vagus.plugins.check.browser_probe.comparing.snapshots import Snapshot, mark_of
from vagus.plugins.check.shared.diff_words import sides_of
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, TEMPLATES, is_a_translation, kind_of, suffix_of
from vagus.plugins.check.shared.selectors import selectors_at

_TEXT = re.compile(r"""(?:: *|= *|msgstr )["'](.+?)["'],?\s*$|>([^<>{}]+)<|: +([^"'\s].*?)\s*$""")
_CLASSES = re.compile(r"""\bclass=["']([^"'{]+)""")


def marks_in(snapshot: Snapshot) -> set[int]:
    """Those of its texts, classes and ids."""
    shown = [one for layout in snapshot.layouts for one in layout.elements if one.state != "hidden"]
    names = {f".{name}" for classes in {one.classes for one in shown} for name in classes.split()}
    return {one.mark for one in shown if one.mark} | set(
        map(mark_of, names | {f"#{one.id}" for one in shown if one.id})
    )


def marks_changed_by(change: Change, text: str) -> set[int]:
    """`text` is the file's. The pages were last seen before the change, so what it removed counts."""
    removed, added = sides_of(change)
    if kind_of(change.path) == "style":
        lines = text.split("\n")
        names = [name for line in change.lines for name in selectors_at(lines, line)]
        names += [name for line in removed if "{" in line for name in selectors_at([line], 1)]
        return set(map(mark_of, names))
    if suffix_of(change.path) in SCRIPTS | COMPONENTS:  # its function may run, though what it renders is shut
        return {mark_of(f".{word}") for word in _quoted_words(removed) - _quoted_words(added)}
    if not (is_a_translation(change.path) or suffix_of(change.path) in TEMPLATES):
        return set()
    texts = ["".join(groups).strip() for line in removed for groups in _TEXT.findall(line)]
    classes = [f".{name}" for line in removed for found in _CLASSES.findall(line) for name in found.split()]
    return set(map(mark_of, filter(None, [*texts, *classes])))


def _quoted_words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for _, text in re.findall(r"""(["'`])(.+?)\1""", line) for word in text.split()}

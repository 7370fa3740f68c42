"""Conventions of naming: how words are joined, and how the subclasses of one class end."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from posixpath import dirname

from vagus.bus.topics.syntax import Name, Usage
from vagus.languages import Language
from vagus.plugins.code.pattern_learner.conventions import Convention, Place

_STYLES = {
    "snake_case": re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)+"),
    "camelCase": re.compile(r"[a-z][a-z0-9]*[A-Z][A-Za-z0-9]*"),
    "PascalCase": re.compile(r"[A-Z][A-Z0-9]*[a-z][A-Za-z0-9]*"),
    "kebab-case": re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)+"),
}
#: A number after an underscore, as in ``sha_256``, is there to be legible and joins no words.
_NUMBER = re.compile(r"_[0-9]+(?![a-z])")
_LAST_WORD = re.compile(r"[A-Z][a-z]+$")
_PLURALS = {"function": "functions", "class": "types", "variable": "variables", "file": "files"}

#: A name's style or last word, its file, and the name.
_Named = tuple[str, str, Name]


def naming_conventions(files: Mapping[str, Usage], families: Mapping[str, Language]) -> Iterator[Convention]:
    classes = {name.name for usage in files.values() for name in usage.names if name.kind == "class"}
    styled: dict[tuple[str, str], list[_Named]] = defaultdict(list)
    subclasses: dict[tuple[str, str], list[_Named]] = defaultdict(list)
    for path, usage in files.items():
        for name in (Name("file", path.rpartition("/")[2].partition(".")[0], 1), *usage.names):
            if style := _style(name, families[usage.family]):
                styled[usage.family, name.kind].append((style, path, name))
            if name.kind == "class" and name.parent_class and (word := _LAST_WORD.search(name.name)):
                subclasses[usage.family, name.parent_class].append((word[0], path, name))

    for (family, kind), named in styled.items():
        usual = Counter(style for style, _, _ in named).most_common(1)[0][0]
        if kind == "file":
            named = _without_folders_of_their_own(named, usual)
        yield Convention(
            name=f"{family} {kind} names: {usual}",
            type="naming",
            description=f"{families[family].title or family.capitalize()} {_PLURALS[kind]} are named in {usual}",
            kept=tuple(Place(path, name.line) for style, path, name in named if style == usual),
            broken=tuple(
                Place(path, name.line, f"{name.name} is in {style}")
                for style, path, name in named
                # A method of a library's subclass may be one that the library calls by that name.
                if style != usual and (kind != "function" or not name.parent_class or name.parent_class in classes)
            ),
        )
    for (family, parent), named in subclasses.items():
        usual = Counter(word for word, _, _ in named).most_common(1)[0][0]
        yield Convention(
            name=f"{family} subclasses of {parent}: *{usual}",
            type="naming",
            description=f"Subclasses of {parent} have names that end in {usual}",
            kept=tuple(Place(path, name.line) for word, path, name in named if word == usual),
            broken=tuple(
                Place(path, name.line, f"{name.name} does not end in {usual}")
                for _, path, name in named
                if usual not in name.name
            ),
        )


def _without_folders_of_their_own(files: list[_Named], usual: str) -> list[_Named]:
    """Leave out files that agree with most of their folder, though not with the project."""
    counts = Counter((dirname(path), style) for style, path, _ in files)
    return [
        (style, path, name)
        for style, path, name in files
        if style == usual or counts[dirname(path), style] <= max(1, counts[dirname(path), usual])
    ]


def _style(name: Name, language: Language) -> str | None:
    """None for a name that shows no preference: one word, a constant, or one whose capital has a meaning."""
    text = name.name.strip("_$#")
    if name.kind != "class" and text.islower() and "_" not in text and "-" not in text:
        return None
    if "_" in text:
        text = _NUMBER.sub("", text)
    if language.capital_means == "exported" and name.kind != "file":
        text = text[:1].lower() + text[1:] if not text.isupper() else ""
    style = next((style for style, shape in _STYLES.items() if shape.fullmatch(text)), None)
    if style == "PascalCase" and name.kind != "class":
        # Components, constructors, aliases of types, and files named for those.
        return style if name.kind == "function" and language.capital_means != "component" else None
    return style

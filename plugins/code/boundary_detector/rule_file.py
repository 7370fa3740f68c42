"""config/boundaries.yaml, in both of its layouts: a list of ``rules``, and ``boundaries`` with globs by type."""

import difflib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vagus import Refused
from vagus.bus.topics.code import BoundaryType
from vagus.bus.topics.sentences import Wording, say, words_of_error
from vagus.plugins.code.boundary_detector.globs import Glob
from vagus.plugins.code.boundary_detector.verdicts import Verdict
from vagus.plugins.code.shared.yaml_files import plain_keys, read_yaml

RULE_FILE = "config/boundaries.yaml"

_TYPES: dict[str, BoundaryType] = {
    "user": "user",
    "library": "library",
    "vendor": "library",
    "generated": "generated",
    "config": "config",
}
_SECTIONS = ("overrides", "rules", "boundaries")
#: For a rule that gives no confidence of its own.
_OVERRIDE_CONFIDENCE = 1.0
_RULE_CONFIDENCE = 0.95


class Rule(NamedTuple):
    glob: Glob
    verdict: Verdict


def load_rules(root: Path, chosen: str | None = None) -> list[Rule]:
    """The project's rules, or those of a ``chosen`` file, in the order in which they apply. Raises `Refused`."""
    if chosen is None:
        return list(_rules(read_yaml(root, RULE_FILE), RULE_FILE))
    if not os.path.isfile(root / chosen):
        raise Refused(f"There is no rule file {chosen}.")
    file = Path(os.path.realpath(root / chosen))
    return list(_rules(read_yaml(file.parent, file.name), file.name))


def _rules(document: dict[str, Any], source: str) -> Iterator[Rule]:
    for key in document:
        if key not in _SECTIONS and (meant := difflib.get_close_matches(key, _SECTIONS, 1, 0.75)):
            raise Refused(
                say("boundaries.section", "{0} has a section `{1}`. Did you mean `{2}`?", source, key, meant[0])
            )
        if key in _TYPES:
            raise Refused(say("boundaries.indent", "{0}: `{1}` belongs under `boundaries:`, indented.", source, key))
    for section in _SECTIONS:
        confidence = _OVERRIDE_CONFIDENCE if section == "overrides" else _RULE_CONFIDENCE
        for number, entry in enumerate(_entries(document.get(section), f"{source}: `{section}`"), 1):
            place = say("boundaries.entry", "{0}, entry {1} of `{2}`", source, number, section)
            yield _rule(entry, place, confidence, f"Listed in {source}")


def _entries(section: object, place: str) -> Iterator[object]:
    """A section's entries as ``{pattern, type}``, whether it lists them so or gives the globs by type."""
    if isinstance(section, list):
        yield from section
    elif isinstance(section, dict) and "pattern" in plain_keys(section):
        yield section
    elif isinstance(section, dict):
        for kind, globs in section.items():
            for glob in globs if isinstance(globs, list) else [] if globs is None else [globs]:
                yield {"type": kind} | (glob if isinstance(glob, dict) else {"pattern": glob})
    elif section is not None:
        raise Refused(
            say(
                "boundaries.no_list",
                "{0} must be a list of entries with `pattern` and `type`, or list globs by type.",
                place,
            )
        )


def _rule(entry: object, place: Wording, usual_confidence: float, usual_reason: str) -> Rule:
    fields = plain_keys(entry) if isinstance(entry, dict) else {}
    pattern = fields.get("pattern", fields.get("path"))
    if not isinstance(pattern, str | int) or not (pattern := str(pattern).strip()):
        raise Refused(say("boundaries.no_pattern", '{0} needs a pattern, such as: pattern: "vendor/**"', place))
    if pattern.startswith("!"):
        raise Refused(
            say(
                "boundaries.negated",
                "{0}: patterns cannot be negated. List {1} under `overrides` with its own type.",
                place,
                pattern[1:],
            )
        )
    kind = _TYPES.get(_scalar(fields.get("type")).lower())
    if kind is None:
        raise Refused(
            say("boundaries.no_type", "{0} ({1}) needs a type: user, library, generated or config.", place, pattern)
        )
    try:
        glob = Glob(pattern.replace("\\", "/"))
    except ValueError as problem:
        raise Refused(say("boundaries.unusable", "{0} cannot be used: {1}.", place, words_of_error(problem))) from None
    given = fields.get("confidence")
    confidence = usual_confidence if given is None else _confidence(_scalar(given), place)
    return Rule(glob, Verdict(kind, confidence, pattern, _scalar(fields.get("reason")) or usual_reason))


def _confidence(text: str, place: Wording) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1.0
    if not 0 <= value <= 1:
        raise Refused(
            say("boundaries.confidence", "{0} has the confidence `{1}`. Give a number from 0 to 1.", place, text)
        )
    return value


def _scalar(value: object) -> str:
    """Never the text of a list: YAML aliases can make a small file's lists enormous."""
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()

"""The small YAML files with which a project tunes code intelligence."""

import functools
import os
from pathlib import Path
from typing import Any

from vagus import Refused
from vagus.bus.topics.sentences import as_sentences, say
from vagus.plugins.toolkit.source.files import decode_source, read_bytes

#: A hundred times a long rule file. Parsing YAML in Python takes about a second for this much.
MAX_YAML_BYTES = 256 * 1024


def read_yaml(root: Path, name: str) -> dict[str, Any]:
    """The mapping in a project's YAML file as it is now; empty if there is none. Do not change it: it is shared.

    Keys are in lower case, with ``_`` for ``-``. A file that cannot be understood raises `Refused`.
    """
    file = root / name
    if not os.path.exists(file) and os.path.exists(file.with_suffix(".yml")):
        file = file.with_suffix(".yml")
    data = read_bytes(file, MAX_YAML_BYTES + 1)
    if data is None:
        return {}
    if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(root)):
        raise Refused(say("yaml.outside", "{0} leads outside the project, so it is not read.", name))
    if len(data) > MAX_YAML_BYTES:
        raise Refused(say("yaml.too_large", "{0} is larger than {1} KiB.", name, MAX_YAML_BYTES // 1024))
    return _parse(data, name)


def plain_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    """The same mapping, whichever way its keys were typed."""
    return {str(key).strip().lower().replace("-", "_"): value for key, value in mapping.items()}


@functools.lru_cache(maxsize=16)
def _parse(data: bytes, name: str) -> dict[str, Any]:
    import yaml

    text = decode_source(data)
    if text is None:
        raise Refused(say("yaml.not_text", "{0} is not a text file.", name))
    try:
        # YAML forbids tabs and does not see a no-break space as a space, but people type and paste both.
        document = yaml.safe_load(text.replace("\t", "  ").replace("\u00a0", " "))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = say("yaml.line", "{0}, line {1}", name, mark.line + 1) if mark else name
        problem = say("yaml.invalid_at", "{0} is not valid YAML: {1}.", place, str(error.problem))
        hint = say("yaml.quote", "Put quotes around a pattern that starts with *.") if "alias" in str(error) else ""
        raise Refused(as_sentences([problem, hint])) from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise Refused(say("yaml.invalid", "{0} is not valid YAML: {1}", name, str(error))) from None
    if document is not None and not isinstance(document, dict):
        raise Refused(say("yaml.no_mapping", "{0} must hold `key: value` lines.", name))
    return plain_keys(document or {})

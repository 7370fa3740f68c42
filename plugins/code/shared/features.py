"""The seven switches under ``features:`` in .devbooks/config.yaml. The file is read at each use: no restart."""

import logging
import typing
from pathlib import Path
from typing import Literal

from vagus import Refused
from vagus.bus.topics.sentences import Sentence, say
from vagus.plugins.code.shared.yaml_files import plain_keys, read_yaml

Feature = Literal[
    "enhanced_hotspot",
    "intent_analysis",
    "subgraph_retrieval",
    "boundary_detection",
    "pattern_learning",
    "data_flow_tracing",
    "incremental_indexing",
]
FEATURES: tuple[Feature, ...] = typing.get_args(Feature)
SWITCH_FILE = ".devbooks/config.yaml"
#: The ``error`` of a reply whose feature is off. Its ``message`` is `disabled_message`.
FEATURE_DISABLED = "Feature disabled"

_OTHER_SPELLING = {
    "enhanced_hotspot": "hotspot_analyzer",
    "boundary_detection": "boundary_detector",
    "pattern_learning": "pattern_learner",
}
_OFF = ("false", "no", "off", "0", "disabled")

log = logging.getLogger(__name__)


def is_enabled(root: Path, feature: Feature) -> bool:
    """Whether a feature is on, as it is unless the file says otherwise. One small read: fine on the event loop."""
    try:
        switches = read_yaml(root, SWITCH_FILE).get("features")
    except Refused as problem:
        log.warning("%s Every feature stays on.", problem)
        return True
    if not isinstance(switches, dict):
        return True
    switches = plain_keys(switches)
    value = switches.get(feature, switches.get(_OTHER_SPELLING.get(feature, feature)))
    if isinstance(value, dict):
        value = plain_keys(value).get("enabled")
    return not (isinstance(value, int | str) and str(value).strip().lower() in _OFF)


def disabled_message(feature: Feature) -> Sentence:
    """What to tell someone who asked for a feature that is off."""
    return say(
        "code.feature_off",
        "features.{0} is switched off in {1}. Set it to true, or remove the line, to use it.",
        feature,
        SWITCH_FILE,
    )

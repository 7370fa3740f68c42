"""config/hotspot-weights.yaml: the two exponents of the score."""

import difflib
from pathlib import Path

from vagus import Refused, Value
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.code.shared.yaml_files import plain_keys, read_yaml

WEIGHTS_FILE = "config/hotspot-weights.yaml"
#: Beyond this one factor decides alone, and scores overflow.
LARGEST_EXPONENT = 10


class Weights(Value):
    frequency: float = 1.0
    complexity: float = 1.0

    def score(self, frequency: int, complexity: int) -> int | float:
        value = round(float(frequency**self.frequency * complexity**self.complexity), 2)
        return int(value) if value.is_integer() and value < 2**53 else value


def read_weights(root: Path) -> tuple[Weights, list[Wording]]:
    """The project's exponents, and a warning for each key that is not one. A bad value raises `Refused`."""
    document = read_yaml(root, WEIGHTS_FILE)
    if isinstance(nested := document.get("weights"), dict):
        document = plain_keys(nested)
    exponents = {}
    warnings: list[Wording] = []
    for key, value in document.items():
        if key in Weights.__struct_fields__:
            exponents[key] = 1.0 if value is None else _exponent(key, value)
        elif key not in ("schema_version", "version"):
            meant = difflib.get_close_matches(key, Weights.__struct_fields__, 1)
            keys = say("weights.keys", "The keys are `frequency` and `complexity`.")
            advice = say("settings.meant", "Did you mean {0}?", f"`{meant[0]}`") if meant else keys
            warnings.append(say("weights.unknown", "`{0}` in {1} has no effect. {2}", key, WEIGHTS_FILE, advice))
    return Weights(**exponents), warnings


def _exponent(key: str, value: object) -> float:
    try:
        number = float(str(value).replace(",", ".")) if isinstance(value, int | float | str) else -1.0
    except ValueError:
        number = -1.0
    if not 0 <= number <= LARGEST_EXPONENT:
        raise Refused(
            say("weights.range", "`{0}` in {1} must be a number from 0 to {2}.", key, WEIGHTS_FILE, LARGEST_EXPONENT)
        )
    return number

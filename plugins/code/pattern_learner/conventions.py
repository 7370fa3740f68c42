"""What is learned from many files."""

from typing import Literal

from vagus import Value


class Place(Value):
    """Where a convention is kept or broken. For a break, ``fault`` says how."""

    path: str
    line: int
    fault: str = ""


class Convention(Value):
    """A rule that most places keep. ``name`` identifies it from one run to the next."""

    name: str
    type: Literal["naming", "pairing", "result"]
    description: str
    kept: tuple[Place, ...]
    broken: tuple[Place, ...]

    @property
    def confidence(self) -> float:
        return len(self.kept) / (len(self.kept) + len(self.broken))

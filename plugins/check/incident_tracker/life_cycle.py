"""An incident's life, as a table."""

from typing import Literal

from vagus.bus.topics.incidents import Status

#: seen: it happened on the newest code. edited: its file changed. passed: what set it off now runs without it.
#: restored, relapsed: its dismissal was undone while it is still there; the second is for one that had been fixed.
Step = Literal["seen", "edited", "passed", "dismissed", "restored", "relapsed"]

#: A step that a status does not list changes nothing.
NEXT: dict[Status, dict[Step, Status]] = {
    "open": {"edited": "edited", "passed": "fixed", "dismissed": "dismissed"},
    "edited": {"seen": "open", "passed": "fixed", "dismissed": "dismissed"},
    "fixed": {"seen": "regressed", "dismissed": "dismissed"},
    "regressed": {"edited": "edited", "passed": "fixed", "dismissed": "dismissed"},
    "dismissed": {"restored": "open", "relapsed": "regressed"},
}

#: The statuses of a problem that may still be there, the most urgent first.
ACTIVE: tuple[Status, ...] = ("regressed", "open", "edited")

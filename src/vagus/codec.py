"""JSON. `decode` validates, and raises `Refused` with the path of what is wrong; `loads` takes any shape."""

from vagus.bus.codec import (
    as_envelope,
    build,
    decode,
    dumps,
    encode,
    encode_event,
    find_type,
    loads,
    open_envelope,
    well_formed,
)
from vagus.bus.messages import answer_type

__all__ = [
    "answer_type",
    "as_envelope",
    "build",
    "decode",
    "dumps",
    "encode",
    "encode_event",
    "find_type",
    "loads",
    "open_envelope",
    "well_formed",
]

"""Messages and values as JSON. Decoding validates, and raises `Refused` with the path of what is wrong."""

from vagus.bus.codec import as_envelope, build, decode, encode, encode_event, find_type, open_envelope

__all__ = ["as_envelope", "build", "decode", "encode", "encode_event", "find_type", "open_envelope"]

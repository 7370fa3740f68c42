"""Text from outside: reading it, masking its secrets, and showing it to a person or an agent."""

from vagus.bus.masking import mask_secrets, mask_secrets_in
from vagus.bus.words import counted, cut, harmless, harmless_json, plain, quoted
from vagus.kernel.loading.toml_files import parse_toml
from vagus.kernel.storage.encodings import decode_text, encoding_of

__all__ = [
    "counted",
    "cut",
    "decode_text",
    "encoding_of",
    "harmless",
    "harmless_json",
    "mask_secrets",
    "mask_secrets_in",
    "parse_toml",
    "plain",
    "quoted",
]

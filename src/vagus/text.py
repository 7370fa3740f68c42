"""Text from outside: reading it, masking its secrets, and showing it to a person or an agent."""

from vagus.bus.masking import mask_secrets, mask_secrets_in
from vagus.bus.words import counted, cut, harmless, plain, quoted
from vagus.kernel.storage.files import decode_text

__all__ = ["counted", "cut", "decode_text", "harmless", "mask_secrets", "mask_secrets_in", "plain", "quoted"]

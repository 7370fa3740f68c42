"""What a plugin needs to add a programming language. See docs/languages.md."""

from vagus.kernel.loading.language import Language

__all__ = ["Language"]

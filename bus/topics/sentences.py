"""What vagus says to a person, as a code and its values, so that a reader can word it in another language."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from vagus.bus.messages import Value


class Sentence(Value, omit_defaults=True):
    """A sentence, or a part of one. A struct lists those that its texts are made from in its field ``coded``."""

    #: Such as ``check.no_browser``. ``list``, ``clauses`` and ``sentences`` only join their values.
    code: str
    #: The whole of it, in English.
    text: str
    #: The parts that vary. A string is a name or a quotation, and stays as it is in any language.
    values: "tuple[str | Sentence, ...]" = ()

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)


#: A plugin that has no code for its words gives a string. `str` gives the English of either.
Wording = str | Sentence


def say(code: str, english: str, *values: Wording | int) -> Sentence:
    """``english`` has ``{0}``, ``{1}`` and so on for the values. The dashboard's Chinese has the same, by ``code``."""
    kept = tuple(value if isinstance(value, Sentence) else str(value) for value in values)
    return Sentence(code, english.format(*kept), kept)


def as_list(items: Iterable[Wording]) -> Sentence:
    return _joined("list", ", ", items)


def as_clauses(clauses: Iterable[Wording]) -> Sentence:
    return _joined("clauses", "; ", clauses)


def as_sentences(sentences: Iterable[Wording]) -> Sentence:
    return _joined("sentences", " ", sentences)


def _joined(code: str, separator: str, parts: Iterable[Wording]) -> Sentence:
    kept = tuple(filter(None, parts))
    return Sentence(code, separator.join(map(str, kept)), kept)


def edited(words: Wording, edit: Callable[[str], str]) -> Wording:
    """With an edit such as masking applied to its text and its values. No value keeps what the text has lost."""
    text = edit(str(words))
    if isinstance(words, str):
        return text
    if text == words.text:
        return words
    values = tuple(edited(value, edit) for value in words.values)
    return Sentence(words.code, text, values) if all(str(value) in text for value in values) else text


def words_of_error(error: BaseException) -> Wording:
    return next(iter(coded(*error.args)), str(error))


def coded(*words: object) -> tuple[Sentence, ...]:
    """For a struct's field ``coded``: those that have a code, each once."""
    return tuple(dict.fromkeys(one for one in words if isinstance(one, Sentence) and one))


def with_its_code(text: str, sentences: Iterable[Sentence]) -> Wording:
    """The reverse of `coded`, for one of a struct's texts."""
    return next((one for one in sentences if one.text == text), text)


def without_codes(answer: Any) -> Any:
    """Decoded JSON, for a reader of the English alone."""
    if isinstance(answer, dict):
        return {key: without_codes(value) for key, value in answer.items() if not _is_coded(key, value)}
    return [without_codes(item) for item in answer] if isinstance(answer, list | tuple) else answer


def json_without_codes(answer: bytes) -> bytes:
    """`without_codes` for JSON text. What a command prints is read by other tools, which know only the English."""
    return msgspec.json.encode(without_codes(msgspec.json.decode(answer))) if b'"coded"' in answer else answer


def _is_coded(key: str, value: object) -> bool:
    if key != "coded" or not isinstance(value, list | tuple):
        return False
    return all(isinstance(one, dict) and "code" in one for one in value)

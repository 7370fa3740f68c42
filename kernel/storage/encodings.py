"""Reading text as people save it."""

#: Without a list, the library misreads short Chinese texts.
_CANDIDATES = ["utf_16", "utf_32", "cp1252", "cp932", "gb18030"]


def encoding_of(raw: bytes) -> str:
    """The name of the codec that reads these bytes. Valid UTF-8 is never guessed at: a guess reads ``• a`` as cp932."""
    try:
        raw.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        if best := from_bytes(raw, cp_isolation=_CANDIDATES, threshold=1.0).best():
            return best.encoding
    return "utf_8"


def decode_text(raw: bytes) -> str:
    """The text, without a byte order mark, and with ``\\n`` for any line end."""
    text = raw.decode(encoding_of(raw), "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")

"""Reading a project's files, apart from those that hold credentials. Every call blocks, so make it in a thread."""

import codecs
import os
import re
import stat
from pathlib import Path

from vagus.text import decode_text, mask_secrets

#: A larger file is data or a bundle, not something that a person maintains.
MAX_SOURCE_BYTES = 4 * 1024 * 1024
#: How far git itself looks for a NUL before it calls a file text.
BINARY_PROBE_BYTES = 8000
#: Text in these encodings is full of NULs.
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

_CREDENTIALS = re.compile(
    r"""
    /\.(?:ssh|aws|gnupg|kube|azure|gcloud|password-store|secrets|config/(?:gcloud|gh|rclone))/
    | /(?: \.(?:git/config|docker/config\.json|codex/auth\.json|m2/settings\.xml)
         | \.(?:flask)?env(?:rc)?(?:[._-][^/]*)? | [^/]*\.env | \.dev\.vars(?:\.[^/]*)?
         | \.(?:npmrc|yarnrc\.yml|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|s3cfg|boto|dockercfg|vault-token)
         | [._]netrc | kubeconfig | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^/.]*)?
         | (?:[^/]*[._-])?(?:credentials?|secrets?)(?:[._-][^/]*)?\.(?:json|ya?ml|toml|ini|cfg|conf|csv|txt|properties)
         | \.?(?:credentials|secrets) | [^/]*(?:service[_-]?account|adminsdk)[^/]*\.json
         | [^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfvars(?:\.json)?|tfstate)
    )(?:\.(?:bak|backup|old|orig)|~)?$
    """,
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----")
_ENCODED = re.compile(r"[A-Za-z0-9+/=]{16,}")
_TEMPLATE = re.compile(r"[._-](?:example|sample|template|dist)(?:\.\w+)?$")


def is_credentials_file(path: Path | str) -> bool:
    """Whether the path is that of a file made to hold secrets, such as `.env`. It is never indexed or quoted."""
    name = "/" + os.fspath(path).replace("\\", "/").lower()
    return bool(_CREDENTIALS.search(name)) and not _TEMPLATE.search(name)


def read_bytes(file: Path | str, limit: int = MAX_SOURCE_BYTES) -> bytes | None:
    """Up to ``limit`` bytes of a regular file. None for anything else, such as a pipe that would block forever."""
    try:
        descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    except (OSError, ValueError):
        return None
    try:
        status = os.fstat(descriptor)
        return os.read(descriptor, min(limit, status.st_size)) if stat.S_ISREG(status.st_mode) else None
    except OSError:
        return None
    finally:
        os.close(descriptor)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:BINARY_PROBE_BYTES] and not data.startswith(_WIDE_MARKS)


def decode_source(data: bytes) -> str | None:
    """The text of a file, with ``\\n`` line ends and no byte order mark. None if it is binary."""
    return None if is_binary(data) else decode_text(data)


def read_source(file: Path | str) -> str | None:
    """A file's text. None if it is missing, unreadable, binary or too large, or is or links to a credentials file."""
    if is_credentials_file(file) or (os.path.islink(file) and is_credentials_file(os.path.realpath(file))):
        return None
    data = read_bytes(file, MAX_SOURCE_BYTES + 1)
    return None if data is None or len(data) > MAX_SOURCE_BYTES else decode_source(data)


def mask_source(text: str) -> str:
    """A file's text without its secrets, and with every line still at its number."""
    if "PRIVATE KEY" not in text:
        return mask_secrets(text)
    # A key's lines may each be a string of their own, which `mask_secrets` would not take for one block.
    lines, in_key = text.split("\n"), False
    for number, line in enumerate(lines):
        if in_key or _PRIVATE_KEY.search(line):
            in_key = "-----END" not in line and (not in_key or bool(_ENCODED.search(line)) or not line.strip())
            lines[number] = _ENCODED.sub("[redacted]", line)
    return "\n".join(map(mask_secrets, lines))


def masked_lines(text: str, first: int, last: int) -> list[str]:
    """Lines of a file, counted from 1, that are safe to quote."""
    start = 0 if "PRIVATE KEY" in text else max(first - 2, 0)  # the line above may name the secret
    return mask_source("\n".join(text.split("\n", last)[start:last])).split("\n")[first - 1 - start :]

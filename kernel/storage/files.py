"""Reading files as people save them, and writing files that nobody sees half done."""

import codecs
import contextlib
import os
import stat
from pathlib import Path

from vagus.bus.errors import Refused

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(raw: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark, or a legacy encoding; any line ends become ``\\n``."""
    marked = [encoding for mark, encoding in _MARKS if raw.startswith(mark)]
    for encoding in (*marked, "utf-8-sig", "gb18030", "cp1252"):
        try:
            text = raw.decode(encoding)
            break
        except UnicodeDecodeError:
            continue
    else:
        text = raw.decode("utf-8", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_file(root: Path, relative: str | Path, data: bytes | str) -> Path:
    """Replace a file under `root` in one step, making its folders. It blocks, so call it in a thread.

    Raises `Refused` if a symlink or ``..`` would lead out of the root, and OSError if the disk refuses.
    """
    target = Path(os.path.realpath(root / relative))
    if not target.is_relative_to(os.path.realpath(root)):
        raise Refused(f"{Path(relative).as_posix()} leads out of the project, to {target}, so it was not written.")
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, data.encode() if isinstance(data, str) else data)
    return target


def replace_file(target: Path, data: bytes, mode: int = 0o666) -> None:
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(data)
        with contextlib.suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise

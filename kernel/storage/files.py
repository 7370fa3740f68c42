"""vagus's own files in a project. A repository may hold a link at any of their paths, so none is followed.

Everything here blocks, so call it in a thread.
"""

import contextlib
import os
import stat
from pathlib import Path

from vagus.bus.errors import Refused
from vagus.bus.topics.sentences import say


def own_path(root: Path, relative: str | Path) -> Path:
    """`root / relative`. Raises `Refused` if that leads out of the root, or if any step of it is a link."""
    top = Path(os.path.realpath(root))
    name = Path(relative).as_posix()
    path = Path(os.path.normpath(top / relative))
    if Path(relative).is_relative_to(root):
        path = Path(os.path.normpath(top / Path(relative).relative_to(root)))
    if not path.is_relative_to(top):
        raise Refused(
            say("files.leads_out", "{0} leads out of the project, to {1}, so it is not used.", str(name), str(path))
        )
    step = top
    for part in path.relative_to(top).parts:
        step /= part
        target = Path(os.path.realpath(step))  # this also sees a junction on Windows
        if target != step or step.is_symlink():
            link = step.relative_to(top).as_posix()
            inside = say("files.link", "{0} is a link to {1}", link, str(target))
            outside = say("files.link_out", "{0} is a link that leads out of the project, to {1}", link, str(target))
            found = inside if target.is_relative_to(top) else outside
            raise Refused(
                say("files.linked", "{0}, so {1} is not used. Remove the link, and try again.", found, str(name))
            )
    return path


def read_file(root: Path, relative: str | Path, limit: int) -> bytes | None:
    """The bytes of a file at an `own_path`, or None if there is none. One over `limit` bytes is refused."""
    path = own_path(root, relative)
    if not path.exists():
        return None
    if not path.is_file():
        raise Refused(
            say("files.irregular", "{0} is not a regular file. Move it away, and try again.", Path(relative).as_posix())
        )
    if path.stat().st_size > limit:
        raise Refused(
            say("files.too_large", "{0} is over the limit of {1} bytes.", Path(relative).as_posix(), f"{limit:,}")
        )
    return path.read_bytes()


def write_file(root: Path, relative: str | Path, data: bytes | str) -> Path:
    """Replace the file at an `own_path` in one step, making its folders. Raises OSError if the disk refuses."""
    target = own_path(root, relative)
    _make_folders(root, target)
    replace_file(target, data.encode() if isinstance(data, str) else data)
    return target


def move_file(root: Path, source: str | Path, destination: str | Path) -> Path:
    """Move a file from one `own_path` to another, making its folders and replacing what is there."""
    origin, target = own_path(root, source), own_path(root, destination)
    _make_folders(root, target)
    return origin.replace(target)


def _make_folders(root: Path, target: Path) -> None:
    """Never the root itself: a project that was renamed or deleted must not come back."""
    top = Path(os.path.realpath(root))
    for folder in reversed(target.relative_to(top).parents[:-1]):
        (top / folder).mkdir(exist_ok=True)


def replace_file(target: Path, data: bytes, mode: int = 0o666) -> None:
    """Write so that nobody sees the file half done. It checks no link: use it outside the project."""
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

"""Where the project's root is, and where its state lives.

The hook program imports this on every tool call, so it uses plain strings: pathlib, platformdirs and hashlib
would each cost more than the rest of that program.
"""

import os
import sys

SETTINGS_FILE = "vagus.toml"


def find_root(explicit: str | None = None, start: str | None = None) -> tuple[str, bool]:
    """The root's real path, and whether anything marked it as the root."""
    named = explicit or os.environ.get("USER_PROJECT_ROOT")
    if named:
        return os.path.realpath(os.path.expanduser(named)), True
    first = folder = os.path.realpath(start or os.getcwd())
    while not os.path.isfile(os.path.join(folder, SETTINGS_FILE)):
        # vagus.toml may not be committed, and then a linked work tree has none of its own.
        if main := main_work_tree(folder):
            below = os.path.relpath(first, folder).split(os.sep)
            for depth in range(len(below), -1, -1):
                if os.path.isfile(os.path.join(main, *below[:depth], SETTINGS_FILE)):
                    return os.path.realpath(os.path.join(main, *below[:depth])), True
        parent = os.path.dirname(folder)
        if parent == folder:
            return first, False
        folder = parent
    return folder, True


def main_work_tree(folder: str) -> str | None:
    """If `folder` is the top of a linked git work tree, the real path of the main one."""
    if not os.path.isfile(link := os.path.join(folder, ".git")):
        return None
    try:
        with open(link, "rb") as file:
            target = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip().replace("\\", "/")
    except OSError:
        return None
    main, found, _ = target.rpartition("/.git/worktrees/")
    return os.path.realpath(os.path.join(folder, main)) if found and "\0" not in main else None


def in_main_work_tree(root: str) -> str:
    """The folder of the main work tree that corresponds to `root`. Outside a linked tree, that is `root` itself."""
    top = root
    while not os.path.exists(os.path.join(top, ".git")) and top != os.path.dirname(top):
        top = os.path.dirname(top)
    main = main_work_tree(top)
    return os.path.normpath(os.path.join(main, os.path.relpath(root, top))) if main else root


def is_home_folder(root: "str | os.PathLike[str]") -> bool:
    """Whether this is the user's home or a folder above it. A daemon there must not read all that the user has."""
    home = os.path.realpath(os.path.expanduser("~"))
    return os.path.join(home, "").startswith(os.path.join(root, ""))


def data_home() -> str:
    """`VAGUS_HOME`, or the folder that platformdirs names for the user's data."""
    if home := os.environ.get("VAGUS_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    if sys.platform == "win32":
        parent = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    else:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        parent = os.environ.get("XDG_DATA_HOME", "").strip() or os.path.expanduser(usual)
    return os.path.join(parent, "vagus")


def state_folder(root: str) -> str:
    """The folder for one project's lock, address, token, log and databases. `root` is a real path."""
    try:
        from _blake2 import blake2b
    except ImportError:
        from hashlib import blake2b
    key = blake2b(os.fsencode(os.path.normcase(root)), digest_size=8).hexdigest()
    label = "".join(c for c in os.path.basename(root) if c.isascii() and (c.isalnum() or c in "-_"))[:30]
    return os.path.join(data_home(), "projects", f"{label.lower() or 'project'}-{key}")


def make_private_folder(path: str) -> None:
    """Like `os.makedirs`, but every folder that it creates is the user's alone."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    if parent and parent != path:
        make_private_folder(parent)
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        if not os.path.isdir(path):
            raise

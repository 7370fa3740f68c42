"""Reads the sizes and times of files. It also runs as a program, so it imports only what is built into Python."""

import marshal
import os
import stat
import sys

#: A file's path, size and modification time in nanoseconds.
Stamp = tuple[str, int, int]


def read_stamps(root: str, paths: list[str]) -> list[Stamp]:
    real_folders = {"": True}

    def is_real(folder: str) -> bool:
        if folder not in real_folders:
            above, _, name = folder.rpartition("/")
            real_folders[folder] = name != ".." and is_real(above) and not os.path.islink(f"{root}/{folder}")
        return real_folders[folder]

    stamps = []
    for path in paths:
        try:
            path.encode()  # a name that is not Unicode fits in no JSON answer or database
            if not is_real(path.rpartition("/")[0]):
                continue
            status = os.lstat(f"{root}/{path}")
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            stamps.append((path, status.st_size, status.st_mtime_ns))
    return stamps


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(read_stamps(*marshal.loads(sys.stdin.buffer.read()))))

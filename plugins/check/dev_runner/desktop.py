"""Which processes can show a window. A server's workers cannot, and an editor or a browser can."""

import contextlib
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

import psutil

from vagus.plugins.toolkit.web.socket_table import unix_clients

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    def with_windows(processes: Collection[psutil.Process]) -> set[int]:
        """The ids of those that own a visible window."""
        user32, owners = ctypes.windll.user32, set()

        def note(window: int, _: int) -> bool:
            owner = wintypes.DWORD()
            if user32.IsWindowVisible(wintypes.HWND(window)):
                user32.GetWindowThreadProcessId(wintypes.HWND(window), ctypes.byref(owner))
                owners.add(owner.value)
            return True

        user32.EnumWindows(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(note), 0)
        return owners & {process.pid for process in processes}

elif sys.platform == "darwin":

    def with_windows(processes: Collection[psutil.Process]) -> set[int]:
        """The ids of those that are an application's program. Python's own bundle lies inside a framework."""
        found = set()
        for process in processes:
            with contextlib.suppress(psutil.Error):
                if ".app/Contents/MacOS/" in process.exe() and ".framework/" not in process.exe():
                    found.add(process.pid)
        return found

else:
    _DISPLAY_SOCKET = re.compile(r"/\.X11-unix/X\d+$|/wayland-\d+$")

    def with_windows(processes: Collection[psutil.Process]) -> set[int]:
        """The ids of those that are connected to an X or a Wayland server."""
        try:
            links = {f"socket:[{inode}]" for inode, path in unix_clients().items() if _DISPLAY_SOCKET.search(path)}
        except OSError:
            return set()
        return {process.pid for process in processes if links and links & _open_files(process.pid)}

    def _open_files(pid: int) -> set[str]:
        found = set()
        with contextlib.suppress(OSError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(OSError):  # it was closed meanwhile
                    found.add(os.readlink(link))
        return found

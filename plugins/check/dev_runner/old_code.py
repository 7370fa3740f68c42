"""Tells the exceptions of code that a reloader is about to replace.

Their line numbers do not fit the saved file, and the save may be their fix, so they show nothing of today's code.
"""

import os
import re

from vagus.bus.topics.servers import ServerFault
from vagus.plugins.toolkit.source.stacks import is_library_path, path_of_file_url

#: A server may run a file's old code for this long after a save, before it says that it reloads.
RELOAD_SECONDS = 3.0

#: A process reads these once. It reads a template again by itself.
_READ_ONCE = (".py", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
#: Where uvicorn, Flask and Django pass a request to the app.
_REQUEST_ENTRIES = ("run_asgi", "wsgi_app", "_get_response")
_DOES_NOT_LOAD = re.compile(r"(?:Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b|Error.{0,40}: Cannot find")


def does_not_load(fault: ServerFault) -> bool:
    return _DOES_NOT_LOAD.match(fault.message) is not None


def is_from_an_import(fault: ServerFault) -> bool:
    """Whether it was raised while a file was being read, which was therefore the saved one."""
    own_functions = [frame.function for frame in fault.frames if not is_library_path(frame.file)]
    return does_not_load(fault) or "<module>" in own_functions


def is_from_a_request(fault: ServerFault) -> bool:
    """Whether its stack shows that. The request's own log line may come later, or on another stream."""
    return any(frame.function in _REQUEST_ENTRIES for frame in fault.frames)


def files_read_once(fault: ServerFault) -> set[str]:
    """The project's files in its stack whose saves only a restart brings into the process."""
    if is_from_an_import(fault):
        return set()
    return {one.file for one in fault.frames if one.file.endswith(_READ_ONCE) and not is_library_path(one.file)}


def time_of_save(file: str) -> float:
    """0 for a file that is not there."""
    try:
        return os.path.getmtime(path_of_file_url(file))
    except (OSError, ValueError):
        return 0

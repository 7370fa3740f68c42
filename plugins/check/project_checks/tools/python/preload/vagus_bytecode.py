"""With PYTHONPYCACHEPREFIX, Python would compile every library anew. This lets it read the bytecode that they have."""

import os
import sys


def read_installed_bytecode() -> None:
    importer = sys.modules["_frozen_importlib_external"]
    under_the_prefix = importer.cache_from_source
    libraries = (os.path.dirname(os.__file__), os.path.join(sys.prefix, "lib"), os.path.join(sys.prefix, "Lib"))

    def cache_from_source(path: str, *arguments: object, **options: object) -> object:
        is_plain = not (arguments or options or sys.flags.optimize)
        if is_plain and isinstance(path, str) and path.startswith(libraries):
            folder, name = os.path.split(path)
            beside = os.path.join(folder, "__pycache__", f"{name[:-3]}.{sys.implementation.cache_tag}.pyc")
            if _is_current(beside, path, importer.MAGIC_NUMBER):
                return beside
        return under_the_prefix(path, *arguments, **options)

    vars(importer)["cache_from_source"] = cache_from_source


def _is_current(bytecode: str, source: str, magic: bytes) -> bool:
    """If it is not, Python would write it."""
    try:
        status = os.stat(source)
        with open(bytecode, "rb", buffering=0) as stream:
            header = stream.read(16)
    except OSError:
        return False
    numbers = (0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size & 0xFFFFFFFF)
    return header == magic + b"".join(number.to_bytes(4, "little") for number in numbers)

"""Tells a folder of build output from a folder of hand-written source that has the same name."""

import os
import re
from pathlib import Path

from vagus.plugins.code.boundary_detector.verdicts import Verdict
from vagus.plugins.toolkit.source.files import decode_source, read_bytes

#: Output unless there is evidence of a person's work.
USUALLY_OUTPUT = frozenset({"dist", "build"})
#: Ordinary words, so output only where git ignores them.
OUTPUT_IF_IGNORED = frozenset({"out", "target", "coverage", "cache", "generated", "_build", "_site", "htmlcov"})

_SOURCE_FOLDERS = frozenset(
    {"src", "source", "lib", "scripts", "tools", "internal", "pkg", "cmd", "commands", "test", "tests", "__tests__"}
)
_PACKAGE_FILES = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "build.gradle", "go.mod")
#: What builds read and seldom write.
_SOURCE_ONLY = re.compile(r"(?<!\.d)\.(?:[cm]?ts|tsx|jsx|vue|svelte|py|go|rs|java|kt|rb|sh|ps1|scss)\Z|/Dockerfile\Z")
#: Where setuptools and Gradle put copies of source, and source that they generate.
_COPIES = re.compile(r"(?:lib|bdist|temp|scripts-)(?:[.\d][^/]*)?/|(?:generated|tmp|classes|intermediates)[^/]*/")
_SCRIPTS = (".js", ".mjs", ".cjs")
_BUILD_TOOL = re.compile(r"""(?:require\(|from )["'](?:webpack|rollup|@rollup/|esbuild|vite["']|gulp|grunt)""")
_COMPILED = re.compile(r"sourceMappingURL=|__esModule|__webpack_require__|__toESM|__commonJS")
_SCRIPT_BYTES = 256 * 1024


def judge(root: Path, folder: str, path: str, *, ignored: bool) -> Verdict | None:
    """The verdict for ``path``, which lies in ``folder``. None where the folder's name means nothing."""
    name = folder.rpartition("/")[2]
    if ignored:
        return Verdict("generated", 0.99, f"**/{name}/**", "Build output, ignored by git")
    if name not in USUALLY_OUTPUT or _is_hand_written(root, folder, path):
        return None
    return Verdict("generated", 0.9, f"**/{name}/**", "Build output")


def _is_hand_written(root: Path, folder: str, path: str) -> bool:
    parent, _, name = folder.rpartition("/")
    is_package = any(os.path.exists(root / parent / file) for file in _PACKAGE_FILES)
    in_source = not is_package and not _SOURCE_FOLDERS.isdisjoint(parent.split("/"))
    is_source = bool(_SOURCE_ONLY.search(path))
    if name == "dist":
        return is_source and (in_source or os.path.exists(root / parent / "__init__.py"))
    if is_source and not in_source:
        return os.path.isdir(root / folder) and not _COPIES.match(path, len(folder) + 1)
    if not path.endswith(_SCRIPTS):
        return in_source
    text = decode_source(read_bytes(root / path, _SCRIPT_BYTES) or b"") or ""
    if _COMPILED.search(text) or os.path.exists(root / f"{path}.map"):
        return False
    return in_source or bool(_BUILD_TOOL.search(text)) or _holds_the_build_script(root / parent, name)


def _holds_the_build_script(package: Path, name: str) -> bool:
    """Whether package.json has a script such as ``"build": "node build/run.js"``."""
    manifest = (read_bytes(package / "package.json", _SCRIPT_BYTES) or b"").decode(errors="replace")
    runs = rf'"build[^"]{{0,40}}"\s*:\s*"[^"]{{0,200}}?(?:node|--config|-c)[ =](?:\./)?{name}/'
    return re.search(runs, manifest) is not None

"""Whether a name that a page misses is the project's own, or one that a blocked script would have brought."""

import re
from pathlib import Path

from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.toolkit.repository.git import NoRepository, run_git


def declares(root: Path, name: str) -> bool:
    """Whether the project's own code declares or imports a name, now or in its last commit. This blocks."""
    declared = (
        rf"(function|class|const|let|var|import|export)([^=(]*[^A-Za-z0-9_$=(])? *{re.escape(name)}([^A-Za-z0-9_$]|$)"
    )
    return _is_found(root, "--untracked", "-e", declared) or _is_found(root, "-e", declared, "HEAD")


def _is_found(root: Path, *search: str) -> bool:
    try:
        found = run_git(root, "grep", "-l", "-z", "-I", "-E", *search, ok=(0, 1))
    except NoRepository:
        return False
    return any(kind_of(path) == "code" for path in found.decode(errors="replace").split("\0"))

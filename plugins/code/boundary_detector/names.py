"""The default rules that go by a name alone."""

import re

from vagus.plugins.code.boundary_detector.verdicts import Verdict

_DEPENDENCIES = ("node_modules", "bower_components", "jspm_packages", ".yarn", ".pnpm-store", "site-packages")
_VENDORED = ("vendor", "_vendor", "vendored", "third_party", "third-party", "thirdparty")
_ENVIRONMENTS = (".venv", ".tox", ".nox")
_TOOL_OUTPUT = (
    *(".git", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".cache", ".parcel-cache", ".turbo"),
    *(".next", ".nuxt", ".output", ".svelte-kit", ".gradle", "__generated__", "__snapshots__"),
)

FOLDERS = {
    **{name: Verdict("library", 0.99, f"**/{name}/**", "Installed dependencies") for name in _DEPENDENCIES},
    **{name: Verdict("library", 0.95, f"**/{name}/**", "A copy of third-party code") for name in _VENDORED},
    **{name: Verdict("library", 0.99, f"**/{name}/**", "A virtual environment") for name in _ENVIRONMENTS},
    **{name: Verdict("generated", 0.95, f"**/{name}/**", "Written by a tool") for name in _TOOL_OUTPUT},
}

_LOCK_FILES = frozenset(
    {"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb", "packages.lock.json", "pylock.toml"}
    | {"go.sum", "go.work.sum", "gradle.lockfile", "package.resolved", ".terraform.lock.hcl"}
)
_GENERATED_ENDINGS = {
    ".lock": "A lock file",
    **dict.fromkeys((".min.js", ".min.mjs", ".min.cjs", ".min.css", "-min.js"), "A minified file"),
    **dict.fromkeys((".js.map", ".mjs.map", ".cjs.map", ".css.map", ".ts.map"), "A source map"),
    **dict.fromkeys(("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".pb.go"), "Compiled from Protocol Buffers"),
    **dict.fromkeys((".pyc", ".class", ".tsbuildinfo"), "A compiler's output"),
}
_ENDINGS = tuple(_GENERATED_ENDINGS)
_TOOL_CONFIG = re.compile(r"\.config\.[cm]?[jt]s\Z")


def generated_by_name(name: str) -> Verdict | None:
    """The verdict for a file whose name shows that a tool wrote it."""
    lower = name.lower()
    if lower in _LOCK_FILES:
        return Verdict("generated", 0.99, f"**/{name}", "A lock file")
    if ".generated." in lower:
        return Verdict("generated", 0.95, "**/*.generated.*", "Its name says that it is generated")
    if lower.endswith(_ENDINGS):
        ending = next(ending for ending in _ENDINGS if lower.endswith(ending))
        return Verdict("generated", 0.95, f"**/*{ending}", _GENERATED_ENDINGS[ending])
    return None


def config_by_name(path: str) -> Verdict | None:
    """The verdict for a configuration file."""
    if path.startswith("config/"):
        return Verdict("config", 0.9, "config/**", "The project's configuration folder")
    if found := _TOOL_CONFIG.search(path):
        return Verdict("config", 0.9, f"**/*{found[0]}", "A tool's configuration")
    return None

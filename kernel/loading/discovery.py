"""Finding plugins by their manifests, without importing any of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import vagus
from vagus.bus.errors import PluginError
from vagus.bus.topics.sentences import Sentence, Wording, say, words_of_error
from vagus.kernel.loading.manifest import Manifest, read_manifest

ENTRY_POINT_GROUP = "vagus"
#: A third party's manifest lies in the package that its entry point names.
MANIFEST_FILE = "vagus-plugin.toml"


@dataclass(frozen=True)
class Found:
    """A plugin with its manifest, or with the reason that it has none."""

    name: str
    manifest: Manifest | None = None
    problem: Wording | None = None
    built_in: bool = False


def from_manifest(path: Path, name: str | None = None, *, built_in: bool = False) -> Found:
    try:
        manifest = read_manifest(path)
    except PluginError as error:
        name = name or path.stem
        return Found(name, problem=not_loaded(name, error), built_in=built_in)
    return Found(manifest.name, manifest, built_in=built_in)


def not_loaded(plugin: str, error: Exception) -> Sentence:
    return say("plugin.not_loaded", "Plugin {0} was not loaded. {1}", plugin, words_of_error(error))


def find_built_in() -> Iterator[Found]:
    return map(_read_built_in, _built_in_manifests())


@cache  # each kernel asks several times, and they change only with the installation
def _read_built_in(path: Path) -> Found:
    return from_manifest(path, built_in=True)


def built_in_names() -> list[str]:
    return [path.stem for path in _built_in_manifests()]


def _built_in_manifests() -> list[Path]:
    return sorted(Path(vagus.__file__).with_name("manifests").glob("*.toml"))


def find_all() -> list[Found]:
    """The built-in plugins, then the installed ones. Of two that clash, the first stands."""
    return without_clashes([*find_built_in(), *_find_installed()])


def without_clashes(candidates: list[Found]) -> list[Found]:
    kept: dict[str, Found] = {}
    for found in candidates:
        if found.name in kept:
            entry = found.manifest.entry if found.manifest else found.name
            problem = say(
                "plugin.name_taken",
                "Plugin {0} was not loaded: another is already called {1}. Rename or uninstall one.",
                entry,
                found.name,
            )
            found = Found(f"{found.name} ({entry})", problem=problem)
        kept[found.name] = found
    return list(kept.values())


def _find_installed() -> Iterator[Found]:
    from importlib.metadata import entry_points

    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        path = _locate_manifest(point.value.partition(":")[0].strip())
        if path is None:
            problem = say(
                "plugin.no_manifest",
                "Plugin {0} was not loaded: there is no {1} in the package {2}. "
                "Put its manifest there, and install it again.",
                point.name,
                MANIFEST_FILE,
                point.value,
            )
            yield Found(point.name, problem=problem)
        else:
            yield from_manifest(path, point.name)


def _locate_manifest(module: str) -> Path | None:
    from importlib.util import find_spec

    top, *below = module.split(".")
    try:
        spec = find_spec(top)  # of a dotted name, this would import the parents
    except (ImportError, ValueError):
        return None
    for location in (spec.submodule_search_locations or ()) if spec else ():
        for depth in range(len(below), -1, -1):
            if (path := Path(location, *below[:depth], MANIFEST_FILE)).is_file():
                return path
    return None

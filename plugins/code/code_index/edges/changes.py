"""Which needs of other files (see `linker`) a change to one file touches."""

from fnmatch import fnmatchcase

from vagus.bus.topics.syntax import Interface
from vagus.plugins.code.code_index.edges.inheritance import extended_names
from vagus.plugins.code.shared.chains import short_name
from vagus.plugins.code.shared.languages import Languages

#: Stands among the changed names when any import may have been redirected.
EVERYTHING = "**"


def changed_needs(
    languages: Languages, path: str, old: Interface | None, new: Interface | None, *, appeared: bool
) -> set[str]:
    """Moved lines change nothing. ``appeared`` is also for a file that went."""
    patterns = [pattern for one in languages.families.values() if one.imports for pattern in one.imports.configuration]
    if any(fnmatchcase(path.rpartition("/")[2], pattern) for pattern in patterns):
        return {EVERYTHING}
    changed = {entry[0] for entry in _entries(old) ^ _entries(new)}
    if (old.stars if old else []) != (new.stars if new else []):
        changed.add(f"*{path}")
    if appeared and languages.of(path):
        changed |= {"/" + part.partition(".")[0] for part in ["", *path.split("/")]}
    return changed


def _entries(interface: Interface | None) -> set[tuple[str, *tuple[object, ...]]]:
    if interface is None:
        return set()
    return {
        *(
            (
                short_name(one.key),
                one.key,
                one.kind,
                one.value + one.forwards,
                one.bases,
                one.parameters,
                interface.package,
            )
            for one in interface.definitions.values()
        ),
        *((short_name(name), name, chain) for name, chain in interface.names.items()),
        *((f"?{name}", chain) for name, chain in interface.hints.items()),
        *((f"^{name}", who, what) for name, who, what in extended_names(interface)),
    }

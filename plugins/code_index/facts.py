"""What reading one source file tells us, before any other file is looked at.

A **chain** says how an expression gets its value. It is a head and then steps, joined by tabs:

======== =============================================================================================
``#key`` head: a definition in this file
``@x``   head: the module that the import specifier ``x`` names
``=x``   head: a name that this file does not bind. In Java, the enclosing class follows after a space
``!``    head: a literal, or something else that is surely not the project's
``?x``   head or step: the value is held in a variable ``x``, which may hint at its type
``()``   step: call it. Calling a type gives an instance, so the annotation ``Cart`` is ``Cart ()``
``{}``   step: an object whose members are the definitions inside it
``^``    step: its first base class
``x``    step: its member ``x``
======== =============================================================================================
"""

import msgspec

CALL = "\t()"
#: The definition that stands for a file's top level.
MODULE = "<module>"
#: Kinds of definition that have instances.
TYPES = frozenset({"class", "interface", "type", "enum"})
FUNCTIONS = frozenset({"function", "method"})


class Definition(msgspec.Struct, array_like=True, gc=False):
    """Something with a name. ``key`` is unique in its file: ``Cart.total``, and ``Cart.total~2`` for a second one."""

    key: str
    kind: str
    line: int
    end_line: int
    #: The chain of a variable's value, or of what a function returns. Empty if unknown.
    value: str = ""
    bases: tuple[str, ...] = ()
    parameters: int = 0


class Interface(msgspec.Struct, array_like=True, gc=False):
    """All that other files can see of this one."""

    definitions: dict[str, Definition]
    #: The chain of each name that can be imported, and of members such as ``api.get`` that are defined elsewhere.
    names: dict[str, str]
    #: Chains of the modules whose every name this one takes over.
    stars: list[str]
    #: A Java or Go file's package.
    package: str = ""
    #: The chain of the type that the file gives to parameters of each name.
    hints: dict[str, str] = {}


class Site(msgspec.Struct, array_like=True, gc=False):
    """A call or a mention, inside the definition ``owner``."""

    chain: str
    owner: str
    line: int
    #: How many arguments a call has; -1 for a mention.
    arguments: int = -1
    #: Of a call: the byte column of the called name.
    column: int = 0


def short_name(key: str) -> str:
    """``total`` for ``Cart.total~2``."""
    return key.rpartition(".")[2].partition("~")[0]


def shown_name(key: str) -> str:
    """``Cart.total`` for ``Cart.total~2``."""
    return ".".join(part.partition("~")[0] for part in key.split(".")) if "~" in key else key


def changed_names(old: Interface | None, new: Interface | None) -> set[str]:
    """The names whose meaning to other files differs between two versions. Moved lines change nothing."""
    return {entry[0] for entry in _entries(old) ^ _entries(new)}


def _entries(interface: Interface | None) -> set[tuple[str, *tuple[object, ...]]]:
    if interface is None:
        return set()
    return {
        *(
            (short_name(one.key), one.key, one.kind, one.value, one.bases, one.parameters, interface.package)
            for one in interface.definitions.values()
        ),
        *((short_name(name), name, chain) for name, chain in interface.names.items()),
        *((f"?{name}", chain) for name, chain in interface.hints.items()),
    }

"""How a reader says what an expression refers to, before any other file is looked at.

A **chain** says how an expression gets its value. It is a head and then steps, joined by tabs:

======== =============================================================================================
``#key`` head: a definition in this file
``@x``   head: the module that the import specifier ``x`` names
``=x``   head: a name that this file does not bind. The enclosing class may follow after a space
``!``    head: a literal, or something else that is surely not the project's
``?x``   head or step: the value is held in a variable ``x``, which may hint at its type
``()``   step: call it. Calling a type gives an instance, so the annotation ``Cart`` is ``Cart ()``
``{}``   step: an object whose members are the definitions inside it
``^``    step: its first base class
``->``   step: the function that it is, renames or wraps. ``~>`` is the same, as a guess
``x``    step: its member ``x``
======== =============================================================================================
"""

CALL = "\t()"
FORWARDS, MAY_FORWARD = "->", "~>"
#: The definition that stands for a file's top level.
MODULE = "<module>"
#: Kinds of definition that have instances.
TYPES = frozenset({"class", "interface", "type", "enum"})
FUNCTIONS = frozenset({"function", "method"})


def short_name(key: str) -> str:
    """``total`` for ``Cart.total~2``."""
    return key.rpartition(".")[2].partition("~")[0]


def shown_name(key: str) -> str:
    """``Cart.total`` for ``Cart.total~2``."""
    return ".".join(part.partition("~")[0] for part in key.split(".")) if "~" in key else key

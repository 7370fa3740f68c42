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
``^``    step: its bases, as ``super`` sees them. ``^x`` is those after the one called ``x``
``->``   step: the function that it is, renames or wraps. ``~>`` is the same, as a guess
``x``    step: its member ``x``
======== =============================================================================================
"""

CALL = "\t()"
FORWARDS, MAY_FORWARD = "->", "~>"
SUPER = "^"
#: The definition that stands for a file's top level.
MODULE = "<module>"
#: Kinds of definition that have instances.
TYPES = frozenset({"class", "interface", "type", "enum"})
FUNCTIONS = frozenset({"function", "method"})


def short_name(key: str) -> str:
    """``total`` for ``Cart.total~2``."""
    return key.rpartition(".")[2].partition("~")[0]


def last_name(chain: str) -> str:
    """``Cart`` for the chains of ``Cart``, ``shop.Cart`` and ``Cart()``, and for the default export of ``./Cart``."""
    last = chain.removesuffix(CALL).removesuffix("\tdefault").rpartition("\t")[2].partition(" ")[0]
    return last.rpartition("/")[2].partition(".")[0] if last[:1] == "@" else short_name(last.lstrip("#=?"))


def shown_name(key: str) -> str:
    """``Cart.total`` for ``Cart.total~2``."""
    return ".".join(part.partition("~")[0] for part in key.split(".")) if "~" in key else key

"""How the index names what a file imports.

A file goes by its path, and a Go package by its folder and a slash. An import that leads to no file goes by a sign and
its last name: ``?cart`` if it is surely the project's, as behind an alias that was not read, and ``!cart`` otherwise.
"""


def unresolved(specifier: str, *, is_ours: bool) -> str:
    return ("?" if is_ours else "!") + stem(specifier.partition("?")[0])


def names_of(path: str) -> list[str]:
    """The names under which others surely import a file."""
    folder = path.rpartition("/")[0]
    return [path, f"{folder}/"] if path.endswith(".go") and not path.endswith("_test.go") else [path]


def guessed_name(path: str, *, is_ours: bool) -> str:
    """The name of an import that did not lead to this file, though it may mean it."""
    folder = path.rpartition("/")[0]
    stands_for_folder = stem(path) in ("index", "__init__") and bool(folder)
    return unresolved(folder if stands_for_folder else path, is_ours=is_ours)


def stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]

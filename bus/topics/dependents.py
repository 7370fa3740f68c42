"""What depends on some changed lines, by imports and by calls. Paths are from the root, with forward slashes."""

from vagus.bus.messages import Query, Value
from vagus.bus.topics.index import BUILD_SECONDS, Symbol


class Edit(Value):
    """Some lines of a file, which need not be code."""

    path: str
    lines: tuple[int, ...] = ()
    #: The names that the file no longer defines.
    removed: tuple[str, ...] = ()
    is_deleted: bool = False


class CallPath(Value):
    """Resolved calls that lead to a changed function."""

    #: The caller first, and the changed function last.
    symbols: tuple[Symbol, ...]


class User(Value):
    """A file whose code calls or mentions what was changed, or something that does."""

    #: For each of its definitions that does: how far it is. A resolved call counts 1, and a weaker link more.
    steps: dict[str, float]
    paths: tuple[CallPath, ...] = ()


class Dependents(Value):
    """What depends on one edit."""

    #: The innermost definitions around its lines.
    changed: tuple[Symbol, ...] = ()
    #: The nearest only, if there are thousands.
    users: dict[str, User] = {}
    #: Every file that may load it, with the number of imports between them. It is among them itself.
    importers: dict[str, int] = {}
    #: If a line lies in no named function: those that always load it, each with the file that it imports on the way.
    loaders: dict[str, str] = {}


class FindDependents(Query[dict[str, Dependents]]):
    """For each edit's path. The reply is empty if the index did not catch up in time."""

    topic = "index.dependents"
    private = True
    time_limit = BUILD_SECONDS

    edits: tuple[Edit, ...]
    #: Files that were written or deleted so lately that the index may not have heard of it.
    written: tuple[str, ...] = ()
    wait_seconds: float = 5.0

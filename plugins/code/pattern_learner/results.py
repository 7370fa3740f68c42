"""Conventions about one function: what its callers do with its result and its errors."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from vagus.bus.topics.syntax import Call, Usage
from vagus.plugins.code.pattern_learner.conventions import Convention, Place

_SELVES = ("self", "this", "cls", "Self")


class _Habit(NamedTuple):
    """``keeps`` is None for a call that shows nothing either way."""

    name: str
    description: str
    fault: str
    keeps: Callable[[Call], bool | None]
    #: A library's function may be called for its effect alone, as ``list.pop()`` is.
    own_functions_only: bool = False
    #: Whether other arguments may give another kind of result, as a default does for ``getattr``.
    depends_on_arguments: bool = False


_HABITS = (
    _Habit(
        "awaited",
        "{} is awaited",
        "{} is not awaited here",
        lambda call: True if call.awaited else None if call.use in ("passed", "last", "entered") else False,
    ),
    _Habit(
        "entered",
        "{} is used as a context manager or resource",
        "Nothing here makes sure that {} is closed",
        lambda call: {"entered": True, "dropped": False, "used": False}.get(call.use),
    ),
    _Habit(
        "checked",
        "The result of {} is checked before use",
        "The result of {} is used without a check",
        lambda call: {"checked": True, "used": False}.get(call.use),
        depends_on_arguments=True,
    ),
    _Habit(
        "kept",
        "The result of {} is not thrown away",
        "The result of {} is thrown away here",
        lambda call: True if call.use != "dropped" else None if call.caught else False,  # called for its error
        own_functions_only=True,
    ),
    _Habit("caught", "Errors from {} are caught", "Errors from {} are not caught here", lambda call: call.caught),
)


def result_conventions(files: Mapping[str, Usage], names: set[str] | None, least: int) -> Iterator[Convention]:
    """Conventions about the functions that have one of ``names`` (None for any) and at least ``least`` calls."""
    defined: Counter[tuple[str, str]] = Counter()
    homes = set()
    for path, usage in files.items():
        for name in usage.names:
            if name.kind != "class" and (names is None or name.name in names):
                defined[usage.family, name.name] += name.kind == "function"
                homes.add((path, name.name))

    sites: dict[tuple[str, str, str, bool], list[tuple[str, Call]]] = defaultdict(list)
    for path, usage in files.items():
        for call in usage.calls:
            if names is None or call.name in names:
                definitions = defined[usage.family, call.name]
                if subject := _subject(call, definitions, path if (path, call.name) in homes else ""):
                    sites[usage.family, *subject].append((path, call))

    for (family, label, home, is_own), calls in sites.items():
        if len(calls) >= least:
            for habit in _HABITS:
                if is_own or not habit.own_functions_only:
                    yield _convention(habit, calls, f"{label}()", f"{family} {home + '::' if home else ''}{label}")


def _subject(call: Call, definitions: int, home: str) -> tuple[str, str, bool] | None:
    """Which function is meant, as far as names tell: a label, the file that it is private to, whether it is ours."""
    if not call.receiver or call.receiver in _SELVES:
        if definitions == 1 and (home or not call.receiver):
            return call.name, "", True
        if home or not call.receiver:
            return call.name, home, definitions > 0
    # A name of one word, such as get or close, is on too many types to say which is meant.
    if definitions == 1 and ((not call.name.istitle() and not call.name.islower()) or "_" in call.name.strip("_")):
        return call.name, "", True
    if call.receiver == "?" or call.receiver in _SELVES:
        return None
    return f"{call.receiver.rpartition('.')[2]}.{call.name}", "", False


def _convention(habit: _Habit, calls: list[tuple[str, Call]], label: str, identity: str) -> Convention:
    if habit.depends_on_arguments:
        usual = {call.arguments for _, call in calls if habit.keeps(call)}
        calls = [(path, call) for path, call in calls if call.arguments in usual]
    verdicts = [(path, call.line, habit.keeps(call)) for path, call in calls]
    return Convention(
        name=f"{identity}: {habit.name}",
        type="result",
        description=habit.description.format(label),
        kept=tuple(Place(path, line) for path, line, keeps in verdicts if keeps),
        broken=tuple(Place(path, line, habit.fault.format(label)) for path, line, keeps in verdicts if keeps is False),
    )

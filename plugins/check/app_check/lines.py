"""Whether the lines of a change have run, and if not, what to say of them. No I/O."""

from collections.abc import Sequence

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.probes import Coverage, Observation
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.shared.evidence import has_run
from vagus.plugins.check.shared.phrases import first_few
from vagus.plugins.check.shared.runnable import runnable_lines
from vagus.text import plain

#: A removal leaves no line to run. The code this near to the gap stands for it.
NEAR_LINES = 3


class ChangedCode(Value):
    change: Change
    #: Those of its lines that can run. None if its lines are not known.
    lines: tuple[int, ...] | None
    outline: Outline = Outline()


def changed_code(change: Change, text: str | None, outline: Outline | None) -> ChangedCode:
    if text is None or not change.lines:
        return ChangedCode(change, None)
    written = [line for hunk in change.hunks for line in range(hunk.new_start, hunk.new_start + hunk.new_count)]
    lines = runnable_lines(change.path, text, written if change.hunks else change.lines)
    for gap in (hunk.new_start for hunk in change.hunks if hunk.old_count and not hunk.new_count):
        # The line after the gap ran only if the run got past what was removed.
        after = runnable_lines(change.path, text, [gap])
        lines += after or runnable_lines(change.path, text, range(max(1, gap - NEAR_LINES), gap))[-1:]
    return ChangedCode(change, tuple(sorted(set(lines))), outline or Outline())


def why_unexamined(code: ChangedCode, observations: Sequence[Observation], noun: str) -> str:
    """Empty if every changed line ran. `observations` are those of the file as it is now."""
    path = code.change.path
    whole = [covered for one in observations if not one.cut_short for covered in one.coverage if covered.file == path]
    if code.lines is None:
        is_examined = any(not (one.ran or one.skipped or one.loaded_only) for one in whole)
        return "" if is_examined else "which of its lines changed is not known"
    idle = [line for line in code.lines if not any(has_run(covered, line) for covered in whole)]
    if not idle:
        return ""
    for one in observations:
        if one.cut_short and any(has_run(covered, idle[0]) for covered in one.coverage if covered.file == path):
            return one.cut_short
    coverage = [covered for one in observations for covered in one.coverage if covered.file == path]
    loaded = [covered for covered in coverage if covered.ran or covered.loaded_only]
    if loaded and all(covered.loaded_only for covered in loaded):
        return "it was loaded, but which of its lines ran is not known"
    if not loaded and not any(map(code.outline.function_at, idle)):
        return f"no {noun} loaded it"
    return f"no {noun} ran {_named(idle, code.outline, coverage)}"


def _named(idle: Sequence[int], outline: Outline, coverage: Sequence[Coverage]) -> str:
    """A function that never ran is named whole. Of one that did, the first line that it left out is."""
    names: dict[object, str] = {}
    for line in idle:
        function = outline.function_at(line)
        if function is None or function.name.startswith(("(", "<")):
            names.setdefault(function, f"line {line}")
            continue
        name = f"{plain(function.name.rpartition('.')[2], 60)}()"
        body = range(function.line + 1, function.end_line)
        was_entered = any(has_run(covered, inner) for covered in coverage for inner in body)
        names.setdefault(function, f"line {line}, in {name}" if was_entered else name)
    return first_few(list(names.values()))

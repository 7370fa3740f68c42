"""Whether the lines of a change have run, and if not, what to say of them. No I/O."""

from collections.abc import Sequence

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.probes import Coverage, Observation
from vagus.bus.topics.sentences import Wording, say
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.shared.diff_words import is_a_bundle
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


def changed_code(change: Change, text: str | None) -> ChangedCode:
    if text is None or not change.lines or is_a_bundle(change):
        return ChangedCode(change, None)
    written = [line for hunk in change.hunks for line in range(hunk.new_start, hunk.new_start + hunk.new_count)]
    lines = runnable_lines(change.path, text, written if change.hunks else change.lines)
    for gap in (hunk.new_start for hunk in change.hunks if hunk.old_count and not hunk.new_count):
        # The line after the gap ran only if the run got past what was removed.
        after = runnable_lines(change.path, text, [gap])
        lines += after or runnable_lines(change.path, text, range(max(1, gap - NEAR_LINES), gap))[-1:]
    return ChangedCode(change, tuple(sorted(set(lines))))


def unrun_lines(code: ChangedCode, observations: Sequence[Observation]) -> tuple[int, ...]:
    """`observations` are those of the file as it is now."""
    coverage = _whole_coverage(code.change.path, observations)
    return tuple(line for line in code.lines or () if not any(has_run(covered, line) for covered in coverage))


def has_examined(code: ChangedCode, observations: Sequence[Observation]) -> bool:
    """Whether they ran any of it."""
    if code.lines is None:
        coverage = _whole_coverage(code.change.path, observations)
        return any(not (one.ran or one.skipped or one.loaded_only) for one in coverage)
    return unrun_lines(code, observations) != code.lines


def why_unexamined(code: ChangedCode, outline: Outline, observations: Sequence[Observation], noun: Wording) -> Wording:
    """Empty if every changed line ran."""
    path = code.change.path
    if code.lines is None:
        return (
            ""
            if has_examined(code, observations)
            else say("check.lines_unknown", "which of its lines changed is not known")
        )
    idle = unrun_lines(code, observations)
    if not idle:
        return ""
    for one in observations:
        if one.cut_short and any(has_run(covered, idle[0]) for covered in one.coverage if covered.file == path):
            return one.cut_short
    coverage = [covered for one in observations for covered in one.coverage if covered.file == path]
    loaded = [covered for covered in coverage if covered.ran or covered.loaded_only]
    if any(covered.loaded_only and covered.inferred for covered in loaded):
        return say("check.not_known_to_run", "no {0} is known to run {1}", noun, _named(idle, outline, coverage))
    if loaded and all(covered.loaded_only for covered in loaded):
        return say("check.only_loaded", "it was loaded, but which of its lines ran is not known")
    if not loaded and not any(map(outline.function_at, idle)):
        return say("check.not_loaded", "no {0} loaded it", noun)
    return say("check.not_run", "no {0} ran {1}", noun, _named(idle, outline, coverage))


def _whole_coverage(path: str, observations: Sequence[Observation]) -> list[Coverage]:
    return [covered for one in observations if not one.cut_short for covered in one.coverage if covered.file == path]


def _named(idle: Sequence[int], outline: Outline, coverage: Sequence[Coverage]) -> Wording:
    """A function that never ran is named whole. Of one that did, the first line that it left out is."""
    names: dict[object, Wording] = {}
    for line in idle:
        function = outline.function_at(line)
        if function is None or function.name.startswith(("(", "<")):
            names.setdefault(function, say("check.line", "line {0}", line))
            continue
        name = f"{plain(function.name.rpartition('.')[2], 60)}()"
        body = range(function.line + 1, function.end_line)
        was_entered = any(has_run(covered, inner) for covered in coverage for inner in body)
        names.setdefault(function, say("check.line_in", "line {0}, in {1}", line, name) if was_entered else name)
    return first_few(list(names.values()))

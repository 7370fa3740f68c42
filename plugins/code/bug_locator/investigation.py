"""Asks the code index about a report, and weighs what it answers."""

from collections import defaultdict
from collections.abc import Mapping

import trio

from vagus import Actor, AnswerFailed, NoAnswerer, QueryTimeout
from vagus.bus.topics.index import Callee, FindSymbols, FunctionMatches, ListCallees, MatchFunctions, Symbols
from vagus.plugins.code.bug_locator import evidence
from vagus.plugins.code.bug_locator.evidence import Suspects
from vagus.plugins.code.bug_locator.frames import find_frames, known_paths
from vagus.plugins.code.bug_locator.history import History
from vagus.plugins.code.bug_locator.report import Report
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.toolkit.repository.own_code import NOT_OURS, boundaries_of, role_of
from vagus.plugins.toolkit.repository.project_files import stat_files
from vagus.plugins.toolkit.source.files import is_credentials_file

#: Of the files of similar commits, so many are suspects whatever their words.
SIMILAR_FILES = 3
#: If fewer source files than this match, tests, examples and data files are searched too.
FEW_FILES = 5
#: Calls are followed twice; the second time, from so many of the functions reached.
SECOND_LEADS = 5


async def investigate(
    actor: Actor, report: Report, history: History, languages: Languages
) -> tuple[Suspects, list[str]]:
    """The suspects, and warnings."""
    suspects, warnings = Suspects(languages), []
    known = await known_paths(actor, report)
    frames = await find_frames(actor, report, known)
    for files, is_sure in map(known.meant, report.files):
        for path in files if is_sure else ():
            suspects[path].add("named", 1 / len(files), "named in the report")
    similar = await trio.to_thread.run_sync(history.similar, report.terms)
    likest = sorted(similar, key=lambda path: (-similar[path][0], path))[:SIMILAR_FILES]
    given = (*suspects, *(frame.path for frame in frames), *likest)
    try:
        matches = await _match_functions(actor, report, given)
    except (NoAnswerer, QueryTimeout, AnswerFailed):
        warnings.append("The code index is not available, so only frames, paths and history were used.")
        matches = FunctionMatches()
        for file in stat_files(actor.project.root, likest):
            suspects[file.path].add("similar", 0)
    if matches.stale:
        warnings.append("The index is still catching up, so recent changes may be missing.")
    await trio.to_thread.run_sync(evidence.weigh_functions, suspects, report, matches)
    await trio.to_thread.run_sync(evidence.weigh_title, suspects, report, matches)
    await trio.to_thread.run_sync(evidence.weigh_quotes, suspects, report, matches.functions)
    evidence.weigh_frames(suspects, report, frames)
    defined = await actor.try_ask(FindSymbols(tuple(report.names), wait=False)) or Symbols()
    named = evidence.named_symbols(report, defined.symbols)
    evidence.weigh_calls(suspects, await _follow_calls(actor, evidence.leads(named, frames, matches.functions)))
    evidence.weigh_history(suspects, history, similar)
    # The index holds none of these, but a frame may name one.
    types, _ = await boundaries_of(actor, list(suspects.keys() - matches.files.keys()))
    for path in list(suspects):
        if types.get(path) in NOT_OURS or is_credentials_file(path):
            del suspects[path]
    return suspects, warnings


async def _match_functions(actor: Actor, report: Report, given: tuple[str, ...]) -> FunctionMatches:
    paths = tuple(path for path in given if role_of(path) != "doc")
    matches = await actor.ask(MatchFunctions(report.terms, ("source",), paths))
    if len(matches.files) < FEW_FILES:
        return await actor.ask(MatchFunctions(report.terms, ("source", "test", "example", "data"), paths, wait=False))
    return matches


async def _follow_calls(actor: Actor, leads: Mapping[str, float]) -> list[tuple[Callee, float]]:
    first = evidence.passed_on(leads, await actor.try_ask(ListCallees(tuple(leads))) or ())
    reached: dict[str, float] = defaultdict(float)
    for callee, share in first:
        reached[f"{callee.symbol.path}::{callee.symbol.name}"] += share / 2
    further = sorted(reached.keys() - leads.keys(), key=lambda id_: (-reached[id_], id_))[:SECOND_LEADS]
    return first + evidence.passed_on(reached, await actor.try_ask(ListCallees(tuple(further))) or ())

"""The answer to `ListChanges`, and what it may lack."""

from collections import defaultdict

from vagus.bus.topics.changes import Changes, ListChanges
from vagus.bus.topics.sentences import Wording, as_clauses, coded, say
from vagus.plugins.tree.change_tracker import history
from vagus.plugins.tree.change_tracker.details import Details
from vagus.plugins.tree.change_tracker.history import Claim, Span
from vagus.plugins.tree.change_tracker.tree import Tree

#: The most files whose texts one query compares.
MOST_DETAILS = 100
#: One author's change of more files than that, such as a merge, leaves a gap anyway. So it gets only this many.
MOST_BULK_DETAILS = 20


async def list_changes(query: ListChanges, tree: Tree, details: Details, refusal: str) -> Changes:
    revision = tree.revision
    gaps = gaps_in_history(query, tree, refusal)
    spans = history.spans(tree.versions, query)
    standing = [span for span in spans if not span.is_undone]
    # Even without `detail`, only the texts can tell whether others have undone a change. In doubt, it stands.
    wanted = standing if query.detail else [span for span in standing if span.is_shared]
    found = await details.of(_to_compare(wanted), with_cosmetic=query.detail)

    changes, undone = [], []
    for span in spans:
        detail = found.get(span.path)
        if span.is_undone or (detail and detail.is_undone):
            undone.append(span.path)
        elif detail and query.detail:
            changes.append(detail.added_to(span.as_change()))
        else:
            changes.append(span.as_change())

    if query.detail:
        if len(wanted) > len(found):
            gaps.append(
                say(
                    "changes.too_many",
                    "{0} files changed, and only {1} were compared line by line",
                    f"{len(wanted):,}",
                    len(found),
                )
            )
        if missing := [path for path, detail in found.items() if detail.is_missing]:
            named = (
                say("phrase.and_more", "{0} and {1} more", missing[0], len(missing) - 1) if missing[1:] else missing[0]
            )
            gaps.append(say("changes.no_lines", "it is not known which lines changed in {0}", named))
    undoers = dict.fromkeys(span.undoer for span in spans if span.undoer)
    gap = as_clauses(gaps)
    return Changes(tuple(changes), revision, tuple(undone), gap.text, tuple(undoers), coded(gap))


def _to_compare(spans: list[Span]) -> list[Span]:
    """Conversations' changes first: by the strength of their claim, and then those of whoever changed fewer files."""
    by_author: defaultdict[tuple[Claim, str], list[Span]] = defaultdict(list)
    for span in spans:
        claims = [(one.claim, one.conversation) for one in span.asked if one.conversation]
        by_author[max(claims, default=(Claim.NONE, ""))].append(span)
    chosen: list[Span] = []
    for (claim, _), own in sorted(by_author.items(), key=lambda item: (-item[0][0], len(item[1]))):
        is_bulk = len(own) > MOST_DETAILS and claim != Claim.REPORTED
        chosen += own[:MOST_BULK_DETAILS] if is_bulk else own
    return chosen[:MOST_DETAILS]


def gaps_in_history(query: ListChanges, tree: Tree, refusal: str) -> list[Wording]:
    gaps: list[Wording] = []
    if refusal:
        gaps.append(refusal_clause(refusal))
    if query.since > tree.revision:
        gaps.append(say("changes.lost", "the history of changes was lost"))
    if tree.losses.affect(query):
        gaps.append(say("changes.forgotten", "the oldest of these changes are no longer kept"))
    return gaps


def refusal_clause(refusal: str) -> Wording:
    """A refusal's first sentence gives the reason, and the rest is advice."""
    return say("changes.untracked", "changes are not tracked: {0}", refusal.rsplit(". ", 1)[0].removesuffix("."))

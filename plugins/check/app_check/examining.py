"""Takes stock of what a plan has tried on the present code."""

from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.incidents import ListIncidents
from vagus.bus.topics.sentences import Wording
from vagus.bus.topics.syntax import Outline, ParseFiles
from vagus.plugins.check.app_check import verdicts
from vagus.plugins.check.app_check.check_results import outdated
from vagus.plugins.check.app_check.effects import edits_without_effect
from vagus.plugins.check.app_check.file_results import Gap
from vagus.plugins.check.app_check.lines import ChangedCode
from vagus.plugins.check.app_check.plan import Plan
from vagus.plugins.check.app_check.verdicts import Examination
from vagus.plugins.toolkit.repository.own_code import parse_files

SEEN_BY_THE_CHECK = ListIncidents(checked=True, limit=20_000)


async def examine(owner: Actor, plan: Plan) -> Examination:
    """After a check that has ended."""
    assert plan.tree and plan.position
    entries, tree = list(plan.schedule.offered()), plan.tree
    found = verdicts.examine(plan.listings, entries, plan.position, await _changed_code(owner, plan), tree.recent)
    if tree.gap:
        found = replace(found, files=(*found.files, Gap(None, tree.gap)))
    plan.differences.take_stock(entries, {change.path for change in tree.recent}, tree.revision)
    without_effect = tuple(edits_without_effect(entries, tree.recent, plan.changed.code))
    return replace(_with_differences(found, plan), without_effect=without_effect)


def examine_so_far(plan: Plan, obstacle: Wording) -> Examination:
    if not (plan.listings and plan.position):
        return Examination(obstacles=(obstacle,))
    found = verdicts.examine(plan.listings, list(plan.schedule.offered()), plan.position, {}, ())
    if plan.is_behind:
        found = replace(found, results=verdicts.not_run(found.results), checks=outdated(found.checks), pages=())
    return _with_differences(replace(found, obstacles=(obstacle, *found.obstacles)), plan)


def _with_differences(examination: Examination, plan: Plan) -> Examination:
    return replace(examination, differences=tuple(plan.standing_losses()))


async def _changed_code(owner: Actor, plan: Plan) -> dict[ChangedCode, Outline]:
    """An outline names what did not run, so only such files get one."""
    has_subjects = any(listing.can_try for listing in plan.listings)
    paths = tuple(plan.unrun()) if has_subjects else ()
    parsed = await parse_files(owner, ParseFiles(paths, "outline")) if paths else {}
    outlines = {path: file.outline for path, file in parsed.items()}
    return {code: outlines.get(code.change.path) or Outline() for code in plan.changed.code}

"""Undoing a decision puts back exactly what was there."""

import json

import pytest

from tests.support.lessons import comment
from vagus import Refused, start_in_thread
from vagus.bus.topics.lessons import AcceptLessons, CollectLessons, ListLessons, RejectLessons, RestoreLessons
from vagus.plugins.lessons.experience_collector.choosing import UNDOABLE
from vagus.plugins.lessons.experience_collector.staging import FILE, REJECTED_FILE

DECISIONS = ("Escape names on output", "Sign every webhook", "Shard the orders table by tenant")
FILTERED = {"decision": "Cache prices for a minute", "trigger": "Slow prices"}


def start(root):
    return start_in_thread(root, plugins=["experience_collector"], state=root / "state")


def propose(kernel):
    """Three are staged, and the last is filtered."""
    good = "".join(comment(decision=one, trigger=one) for one in DECISIONS)
    kernel.ask(CollectLessons(good + comment(**FILTERED, signal="")))
    return [one.id for one in kernel.ask(ListLessons(filtered=True)).candidates]


def edit_staging_file(root, **changes):
    (root / FILE).write_text(json.dumps(json.loads((root / FILE).read_bytes()) | changes))


def state(kernel):
    files = {file.name for file in kernel.root.glob(".workflow/**/*.*")}
    return kernel.ask(ListLessons(filtered=True, rejected=True)), json.loads((kernel.root / FILE).read_bytes()), files


@pytest.mark.parametrize("decide", [AcceptLessons, RejectLessons])
@pytest.mark.parametrize("place", [0, 1, 3], ids=["first", "middle", "filtered"])
def test_an_undo_restores_the_status_the_order_and_the_staging_file(tmp_path, decide, place):
    with start(tmp_path) as kernel:
        chosen = (propose(kernel)[place],)
        edit_staging_file(tmp_path, asked=True)
        before = state(kernel)
        kernel.ask(decide(chosen))
        kernel.ask(RestoreLessons(chosen))
        assert state(kernel) == before
    with start(tmp_path) as kernel:
        assert state(kernel) == before
        assert len(kernel.ask(AcceptLessons(all=True)).accepted) == len(DECISIONS)


def test_rejections_are_undone_exactly_after_a_restart_and_in_any_order(tmp_path):
    with start(tmp_path) as kernel:
        ids, before = propose(kernel), state(kernel)
        kernel.ask(RejectLessons(tuple(reversed(ids))))
    with start(tmp_path) as kernel:
        filtered = [kernel.ask(RestoreLessons((ids[place],))).filtered for place in (1, 3, 2, 0)]
        assert state(kernel) == before and filtered == [(), (ids[3],), (), ()]


def test_a_filtered_candidate_that_a_person_staged_is_staged_again(tmp_path):
    with start(tmp_path) as kernel:
        chosen = (propose(kernel)[3],)
        kernel.ask(RejectLessons(chosen))
        entry = json.loads((tmp_path / REJECTED_FILE).read_bytes())
        kernel.ask(RestoreLessons(chosen))
        edit_staging_file(tmp_path, candidates=[entry])
        kernel.ask(RejectLessons(chosen))
        assert kernel.ask(RestoreLessons(chosen)).filtered == ()


def test_a_candidate_that_is_filtered_again_keeps_no_better_version_out(tmp_path):
    with start(tmp_path) as kernel:
        chosen = (propose(kernel)[3],)
        kernel.ask(RejectLessons(chosen))
        kernel.ask(RestoreLessons(chosen))
        assert (
            kernel.ask(CollectLessons(comment(**FILTERED | {"decision": "Cache the prices for a minute"}))).staged == 1
        )


def test_acceptances_are_undone_after_a_restart(tmp_path):
    with start(tmp_path) as kernel:
        ids, before = propose(kernel), state(kernel)
        for place in (0, 3):
            kernel.ask(AcceptLessons((ids[place],)))
    with start(tmp_path) as kernel:
        kernel.ask(RestoreLessons((ids[0], ids[3])))
        assert state(kernel) == before


def test_only_the_latest_acceptances_are_kept_to_be_undone(tmp_path):
    with start(tmp_path) as kernel:
        text = "".join(comment(decision=f"Keep {n} replicas", trigger=f"zone{n}") for n in range(UNDOABLE + 1))
        oldest, *later = ids = kernel.ask(CollectLessons(text)).ids
        for id_ in ids:
            kernel.ask(AcceptLessons((id_,), replaces=()))
    with start(tmp_path) as kernel:
        assert len(kernel.ask(RestoreLessons(tuple(later))).restored) == UNDOABLE
        with pytest.raises(Refused, match=f"stays accepted: only the last {UNDOABLE}"):
            kernel.ask(RestoreLessons((oldest,)))


def test_a_refusal_says_what_became_of_the_candidate(tmp_path):
    with start(tmp_path) as kernel:
        first, second, third, filtered = propose(kernel)
        kernel.ask(AcceptLessons((first, second)))
        kernel.ask(RejectLessons((third,)))
        for query, reason in [
            (RestoreLessons((first,)), "accepted one at a time"),
            (RejectLessons((first[:6],)), "accepted already"),
            (AcceptLessons((third,)), f"was rejected. `vagus lessons restore {third}`"),
            (RestoreLessons((filtered,)), "among the filtered ones already"),
            (RestoreLessons(("nothing",)), "No rejected candidate has the id 'nothing'"),
        ]:
            with pytest.raises(Refused, match=reason):
                kernel.ask(query)


def test_the_command_line_names_the_lesson_that_a_correction_deprecates_and_an_undo_brings_back(project):
    def stage(decision):
        return project.json("lessons", "collect", "-", stdin=comment(decision=decision))["ids"][0]

    project.serve().ask("lessons.accept", ids=[stage("Retry the payment call")])
    correction = stage("Never retry the payment call")
    assert "retry-the-payment-call.md), which accepting deprecates" in " ".join(
        project.run("lessons", "review", stdin="s\n").stdout.split()
    )
    accepted = project.run("lessons", "accept", correction)
    assert "retry-the-payment-call, which is now deprecated" in " ".join(accepted.stderr.split())
    assert "retry-the-payment-call is active again" in project.run("lessons", "restore", correction).stdout

"""How well candidates are evaluated and lessons recalled, on the samples in tests/data/lessons/."""

import vagus
from tests.benchmarks.measuring import scratch
from tests.support.lessons import comment, samples
from vagus.bus.topics.lessons import AcceptLessons, CollectLessons, RecallLessons
from vagus.plugins.lessons.experience_collector.evaluation import evaluate
from vagus.plugins.lessons.experience_collector.proposal import read_proposal


def evaluation(name):
    kept = [
        (one["label"] == "keep", evaluate(read_proposal(one["candidate"])).filter_reason is None)
        for one in samples(f"{name}/evaluate.jsonl")
    ]
    right = sum(wanted == found for wanted, found in kept)
    print(f"{name}: evaluation right for {right} of {len(kept)}, good ones lost: {kept.count((True, False))}")


def recall(name, semantic):
    def recalled(text, **options):
        return [lesson.id for lesson in kernel.ask(RecallLessons(text, **options)).lessons]

    settings = {"experience_collector": {"semantic": semantic}}
    with scratch() as root, vagus.start_in_thread(root, plugins=["experience_collector"], settings=settings) as kernel:
        ids = {
            one["id"]: kernel.ask(AcceptLessons(kernel.ask(CollectLessons(comment(one["candidate"]))).ids)).accepted[0]
            for one in samples(f"{name}/evaluate.jsonl")
            if one["label"] == "keep"
        }
        prompts = samples(f"{name}/recall.jsonl")
        related = [(ids[one["expect"]].id, one["query"]) for one in prompts if one["expect"] in ids]
        asked = sum(lesson in recalled(text) for lesson, text in related)
        unasked = sum(lesson in recalled(text, unasked=True) for lesson, text in related)
        silent = sum(not recalled(one["query"], unasked=True) for one in prompts if one["expect"] not in ids)
    print(f"  {'with' if semantic else 'without'} the model: asked {asked}, unasked {unasked}, silent {silent}")


for name in ("given", "second"):
    evaluation(name)
    recall(name, semantic=True)
    recall(name, semantic=False)

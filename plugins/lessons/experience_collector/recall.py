"""Chooses the lessons that answer a request, by its files, its error and its text. It blocks."""

import contextlib
import heapq

from vagus import Refused
from vagus.bus.topics.lessons import Cue, RecalledLesson, RecallLessons
from vagus.plugins.lessons.experience_collector.cues import path_of
from vagus.plugins.lessons.experience_collector.folder import LessonFolder
from vagus.plugins.lessons.experience_collector.meanings import Meanings
from vagus.plugins.lessons.experience_collector.shape import tells_of_a_symptom
from vagus.plugins.lessons.experience_collector.terms import without_platforms
from vagus.plugins.toolkit.repository.project_files import relative_path
from vagus.plugins.toolkit.search.mentions import file_names
from vagus.text import plain

#: The share of meaning in a score, when there is a model.
MEANING = 0.62
#: What an unasked recall needs, with and without a model. See docs/performance.md.
SURE_WITH_MEANING, SURE_BY_WORDS = 0.55, 0.62
#: A prompt that tells of a symptom needs this much less: lessons are about things going wrong.
SYMPTOM = 0.23
#: Below this, not even an explicit request gets it.
PLAUSIBLE = 0.1
#: A match by text ranks below one by folder (0.9), by error, or by file (1).
BEST_BY_TEXT, BY_ERROR = 0.89, 0.95


def find_lessons(
    folder: LessonFolder, query: RecallLessons, text: str, meanings: Meanings | None
) -> tuple[RecalledLesson, ...]:
    found: dict[str, tuple[float, Cue]] = {}
    for name, score in _by_text(folder, text, meanings, unasked=query.unasked).items():
        found[name] = (min(score, BEST_BY_TEXT), "text")
    for message in filter(None, (query.error, query.text)):
        found |= dict.fromkeys(folder.cues.by_error(message), (BY_ERROR, "error"))
    for given in filter(None, (*query.files, query.text.strip()[:500], *file_names(query.text[:2000]))):
        with contextlib.suppress(Refused, OSError):
            if path := relative_path(folder.root, path_of(given)):
                for name, score in folder.cues.by_file(path).items():
                    found[name] = max(found.get(name, (0, "file")), (score, "file"))
    active = (name for name in found if name in folder.parsed and folder.is_active(name))
    best = heapq.nsmallest(query.limit, active, key=lambda name: (-found[name][0], name))
    return tuple(_recalled(folder, name, *found[name]) for name in best)


def _by_text(folder: LessonFolder, text: str, meanings: Meanings | None, *, unasked: bool) -> dict[str, float]:
    wording = without_platforms(text) if unasked else text
    scores = folder.cues.by_words(wording)
    if meanings:
        near = meanings.nearest(text, also=scores)
        words = folder.cues.by_words(wording, also=[name for name in near if name in folder.parsed])
        scores = {name: MEANING * near.get(name, 0) + (1 - MEANING) * words.get(name, 0) for name in {*near, *words}}
    least = PLAUSIBLE
    if unasked:
        least = SURE_WITH_MEANING if meanings else SURE_BY_WORDS
        least -= SYMPTOM if tells_of_a_symptom(text[:2000]) else 0
    # Scaled to under 1 without changing the order, so that strong matches do not all tie.
    return {name: score / (score + 0.25) for name, score in scores.items() if score >= least}


def _recalled(folder: LessonFolder, name: str, score: float, cue: Cue) -> RecalledLesson:
    """What is recalled goes to an agent, and anyone could have written it."""
    one = folder.lesson(name)
    return RecalledLesson(
        id=plain(one.id, 300),
        decision=plain(one.decision, 600),
        file=plain(one.file, 1000),
        score=round(score, 3),
        cue=cue,
        title=plain(one.title, 300),
        trigger=plain(one.trigger, 300),
        solution=plain(one.solution, 600),
        stale=one.stale,
    )

import msgspec
import trio

from vagus import Actor, answers, codec, on
from vagus.bus.topics.code import Anomaly, CheckPatterns, LearnedPatterns, LearnPatterns, Pattern, PatternCheck
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.sentences import Wording
from vagus.bus.topics.syntax import ParseFiles, Usage
from vagus.files import write_file
from vagus.plugins.code.pattern_learner.conventions import Convention
from vagus.plugins.code.pattern_learner.learning import learn, pattern_id
from vagus.plugins.code.shared.features import FEATURE_DISABLED, disabled_message, is_enabled
from vagus.plugins.code.shared.languages import Languages, unparsed_warnings
from vagus.plugins.toolkit.formats.timestamps import iso_time
from vagus.plugins.toolkit.repository.own_code import boundaries_of, parse_files, role_of
from vagus.plugins.toolkit.repository.project_files import (
    ProjectFile,
    existing_path,
    is_settled,
    is_under,
    list_files,
    stat_files,
)

PATTERNS_FILE = ".devbooks/learned-patterns.json"
EXAMPLES = 3
#: A check of one file trusts the watcher for the others, but only this long.
TRUST_SECONDS = 120.0


class PatternLearner(Actor):
    """Conventions are learned from the code as it is at each check, so the file that we write is only a report."""

    async def start(self) -> None:
        self._languages = Languages(self.provided("languages"))
        self._usage: dict[str, Usage] = {}
        self._problems: dict[str, Wording] = {}
        self._versions: dict[str, ProjectFile | None] = {}
        self._changed: set[str] | None = None
        self._surveyed_at = 0.0
        self._turn = trio.Lock()

    @on(FilesChanged)
    def note(self, event: FilesChanged) -> None:
        if event.rescan or self._changed is None or len(self._changed) > 1000:
            self._changed = None
        else:
            self._changed.update(change.path for change in event.changes)

    @answers(LearnPatterns)
    async def learn_patterns(self, query: LearnPatterns) -> LearnedPatterns:
        if not is_enabled(self.project.root, "pattern_learning"):
            return LearnedPatterns(error=FEATURE_DISABLED, message=disabled_message("pattern_learning").text)
        conventions, warnings = await self._learn("")
        moment = iso_time(self.now(), "seconds")
        patterns = tuple(
            Pattern(
                pattern_id(one),
                one.name,
                one.type,
                one.description,
                len(one.kept),
                round(one.confidence, 3),
                _examples(one),
            )
            for one in conventions
        )
        learned = LearnedPatterns(generated_at=moment, learned_at=moment, patterns=patterns, warnings=warnings)
        try:
            text = msgspec.json.format(codec.encode(learned), indent=2) + b"\n"
            await trio.to_thread.run_sync(write_file, self.project.root, PATTERNS_FILE, text)
        except OSError as error:
            return msgspec.structs.replace(learned, warnings=(*warnings, f"{PATTERNS_FILE} was not written: {error}"))
        return learned

    @answers(CheckPatterns)
    async def check_patterns(self, query: CheckPatterns) -> PatternCheck:
        root = self.project.root
        if not is_enabled(root, "pattern_learning"):
            return PatternCheck(error=FEATURE_DISABLED, message=disabled_message("pattern_learning").text)
        path = existing_path(root, query.path)
        conventions, warnings = await self._learn(path)
        firm = [one for one in conventions if one.confidence >= query.confidence_threshold]
        anomalies = {
            (place.path, place.line, one.type): Anomaly(
                place.path,
                place.line,
                pattern_id(one),
                f"{place.fault}. The convention, in {len(one.kept)} of {len(one.kept) + len(one.broken)} places: "
                f"{one.description}",
                round(one.confidence, 3),
                _examples(one),
            )
            for one in reversed(firm)
            for place in one.broken
            if is_under(place.path, path)
        }
        surest = sorted(anomalies.values(), key=lambda one: (-one.confidence, one.file_path, one.line))
        return PatternCheck("1.0.0", query.confidence_threshold, len(firm), tuple(surest), warnings)

    async def _learn(self, path: str) -> tuple[list[Convention], tuple[str, ...]]:
        """The conventions that may bear on a file or folder, and warnings."""
        about = path if (self.project.root / path).is_file() else None
        if about and not self._is_source(about):
            return [], ("Conventions are learned from source files, and apply to those alone.",)
        async with self._turn:
            fresh = about and self.project.daemon and 0 <= self.now() - self._surveyed_at < TRUST_SECONDS
            paths = {*self._changed, about} if about and fresh and self._changed is not None else None
            self._changed = set()
            try:
                warnings = await self._refresh(paths)
            except BaseException:
                self._changed = None
                raise
            problems = {file: problem for file, problem in self._problems.items() if is_under(file, path)}
            warnings += tuple(
                map(str, unparsed_warnings(problems, "conventions are neither learned nor checked there"))
            )
            if about and about not in self._usage:
                return [], warnings
            return await trio.to_thread.run_sync(learn, self._usage, self._languages.families, about), warnings

    async def _refresh(self, paths: set[str] | None) -> tuple[str, ...]:
        root = self.project.root
        found = await trio.to_thread.run_sync(
            lambda: list_files(root) if paths is None else list(stat_files(root, paths))
        )
        found = [file for file in found if self._is_source(file.path)]
        types, warnings = await boundaries_of(self, [file.path for file in found])
        own = {file.path: file for file in found if types.get(file.path, "user") == "user"}
        due = {
            path: file if is_settled(file) else None for path, file in own.items() if self._versions.get(path) != file
        }
        parsed = await parse_files(self, ParseFiles(tuple(due), "usage", "Reading conventions"))
        gone = (self._versions.keys() if paths is None else paths) - own.keys()
        for path in gone | due.keys():
            self._usage.pop(path, None)
            self._problems.pop(path, None)
            self._versions.pop(path, None)
        self._usage |= {path: file.usage for path, file in parsed.items() if file.usage}
        self._problems |= {path: file.problem for path, file in parsed.items() if file.problem}
        self._versions |= due
        if paths is None:
            self._surveyed_at = self.now()
        return tuple(map(str, warnings))

    def _is_source(self, path: str) -> bool:
        return self._languages.is_code(path) and role_of(path) == "source"


def _examples(convention: Convention) -> tuple[str, ...]:
    return tuple(f"{place.path}:{place.line}" for place in convention.kept[:EXAMPLES])

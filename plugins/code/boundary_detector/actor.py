import trio
from msgspec.structs import replace

from vagus import Actor, Refused, answers
from vagus.bus.topics.code import Boundary, ClassifyPaths, DetectBoundary, PathTypes
from vagus.bus.topics.sentences import coded, say, words_of_error
from vagus.plugins.code.boundary_detector.classifier import Classifier
from vagus.plugins.code.boundary_detector.rule_file import load_rules
from vagus.plugins.code.shared.features import FEATURE_DISABLED, disabled_message, is_enabled
from vagus.plugins.toolkit.repository.project_files import is_under, list_files, relative_path


class BoundaryDetector(Actor):
    async def start(self) -> None:
        self._classifier = Classifier(self.project.root)

    @answers(DetectBoundary)
    async def detect(self, query: DetectBoundary) -> Boundary:
        if not is_enabled(self.project.root, "boundary_detection"):
            return Boundary(error=FEATURE_DISABLED, message=disabled_message("boundary_detection").text)
        if not (query.file or query.path):
            raise Refused("Name the file to classify, as `file` or `path`.")
        return await trio.to_thread.run_sync(self._detect, query)

    @answers(ClassifyPaths)
    async def classify(self, query: ClassifyPaths) -> PathTypes:
        if not is_enabled(self.project.root, "boundary_detection"):
            return PathTypes(tuple("user" for _ in query.paths))
        return await trio.to_thread.run_sync(self._classify, query.paths)

    def _detect(self, query: DetectBoundary) -> Boundary:
        root, given = self.project.root, query.file or query.path
        try:
            path = relative_path(root, given)
        except Refused:
            # A package manager may link a package to a store outside the project. Its place here is what counts.
            path = (root / given).as_posix().removeprefix(f"{root.as_posix()}/")
            if "\0" in path or ".." in path.split("/") or (root / path).as_posix() == path:
                raise
        is_folder = (root / path).is_dir()
        inside = [file.path for file in list_files(root) if is_under(file.path, path)] if is_folder else []
        asked = [f"{path}/" if path and (is_folder or given.endswith("/")) else path, *inside]
        own, *files = (
            Boundary("1.0.0", name, name, verdict.type, verdict.confidence, verdict.matched_rule, verdict.reason)
            for name, verdict in zip(
                [path or ".", *inside], self._classifier.classify(asked, load_rules(root, query.config)), strict=True
            )
        )
        return replace(own, files=tuple(files)) if is_folder else own

    def _classify(self, paths: tuple[str, ...]) -> PathTypes:
        try:
            rules, warnings = load_rules(self.project.root), []
        except Refused as problem:
            rules, warnings = (
                [],
                [
                    say(
                        "boundaries.defaults",
                        "{0} Until then only the default boundaries apply.",
                        words_of_error(problem),
                    )
                ],
            )
        types = tuple(verdict.type for verdict in self._classifier.classify(paths, rules))
        return PathTypes(types, tuple(map(str, warnings)), coded(*warnings))

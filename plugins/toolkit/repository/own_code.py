"""Which files are the project's own, and what each is for."""

import re
from collections.abc import Sequence

from vagus import Actor, NoAnswerer
from vagus.bus.topics.code import BoundaryType, ClassifyPaths
from vagus.bus.topics.index import Role
from vagus.bus.topics.sentences import Wording, say, with_its_code
from vagus.bus.topics.syntax import ParsedFile, ParseFiles
from vagus.files import is_home_folder

#: Code of these boundary types is nobody's to edit.
NOT_OURS = ("library", "generated")
#: Work that only warms a cache waits this long, so that a new daemon first answers whoever started it.
WARM_UP_SECONDS = 1.0
PARSER_OFF = say("unparsed.parser_off", "the code_parser plugin is not running")

_TEST = re.compile(
    r"(?:^|/)(?:[\w.]*[-_])?(?:tests?|specs?|e2e|fixtures?|mocks|snapshots|testdata)(?:__)?/|^testing/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$|[._-](?:test|spec)(?:-d)?\.\w+$|(?-i:Tests?\.java)$",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|playgrounds?|bench(?:es|marks?)?|docs?)/", re.IGNORECASE)
_JAVA_PACKAGE_FOLDERS = re.compile(r"(?<=/java/).*/")
_DOC = re.compile(
    r"\.(?:mdx?|markdown|rst|txt|adoc)$|(?:^|/)(?:readme|licen[sc]e|copying|notice|authors|contributors|thanks|todo"
    r"|change(?:s|log)|history|news|release[-_]?notes)(?:\.old|[-.][\d.]+)?$",
    re.IGNORECASE,
)
_DATA = re.compile(
    r"\.(?:json[5cl]?|ya?ml|toml|ini|cfg|xml|[ct]sv|lock|svg|map|snap|log|patch|diff|po|properties)$|(?:^|/)\.[^/]*$",
    re.IGNORECASE,
)


def role_of(path: str) -> Role:
    """What a file is for, going by its path."""
    if _TEST.search(path):
        return "test"
    if _DOC.search(path):
        return "doc"
    if _DATA.search(path):
        return "data"
    return "example" if _EXAMPLE.search(_JAVA_PACKAGE_FOLDERS.sub("", path)) else "source"


async def boundaries_of(asker: Actor, paths: Sequence[str]) -> tuple[dict[str, BoundaryType], tuple[Wording, ...]]:
    """Each path's type, and warnings. Without the boundary detector there are no types."""
    try:
        found = await asker.ask(ClassifyPaths(tuple(paths)))
    except NoAnswerer:
        return {}, ()
    return dict(zip(paths, found.types, strict=True)), tuple(with_its_code(one, found.coded) for one in found.warnings)


async def parse_files(asker: Actor, query: ParseFiles) -> dict[str, ParsedFile]:
    """Without the code parser, that is each file's problem."""
    try:
        return await asker.ask(query)
    except NoAnswerer:
        return dict.fromkeys(query.paths, ParsedFile(problem=PARSER_OFF))


def is_worth_watching(actor: Actor) -> bool:
    """Whether to read the tree before anyone asks."""
    return actor.project.daemon and not is_home_folder(actor.project.root)

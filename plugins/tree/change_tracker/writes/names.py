"""What the name of a script, a target or a subcommand says that it does."""

import re

from vagus.plugins.toolkit.repository.own_code import role_of

_WORD = re.compile(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+(?![a-z])")
_WRITING = re.compile(
    r"(?:auto)?fix|write|update|upgrade|apply|bless|gen|\w*generate|(?:code|type)gen|rewrite|rename|replace|patch"
    r"|codemod|scaffold|makemigrations"
)
_FORMATTING = re.compile(r"format|fmt|prettier|prettify|tidy")
_VERIFYING = re.compile(r"check|verify|validate")
#: Tests, linters, builds and servers.
_CHECKING = re.compile(
    r"(?:py|unit|doc|smoke|run|nex|c)?tests?|specs?|e2e|unit|integration|\w*lint|\w*check|checks|checkstyle|verify"
    r"|validate|types|tsc|mypy|vet|clippy|credo|dialyzer|analy[sz]e|audit|cov|cover|coverage|bench|benchmark|ci"
    r"|build|compile|bundle|package|assemble|jar|clean|dev|start|serve|server|runserver|preview|watch|wait"
    r"|jest|vitest|mocha|cypress|playwright|storybook"
)
_FILLER = re.compile(r"run|all|for|and|quick|fast|local|prod")
_TEST_FILE = re.compile(r"test_\w+\.py|.*[._](?:test|spec)\.\w+")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def says_it_writes(name: str) -> bool:
    """``lint:fix`` and ``format`` do, and ``format:check`` does not."""
    words = _words(name)
    formats = any(map(_FORMATTING.fullmatch, words)) and not any(map(_VERIFYING.fullmatch, words))
    return formats or any(map(_WRITING.fullmatch, words))


def says_it_checks(name: str) -> bool:
    """It tests, lints, builds or serves."""
    return any(map(_CHECKING.fullmatch, _words(name))) and not says_it_writes(name)


def is_a_checks_file(path: str) -> bool:
    """Stricter than for a task: ``run_tests.sh`` is one, and ``move_tests.sh`` is not."""
    name = path.rpartition("/")[2]
    words = [word for word in _words(name.partition(".")[0]) if not _FILLER.fullmatch(word)]
    is_among_tests = role_of(path.removesuffix(name)) == "test" and not says_it_writes(name)
    if is_among_tests and not path.startswith("/"):
        return True
    return bool(_TEST_FILE.fullmatch(name)) or (bool(words) and all(map(_CHECKING.fullmatch, words)))

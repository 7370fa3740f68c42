"""A reader for each tool's output. Each is a pure function, and takes time linear in the number of lines."""

from collections.abc import Container

from vagus.plugins.check.shared.output.readers import (
    compilers,
    elixir,
    go,
    java,
    javascript_checks,
    javascript_tests,
    node_test,
    python_checks,
    python_tests,
    rust,
)
from vagus.plugins.check.shared.output.readers.reading import Lines, Reading, Tool

TEST_RUNNERS = (
    *python_tests.TOOLS,
    *javascript_tests.TOOLS,
    node_test.TESTS,
    go.TESTS,
    rust.TESTS,
    java.TESTS,
    elixir.TESTS,
)
CHECKERS = (
    *python_checks.TOOLS,
    *javascript_checks.TOOLS,
    go.BUILD,
    rust.BUILD,
    rust.CLIPPY,
    java.BUILD,
    *elixir.CHECKERS,
    compilers.OTHERS,
)


def read_all(lines: Lines, named: Container[Tool] = ()) -> dict[Tool, Reading]:
    """What tests log is not read as a checker's, unless the command names that checker."""
    text = "\n".join(lines)
    found = {}
    outside_tests = list(lines)
    for tool in (*TEST_RUNNERS, *CHECKERS):
        own_lines = lines if tool in TEST_RUNNERS or tool in named else outside_tests
        if any(mark in text for mark in tool.marks) and (reading := tool.read(own_lines)):
            found[tool] = reading
            if tool in TEST_RUNNERS:
                outside_tests[reading.span.start : reading.span.stop] = [""] * len(reading.span)
    return found

"""A reader for each tool's output. Each is a pure function, and takes time linear in the number of lines."""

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

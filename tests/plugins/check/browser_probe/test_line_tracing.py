"""Tracing a script with no source map to a file's lines. The real stacks are in real_apps/test_visited_lines.py."""

import pytest

from vagus.plugins.check.browser_probe.browser.lines.blocks import Lines
from vagus.plugins.check.browser_probe.browser.lines.inline import inline_points
from vagus.plugins.check.browser_probe.browser.lines.unmapped import aligned_points, served_points


def lines_of(points):
    return {point.line for point in points if point.offset is not None}


def test_a_function_whose_blocks_were_not_counted_is_not_said_to_have_run():
    code, lines = "if (a) {\n  b();\n}", Lines()
    called = {"isBlockCoverage": False, "ranges": [{"startOffset": 0, "endOffset": len(code), "count": 1}]}
    lines.add(served_points(code, code), code, [called])
    assert lines.ran() == lines.skipped() == ()


def test_a_file_is_traced_whichever_line_ends_it_is_served_with():
    assert lines_of(served_points("a();\r\n// b\r\nc(/\\/*/);\r\nd();", "a();\n// b\nc(/\\/*/);\nd();")) == {1, 3, 4}


@pytest.mark.parametrize("served", ["a();\nb(1 - 2);\n", "a();\n", "a();\nb(1 + 2);\nc();\n"])
def test_a_script_that_is_older_than_its_file_is_not_traced(served):
    assert served_points(served, "a();\nb(1 + 2);\n") == []


def test_a_bundled_line_that_differs_from_the_file_is_not_traced():
    text = 'import add from "./add.js";\nexport const a = add(1);\nconst b = a + 2;\n'
    code = 'const a = (0,_add_js__WEBPACK_IMPORTED_MODULE_0__["default"])(1);\nconst b = a - 2;\n'
    assert lines_of(aligned_points(code, text)) == {2}


@pytest.mark.parametrize(
    ("block", "lines"),
    [
        ("go(<%= id %>);\n<% if (a) { %>\nstop();\n<% } %>\nend();", {1, 5}),
        ("go(<?= $id ?>);\n<?php if ($a): ?>\nend();\n<?php endif ?>", {1, 3}),
        ("go({{id}});\n{{#if a}}\nstop();\n{{else}}\nend();\n{{/if}}", {1, 5}),
        ("go({{ id }});\nfinish();", set()),
        ("go(7);", set()),
        ("{{ anything }}", set()),
    ],
)
def test_an_inline_script_is_traced_to_a_template_that_could_have_printed_it(block, lines):
    assert lines_of(inline_points("go(7);\n\nend();\n", f"<script>{block}</script>")) == lines

import pytest

from vagus.plugins.check.shared.selectors import selectors_at

SHEET = [
    r".card {",
    r"  .title { color: #fff; }",
    r"  .body a.more {",
    r"    color: red;",
    r"  }",
    r"  margin: 0;",
    r"}",
    r"",
    r".bar,",
    r".foot {",
    r"  top: 0;",
    r"}",
    r"@media (min-width: 40.5em) {",
    r"  #view\:child {",
    r"    position: fixed;",
    r"  }",
    r"}",
]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (".title", [".title", ".card"]),
        ("color: red", [".more", ".body", ".card"]),
        ("margin", [".card"]),
        (".bar,", [".foot", ".bar"]),
        ("top: 0", [".foot", ".bar"]),
        ("@media", ["#view:child"]),
        ("fixed", ["#view:child"]),
    ],
)
def test_a_line_is_about_its_own_rule_and_those_around_it(text, names):
    line = next(number for number, written in enumerate(SHEET, 1) if text in written)
    assert selectors_at(SHEET, line) == names


def test_a_line_between_rules_or_in_an_empty_sheet_is_about_nothing():
    assert (selectors_at(SHEET, SHEET.index("") + 1), selectors_at([], 1)) == ([], [])

import pytest

from vagus.plugins.check.shared.selectors import selectors_at

SHEET = r""".card {
  .title { color: #fff; }
  .body a.more {
    color: red;
  }
  margin: 0;
}

.bar,
.foot {
  top: 0;
}
@media (min-width: 40.5em) {
  #view\:child {
    position: fixed;
  }
}"""
LINES = SHEET.split("\n")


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
    line = next(number for number, written in enumerate(LINES, 1) if text in written)
    assert selectors_at(LINES, line) == names


def test_a_line_between_rules_or_in_an_empty_sheet_is_about_nothing():
    assert (selectors_at(LINES, LINES.index("") + 1), selectors_at([], 1)) == ([], [])

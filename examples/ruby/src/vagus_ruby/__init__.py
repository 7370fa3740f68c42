"""Ruby for vagus. The names are those of the nodes in tree-sitter-ruby's grammar."""

import tree_sitter_ruby

from vagus import Language, hookimpl

RUBY = Language(
    name="ruby",
    suffixes=(".rb", ".rake"),
    grammar=tree_sitter_ruby.language,
    # For complexity, and for the definitions that search shows.
    functions=("method", "singleton_method"),
    lambdas=("block", "do_block", "lambda"),
    classes=("class", "module"),
    decisions=(
        *("if", "elsif", "unless", "if_modifier", "unless_modifier", "conditional", "when", "in_clause"),
        *("while", "until", "for", "while_modifier", "until_modifier", "rescue", "rescue_modifier"),
        *("&&", "||", "and", "or"),
    ),
    # For calls.
    calls=("call",),
    has_bare_calls=True,
    call_methods=("call",),
    members={"call": ("receiver", "method"), "scope_resolution": ("scope", "name")},
    names=("identifier", "constant"),
    declarations={"assignment": ("left", "right")},
    updates={"operator_assignment": ("left", "right")},
    # For patterns: what becomes of a call's result.
    wrappers=("parenthesized_statements",),
    statements=("program",),
    blocks=("body_statement", "block_body", "then", "else", "do", "begin", "ensure"),
    reads=("element_reference",),
    exits=("pair",),
    absences=("nil", "false"),
)


@hookimpl
def vagus_languages() -> list[Language]:
    return [RUBY]

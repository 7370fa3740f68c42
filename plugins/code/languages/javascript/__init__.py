"""JavaScript, TypeScript and TSX."""

from dataclasses import replace

import tree_sitter_javascript
import tree_sitter_typescript

from vagus.languages import Language
from vagus.plugins.code.languages.javascript.imports import NodeImports
from vagus.plugins.code.languages.javascript.reader import JavaScriptReader

JAVASCRIPT = Language(
    name="javascript",
    suffixes=(".js", ".jsx", ".mjs", ".cjs"),
    grammar=tree_sitter_javascript.language,
    family="javascript",
    title="JavaScript and TypeScript",
    capital_means="component",
    functions=(
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
    ),
    classes=("class_declaration", "class"),
    decisions=(
        *("if_statement", "ternary_expression", "switch_case", "catch_clause", "&&", "||", "??", "&&=", "||=", "??="),
        *("for_statement", "for_in_statement", "while_statement", "do_statement"),
    ),
    calls=("call_expression", "new_expression"),
    call_methods=("call", "apply"),
    members={"member_expression": ("object", "property")},
    names=("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    declarations={"variable_declarator": ("name", "value")},
    assignments={"assignment_expression": ("left", "right")},
    updates=dict.fromkeys(("augmented_assignment_expression", "for_in_statement"), ("left", "right")),
    properties={"pair": ("key", "value"), "field_definition": ("property", "value")},
    awaits=("await_expression",),
    reads=("subscript_expression",),
    exits=("return_statement", "yield_expression", "pair", "object"),
    absences=("null", "undefined", "false"),
    tries=("try_statement",),
    reader=JavaScriptReader,
    imports=NodeImports,
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    grammar=tree_sitter_typescript.language_typescript,
    classes=(*JAVASCRIPT.classes, "abstract_class_declaration", "interface_declaration", "type_alias_declaration"),
    properties={"pair": ("key", "value"), "public_field_definition": ("name", "value")},
    casts=("as_expression", "satisfies_expression", "non_null_expression"),
)
TSX = replace(TYPESCRIPT, name="tsx", suffixes=(".tsx",), grammar=tree_sitter_typescript.language_tsx)

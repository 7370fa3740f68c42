"""Which lines can run. In each sample, those that can are marked with a leading `>`."""

import pytest

from vagus.plugins.check.shared.runnable import runnable_lines

SAMPLES = {
    "app.py": '''\
 """A docstring
 of two lines."""
 # a comment

>if TYPE_CHECKING:
     from shop import Book
>else:
>    Book = None
 @overload
 def price(book: int) -> int: ...
>def price(
>    book: Book,  # the comment is not the line
 ):
     "Its docstring."
>    f"{log()}"
>    return """
># not a comment
>)
>"""
''',
    "cart.ts": """\
 import type { Book } from "./book";
>import {
>  total,
   type Price,
>} from "./prices";
 /** Several
  * lines. */
 export interface Cart {
   books: Book[];
 }
 export type Id =
   | string;
 declare const VERSION: string;
 export function add(id: string): void;
>export function add(id: Id, options: {
   quiet: boolean;
 }) {
>  const type = `
>// not a comment
>`;
 }
>enum Size { Small }
""",
    "Row.tsx": """\
>const Row = () => (
   <>
     {/* a comment */}
>    <b>Title</b>
   </>
 );
""",
    "Row.vue": """\
 <template>
   <!-- a
   comment -->
>  <template v-if="open">{{ title }}</template>
 </template>
 <script setup lang="ts">
 interface Props { title: string }
>const open = ref(true);
 </script>
 <style scoped>
 b { color: red }
 </style>
""",
    "Row.svelte": """\
 <script>
   // a comment
>  let { book } = $props();
 </script>
>{#if book}
>  <b>{book.title}</b>
>{/if}
""",
    "page.html": """\
 {# a comment #}
 {% comment %}
 {{ old }}
 {% endcomment %}
 <!-- a comment -->
><!-- {{ still.evaluated }} -->
><p>{{ title }}</p>
""",
    "Shop.java": """\
 // a comment
 /* and
    another */
>String all = "/* not one";
>int x = 1
>    * 2;
""",
    "main.rs": ">#[derive(Debug)]\n /// a comment\n>struct Book;\n",
    "shop.rb": " # a comment\n\n>puts 1\n",
    "unknown.xyz": "\n>anything\n",
    "types.d.ts": " export const version: string;\n",
    "shop.pyi": " def price() -> int: ...\n",
}


@pytest.mark.parametrize("path", SAMPLES)
def test_only_lines_that_can_run_are_kept(path):
    lines = SAMPLES[path].split("\n")
    text = "\n".join(line[1:] for line in lines)
    marked = tuple(number for number, line in enumerate(lines, 1) if line.startswith(">"))
    assert runnable_lines(path, text, range(len(lines) + 3)) == marked


def test_a_bracket_counts_in_a_file_that_does_not_parse():
    assert runnable_lines("app.js", "function f() {\n}\n}\n", [3]) == (3,)


def test_wide_characters_and_windows_line_ends_move_no_line():
    assert runnable_lines("app.py", "# 你好\r\nx = '你好'\r\n\r\n# é\r\ny = 1\r\n", range(1, 6)) == (2, 5)

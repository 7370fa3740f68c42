"""Single-file components. Their scripts, and the expressions in their markup, are parsed as one TypeScript file."""

from dataclasses import replace

from vagus.plugins.code.languages.components import svelte, vue
from vagus.plugins.code.languages.components.reader import ComponentReader
from vagus.plugins.code.languages.javascript import TSX

VUE = replace(TSX, name="vue", suffixes=(".vue",), reader=ComponentReader, extract=vue.extract)
SVELTE = replace(TSX, name="svelte", suffixes=(".svelte",), reader=ComponentReader, extract=svelte.extract)

"""The built-in languages. Each module says what its grammar's nodes mean, and how its names and imports resolve."""

import vagus


@vagus.hookimpl
def vagus_languages() -> "list[vagus.Language]":
    from vagus.plugins.code.languages import components, go, java, javascript, python, rust

    return [
        python.PYTHON,
        *(javascript.JAVASCRIPT, javascript.TYPESCRIPT, javascript.TSX, components.VUE, components.SVELTE),
        *(go.GO, rust.RUST, java.JAVA),
    ]

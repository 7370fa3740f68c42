"""Parses each version of a source file once, and caches what complexity, patterns and the index need of it."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.code.code_parser.actor import CodeParser

    return [CodeParser]

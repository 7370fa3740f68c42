"""Parses each version of a source file once, and caches what complexity, patterns and the index need of it."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.code.code_parser.actor import CodeParser
    from vagus.plugins.toolkit.needs import warn_without

    return [CodeParser, warn_without("languages", say("without.languages", "code_parser reads no built-in language"))]

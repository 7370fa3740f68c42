"""The terms by which lessons are compared: their own words, and the ideas that the glossary knows them for."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from vagus.plugins.lessons.experience_collector.lexicon import HAN
from vagus.plugins.toolkit.search.ranking import STOP_WORDS, stem, tokenize

#: An idea's term starts with this, which no word does.
IDEA = "~"

_WORD = re.compile(rf"[^\W{HAN}]+|[{HAN}]+")
_LATIN = re.compile(r"[a-z0-9]+")
_HAN_RUN = re.compile(f"[{HAN}]+")
_CHINESE_FILLER = re.compile(
    "为什么|怎么样|怎么|怎样|如何|什么|一下|一个|这个|那个|我们|帮我|应该|应当|可以|需要|[的了吗呢吧啊是在和把就都也]"
)
_FILLER = STOP_WORDS | {"s", "t", "ll", "ve", "re"}
_PLATFORMS = """
python javascript typescript java kotlin swift golang rust ruby php scala dart elixir bash shell powershell sql html css
node nodejs node.js deno bun react vue angular svelte next.js nextjs nuxt express django flask fastapi rails laravel
spring boot flutter android ios electron tailwind redux vite webpack babel eslint prettier npm pnpm yarn pip poetry
gradle maven cargo pytest jest vitest playwright cypress selenium junit pandas numpy pytorch tensorflow spark pyspark
airflow jupyter postgres postgresql psql mysql sqlite mongodb redis elasticsearch kafka rabbitmq graphql grpc nginx
apache docker dockerfile compose kubernetes k8s kubectl helm terraform ansible jenkins git github gitlab actions aws
azure gcp lambda s3 linux ubuntu macos windows chrome safari firefox stripe prometheus grafana sentry
"""
_PLATFORM = re.compile(
    rf"(?<![a-z0-9_])(?:{'|'.join(map(re.escape, _PLATFORMS.split()))})(?![a-z0-9_])|微信|小程序", re.I
)


def content_terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order. Chinese gives pairs of characters."""
    words = _WORD.findall(_CHINESE_FILLER.sub(" ", text))
    return tokenize(" ".join(word for word in words if word.lower() not in _FILLER))


def ideas(text: str) -> dict[str, str]:
    """The glossary's ideas in a text, each with the words that stood for it."""
    names, chinese, openers = _glossary()
    found = {names[word]: word for word in chinese.findall(text)}
    words = _LATIN.findall(text.lower())
    stems = [_stem(word) for word in words]
    for position, first in enumerate(stems):
        for length in openers.get(first, ()):
            if name := names.get(" ".join(stems[position : position + length])):
                found[name] = " ".join(words[position : position + length])
                break
    return found


def in_english(text: str) -> str:
    """The text with its Chinese reduced to the names of its ideas, for a model that reads only English."""
    names, chinese, _ = _glossary()
    return _HAN_RUN.sub(lambda run: f" {' '.join(names[word][1:] for word in chinese.findall(run[0]))} ", text)


_stem = lru_cache(maxsize=50_000)(stem)


@cache
def _glossary() -> tuple[dict[str, str], re.Pattern[str], dict[str, list[int]]]:
    """Each phrase's idea; a pattern for the Chinese phrases; and the lengths of the English ones, by first word."""
    names: dict[str, str] = {}
    openers: dict[str, list[int]] = {}
    for line in files(__package__).joinpath("glossary.txt").read_text(encoding="utf-8").splitlines():
        phrases = [] if line.startswith("#") else line.split(", ")
        for phrase in phrases:
            stems = [stem(word) for word in phrase.split()] if phrase.isascii() else [phrase]
            names[" ".join(stems)] = IDEA + phrases[0]
            openers[stems[0]] = sorted({len(stems), *openers.get(stems[0], ())}, reverse=True)
    chinese = sorted((phrase for phrase in names if not phrase.isascii()), key=len, reverse=True)
    return names, re.compile("|".join(chinese)), openers


def without_platforms(text: str) -> str:
    """A prompt and a lesson that name the same language, framework or service are not yet about the same thing."""
    return _PLATFORM.sub(" ", text)

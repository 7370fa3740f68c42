"""What a prompt is about, from four kinds of signal, and the few files that it probably concerns."""

import re
from collections.abc import Iterator, Sequence

from vagus import Actor, answers
from vagus.bus.topics.incidents import Incident, ListIncidents
from vagus.bus.topics.index import FileMatch, FindSymbols, Intent, MatchFiles, ReadIntent, RelevantFile, Signal, Symbols
from vagus.plugins.code.shared.features import FEATURE_DISABLED, disabled_message, is_enabled
from vagus.plugins.toolkit.search.mentions import code_names, file_names
from vagus.plugins.toolkit.search.ranking import query_terms
from vagus.text import quoted

READ_CHARS = 8000
MOST_FILES = 5
#: A name that more files define points at none of them.
MOST_HOMES = 2
#: A file found by words alone must hold this many of them, and this share, and stand this near the best.
LEAST_TERMS, LEAST_SHARE, NEAR_BEST = 2, 0.5, 0.8

_ASKS = {
    "fix": (0.9, r"fix\w*|debug\w*|repair|resolve|bugs?|troubleshoot", "修复|修一下|修好|调试|排查|解决"),
    "build": (0.8, r"add|implement|create|build|write|support|introduce", "添加|新增|增加|实现|创建|编写|支持"),
    "change": (0.8, r"refactor\w*|rename|change|update|remove|delete|replace|move|optimi[sz]e|improve|migrate|make",
               "重构|修改|更新|删除|替换|优化|改进|迁移|重命名|改成"),
    "test": (0.7, r"tests?|review|verify|check", "测试|审查|检查|验证"),
    "explain": (0.6, r"explain|where|why|find|show|how (?:does|do|is|can)|what (?:does|is|calls)|who calls",
                "解释|在哪|哪里|为什么|查找|怎么|如何|分析"),
}  # fmt: skip
_ASKING = {name: (weight, re.compile(rf"\b(?:{en})\b|{zh}", re.I | re.A)) for name, (weight, en, zh) in _ASKS.items()}
_SYMPTOM = re.compile(
    r"\b(?:\w*error|\w*exception|crash\w*|fail\w*|broken?|breaks|wrong|blank|slow|hangs?|undefined|does nothing"
    r"|(?:not|n't|stopped) work\w*)\b|报错|错误|异常|崩溃|失败|白屏|不工作|没反应|卡住|不对",
    re.I | re.A,
)
_CHAT = re.compile(
    r"\b(?:hi|hello|hey|thanks?|thank|you|thx|ok(?:ay)?|yes|yeah|yep|no|nope|sure|great|good|nice|cool|perfect|awesome"
    r"|lgtm|looks?|sounds?|please|go|ahead|on|continue|proceed|bye|morning|afternoon|evening|night|how|are|is|it|that"
    r"|this|s|the|a|so|very|much|lot|job|work|works|well|done|there|doing|today|what|up|weather|tell|me|joke|who|do|now"
    r"|all|for|your|help|day|have|see|later|i|m|got|and|to)\b"
    r"|你好|您好|谢谢|多谢|感谢|好的|可以|继续|不错|很好|再见|早上好|晚上好|晚安|辛苦|是的|没问题|今天|天气|怎么样|[好嗯啊吗呢了你哈吧的]|[\W_]",
    re.I,
)


class IntentReader(Actor):
    @answers(ReadIntent)
    async def read(self, query: ReadIntent) -> Intent:
        if not is_enabled(self.project.root, "intent_analysis"):
            message = disabled_message("intent_analysis").text
            return Intent(query.prompt, warnings=(message,), error=FEATURE_DISABLED, message=message)
        text = query.prompt[:READ_CHARS]
        if not _CHAT.sub("", text):
            return Intent(query.prompt, small_talk=True)
        wait = not self.project.daemon
        names = [*code_names(text), *filter(None, [query.function])]
        positions = ((query.file, query.line),) if query.file and query.line else ()
        known = await self.ask(FindSymbols(tuple(names), positions, tuple(file_names(text)), wait))
        matches = (await self.ask(MatchFiles(text, 3, ("source",), wait))).files
        listed = await self.try_ask(ListIncidents(limit=10), timeout=None if wait else 0.1)
        incidents = [one for one in listed.incidents if not one.noise] if listed else []
        found = [*_explicit(text), *_implicit(query, text, incidents), *_code(query, known), *_historical(query, text)]
        signals = tuple(dict.fromkeys(signal for signal, _ in found))
        files: dict[str, RelevantFile] = {}
        by_weight = sorted(found, key=lambda pair: -pair[0].weight)
        for file in [*(file for _, file in by_weight if file), *(_by_words(text, matches) if signals else ())]:
            files.setdefault(file.path, file)
        weights = dict.fromkeys(("explicit", "implicit", "historical", "code"), 0.0)
        for signal in signals:
            weights[signal.type] = max(weights[signal.type], signal.weight)
        dominant = max(signals, key=lambda signal: signal.weight).type if signals else None
        total = round(sum(weights.values()), 2)
        return Intent(query.prompt, signals, tuple(files.values())[:MOST_FILES], False, weights, total, dominant)


def signal_lines(intent: Intent) -> list[str]:
    """A line for each of the four kinds, under its label."""
    lines = []
    for kind in intent.weights:
        signals = [f"{quoted(one.match)} {one.weight:g}" for one in intent.signals if one.type == kind]
        lines.append(f"{kind}: {', '.join(signals) or 'none'}")
    return lines


Found = Iterator[tuple[Signal, RelevantFile | None]]


def _explicit(text: str) -> Found:
    for name, (weight, pattern) in _ASKING.items():
        if word := pattern.search(text):
            yield Signal("explicit", weight, word[0], f"the prompt asks to {name}"), None
    if word := _SYMPTOM.search(text):
        yield Signal("explicit", 0.7, word[0], "the prompt reports a symptom"), None


def _implicit(query: ReadIntent, text: str, incidents: Sequence[Incident]) -> Found:
    if query.file:
        file = RelevantFile(query.file, "the file at hand", query.function, query.line)
        yield Signal("implicit", 0.6, query.file, "the file at hand"), file
    terms = set(query_terms(text))
    troubled = bool(_SYMPTOM.search(text) or _ASKING["fix"][1].search(text))
    for incident in incidents[:3]:
        place = incident.location
        named = f"{incident.message} {incident.action.name if incident.action else ''} {place.file if place else ''}"
        related = len(terms.intersection(query_terms(named))) >= (1 if troubled else 2)
        weight = 0.85 if related else 0.5 if troubled else 0.2
        file_of = RelevantFile(place.file, "has an open incident", place.function, place.line) if place else None
        yield (
            Signal("implicit", weight, incident.message[:120], f"open incident {incident.id}"),
            file_of if weight >= 0.5 else None,
        )


def _code(query: ReadIntent, known: Symbols) -> Found:
    for path in known.paths[:MOST_FILES]:
        yield Signal("code", 0.95, path, "a path in the index"), RelevantFile(path, "named in the prompt")
    for name in dict.fromkeys(symbol.name.rpartition(".")[2] for symbol in known.symbols):
        homes = [one for one in known.symbols if one.name.rpartition(".")[2] == name and one.kind != "field"]
        homes = [one for one in homes if one.role == "source"] or homes
        for home in homes[:MOST_HOMES]:
            clear = len({one.path for one in homes}) <= MOST_HOMES
            file = RelevantFile(home.path, f"defines {home.name}", home.name, home.line) if clear else None
            yield Signal("code", 0.9 if clear else 0.4, home.name, f"{home.path}:{home.line}"), file
    if query.function and not any(one.name.endswith(query.function) for one in known.symbols):
        yield Signal("code", 0.7, query.function, "the function at hand"), None


def _historical(query: ReadIntent, text: str) -> Found:
    terms = set(query_terms(text))
    for earlier in query.earlier_prompts[:-4:-1]:
        shared = terms.intersection(query_terms(earlier[:READ_CHARS]))
        weight = round(0.2 + 0.5 * len(shared) / max(len(terms), 1), 2)
        yield Signal("historical", weight, " ".join(earlier[:200].split())[:80], "an earlier prompt"), None
    for path in query.edited_files[:-4:-1]:
        related = bool(terms.intersection(query_terms(path.rpartition("/")[2].partition(".")[0])))
        file = RelevantFile(path, "edited in this conversation") if related else None
        yield Signal("historical", 0.6 if related else 0.3, path, "an earlier edit"), file


def _by_words(text: str, matches: Sequence[FileMatch]) -> Iterator[RelevantFile]:
    for _, pattern in _ASKING.values():
        text = pattern.sub(" ", text)
    terms = set(query_terms(text))
    for match in matches:
        held = len(terms.intersection(match.terms))
        named = match.path_score > 0 or match.name_score > 0
        if named and held >= max(LEAST_TERMS, LEAST_SHARE * len(terms)) and match.score >= NEAR_BEST * matches[0].score:
            yield RelevantFile(match.path, "matches the prompt's words", match.symbol, match.line_range[0])

"""A lesson as Markdown: ours, LingXi's, or one that a person wrote."""

import re
from collections import defaultdict

from vagus import Value
from vagus.plugins.lessons.experience_collector.markdown import escape, unescape
from vagus.plugins.lessons.experience_collector.proposal import Proposal, one_line, printable, shorten

TITLE_LENGTH = 100

#: What a heading or a bold label stands for, by a word in it. The first match counts.
_PARTS = {
    "alternatives": "alternative|rejected|备选|替代|拒绝|放弃",
    "shape": "decision shape|判断结构",
    "decision": "decision|决策|判断$",
    "signal": "signal|evidence|信号|证据",
    "trigger": "when|trigger|触发",
    "verify": "verif|校验|验证",
    "errors": "^errors?\\b|报错|错误信息",
    "symptom": "symptom|root cause|现象|根因",
    "solution": "fix|solution|解决",
    "pointers": "pointer|^files?$|指针",
    "status": "^status|^状态",
    "replaced_by": "^replaced ?by",
    "replaces": "^replaces",
}
_PATTERNS = {part: re.compile(words, re.IGNORECASE) for part, words in _PARTS.items()}
_LABELLED = ("decision", "alternatives", "signal", "status", "replaces", "replaced_by")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]*(\S.*)")
_LABEL = re.compile(r"(?:[-*+>] +)?(?:\*\*([^*]{1,40}?)(?:[:：]\*\*|\*\* ?[:：])|([\w ]{1,25})[:：](?= |$))\s*(.*)")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,3}[.)])\s+")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_LINK = re.compile(r"\[([^\]\n]+)\]\(<?([^)>\n]+)>?\)")


class Written(Value):
    """What a lesson's file says."""

    title: str
    proposal: Proposal
    deprecated: bool = False
    replaces: tuple[str, ...] = ()
    replaced_by: tuple[str, ...] = ()


def parse_lesson(text: str, fallback_title: str) -> Written:
    parts: dict[str, list[str]] = defaultdict(list)
    title, section, current, fence, depth = "", "", "notes", "", 6
    for line in printable(text).split("\n"):
        opener = _FENCE.match(line)
        if fence or opener:
            if opener and opener[1].startswith(fence):
                fence = "" if fence else opener[1]
            parts[current].append(line)
        elif heading := _HEADING.fullmatch(line.rstrip()):
            words, level = heading[2].strip("# "), len(heading[1])
            if not title and not section and (level == 1 or not _part_named(words)):
                title = words
            elif (part := _part_named(words)) or level <= depth:
                section = current = part or "notes"
                depth = level
        elif (
            section in ("", "shape")
            and not (current == "alternatives" and line.startswith("  - "))
            and (label := _LABEL.fullmatch(line.strip()))
            and (part := _part_named(label[1] or label[2]))
        ):
            current = part if part in _LABELLED or not section else current
            parts[current].append(unescape(label[3]))
        elif line.strip() != "---":
            parts[current].append(unescape(line))
    title = unescape(title) or fallback_title
    proposal = Proposal(
        decision=_joined(parts["decision"]) or title,
        alternatives=_items(parts["alternatives"]),
        signal=_joined(parts["signal"]),
        trigger=_joined(parts["trigger"]),
        solution="\n".join(parts["solution"]).strip(),
        verify="\n".join(parts["verify"]).strip(),
        pointers=tuple(filter(None, (path for item in _items(parts["pointers"]) for path in _pointers_in(item)))),
        errors=tuple(item.strip("` ") for item in _items(parts["errors"]) if not _FENCE.match(item)),
        notes=_joined([*parts["symptom"], *parts["notes"], *parts["shape"]]),
    )
    deprecated = _joined(parts["status"]).strip("`*\"' ").lower().startswith(("deprecated", "已废弃", "废弃"))
    replaces, replaced_by = tags_in(_joined(parts["replaces"])), tags_in(_joined(parts["replaced_by"]))
    return Written(title, proposal, deprecated, replaces, replaced_by)


def write_lesson(proposal: Proposal, replaces: tuple[str, ...] = ()) -> str:
    head = [f"# {_inline(shorten(proposal.decision or proposal.summary, TITLE_LENGTH))}"]
    if replaces:
        head.append(f"**Replaces**: {_links(replaces)}")
    return "\n\n".join([*head, *_sections(proposal, "##", always=True)]) + "\n"


def with_merged(text: str, proposal: Proposal) -> str:
    """A near-repeat goes below what is there, so that no hand edit is touched."""
    lines = [
        f"- Also decided: {_inline(proposal.decision)}",
        *(f"- Also turned down: {_inline(one)}" for one in proposal.alternatives),
        f"- Also observed: {_inline(proposal.signal)}",
    ]
    added = ["## Seen again", "\n".join(lines), *_sections(proposal, "###", always=False)]
    return "\n\n".join([text.removesuffix("\n"), *added]) + "\n"


def with_deprecation(text: str, successor: str) -> str:
    lines = [line for line in text.split("\n") if not re.match(r"(?i)[-*> ]*status\W{1,4}active\W*$", line)]
    title = next((at + 1 for at, line in enumerate(lines) if line.startswith("# ")), 0)
    notice = ["", "**Status**: deprecated", "", f"**Replaced by**: {_links((successor,))}"]
    return "\n".join([*lines[:title], *notice, *lines[title:]])


def tags_in(text: str) -> tuple[str, ...]:
    plain = _LINK.sub(r"\1", text)
    return tuple(tag for part in re.split(r"[,;，、]", plain) if (tag := part.strip(" `-.")))


def _sections(proposal: Proposal, level: str, *, always: bool) -> list[str]:
    shape = [
        f"- **Decision being made**: {_inline(proposal.decision)}",
        "- **Alternatives rejected**:",
        *(f"  - {_inline(one)}" for one in proposal.alternatives),
        f"- **Discriminating signal**: {_inline(proposal.signal)}",
    ]
    sections = {
        "When to load": escape(proposal.trigger),
        "Fix": escape(proposal.solution),
        "How to verify": escape(proposal.verify),
        "Pointers": "\n".join(f"- `{one.replace('`', '')}`" for one in proposal.pointers),
        "Decision shape": "\n".join(shape) if always else "",
        "Errors": "\n".join(f"- {_inline(one)}" for one in proposal.errors),
        "Notes": escape(proposal.notes),
    }
    return [
        f"{level} {heading}\n\n{body}".rstrip()
        for heading, body in sections.items()
        if body or (always and heading not in ("Errors", "Notes"))
    ]


def _inline(text: str) -> str:
    return escape(one_line(text))


def _links(tags: tuple[str, ...]) -> str:
    return ", ".join(f"[{escape(tag)}](<{re.sub('[<>]', '', tag)}.md>)" for tag in tags)


def _part_named(words: str) -> str | None:
    return next((part for part, pattern in _PATTERNS.items() if pattern.search(words)), None)


def _items(lines: list[str]) -> tuple[str, ...]:
    bare = (line[bullet.end() :] if (bullet := _BULLET.match(line)) else line for line in lines)
    return tuple(filter(None, (one_line(line) for line in bare)))


def _joined(lines: list[str]) -> str:
    return "; ".join(_items(lines))


def _pointers_in(item: str) -> list[str]:
    quoted = re.findall(r"`([^`]+)`", item) or [target for _, target in _LINK.findall(item)]
    return quoted or [part.strip() for part in re.split(r"：|: | - | — | \(|（", item)[0].split(", ")]

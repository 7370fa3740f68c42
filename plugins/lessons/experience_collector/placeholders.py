"""Tells a field that was filled in from one that still holds its template.

A template talks about the form ("the evidence", "option A"), where a filled field talks about the work. So the test
is what remains once slots and the form's own words are taken out. ``Vec<T>`` and "N/A came back as NaN" leave plenty.
"""

import re

from vagus.bus.topics.sentences import Sentence, say
from vagus.plugins.lessons.experience_collector.lexicon import Lexicon, size
from vagus.plugins.lessons.experience_collector.proposal import Proposal

#: A field is a template by itself when this much of it is about the form.
ALL_FORM = 0.85
#: Or when this much is, in this many fields at once.
MUCH_FORM, MANY_FIELDS = 0.5, 3
#: A sentence with more words than this around its slots is about the slots, as in a lesson on a template engine.
WORDS_AROUND_SLOTS = 6

_FORM = Lexicon("""
decision decide choice choose chose chosen pick option alternative approach solution solve signal evidence trigger
verify verification confirm pointer reason rationale why because reject drop discard abandon dismiss consider adopt
trade off tradeoff describe description explain explanation state list summarise summarize summary write fill insert
enter put provide replace mention name brief briefly short sentence line example sample placeholder template text field
situation scenario context circumstance case condition apply applicable lesson recall remember relevant related
observable observe observation fact symptom measurement metric threshold value number error message failing tip settle
led lead made make making take took taken final finally actual actually suitable step expected result outcome check work
use used go goes thing something problem issue judge judgment judgement weigh turned down instead concrete specific path
file doc way method first second another foo bar baz lorem ipsum dolor sit amet x y z b c n xx xxx yyy zzz 1 2 tbd tbc
todo fixme na none null nil unknown nothing later pending see above below ditto determined added yet particular
meaningful straightforward evaluate behind real really obvious available needed recorded noted given convinced prove
决策 决定 判断 选择 选定 选项 取舍 权衡 方案 做法 办法 方法 方式 备选 候选 替代 其他 其它 别的 信号 证据 依据 理由 原因
因为 触发 条件 场景 情况 情形 时机 现象 验证 校验 确认 步骤 结果 期望 预期 指针 放弃 否掉 否决 拒绝 排除 采用 采纳 考虑
填写 填入 描述 说明 简述 列出 写明 写下 写出 写清 补充 此处 这里 示例 例如 比如 举例 占位 模板 一句话 简要 具体 最终
最后 本次 这次 经验 想起 应当 应该 适用 什么 哪些 怎样 怎么 如何 为何 之间 促成 促使 观测 观察 风险 失败 报错 指标 数字
有效 生效 相关 文件 路径 代码位置 问题 解决 内容 暂无 暂时 待定 未知 不详 同上 见上 后续 稍后 以后 没有 特别 特殊 明显
实现 修复 接口 边界 请 待 无 略 某 甲 乙 丙 原 新 不 没 未 做 写 用 到 条 项 段 几 每 时 下 中 再 选 填 补 二
""")
_SLOT = re.compile(
    r"\{\{[^{}]{0,80}\}\}|\$?\{[^{}]{1,80}\}|(?<![A-Za-z0-9])<[^<>]{1,120}>|\[[^\[\]]{1,120}\]|【[^【】]{0,80}】"
    r"|〈[^〈〉]{0,80}〉|%[A-Za-z_]{2,40}%|\$[A-Z_]{3,40}|_{3,}|×{2,}|(?i:(?<![a-z])x{3,}(?![a-z]))|某某"
)
_DEFERRED = re.compile(
    r"(?i)\W*(?:(?:tbd|tbc|todo|fixme)\s*[:：(,-]|n/a\s*[:(,—–-]|not applicable|to be (?:determined|decided"
    r"|filled|added)"
    r"|lorem ipsum|待(?:补充|填写|定)|请(?:在此|填写|描述|补充)|此处|在此(?:填写|描述))"
)
_DENIED = re.compile(
    r"(?i)\W*(?:(?:there (?:was|were|is|are) |i |we )?(?:no|none|did not|didn't|nothing)\b[\w ]{0,24}"
    r"\b(?:alternatives?|(?:other|real) (?:options?|approach\w*|way|choice)|considered|evaluated"
    r"|(?:particular|specific)"
    r"|consider (?:any|other))\b"
    r"|(?:本次|这次|当时)?(?:并?没有?|暂?无|未)(?:什么)?(?:考虑|评估|对比|其他|其它|别的|备选|特别|特殊|具体))"
)
_NAMES = {
    "decision": say("lessons.decision", "decision"),
    "alternatives": say("lessons.alternatives", "alternatives"),
    "signal": say("lessons.signal", "signal"),
    "solution": say("lessons.solution", "solution"),
    "verify": say("lessons.verify", "verify"),
}


def unfilled_fields(proposal: Proposal) -> dict[str, Sentence]:
    """For each of the five main fields that says nothing, why it counts as missing."""
    texts = {
        "decision": (proposal.decision,),
        "alternatives": proposal.alternatives,
        "signal": (proposal.signal,),
        "solution": (proposal.solution,),
        "verify": (proposal.verify,),
        "trigger": (proposal.trigger,),
    }
    slotted = sum(any(map(_has_open_slot, items)) for items in texts.values()) > 1
    formal = sum(_FORM.share(" ".join(items)) >= MUCH_FORM for items in texts.values()) >= MANY_FIELDS
    unfilled = {}
    for name, items in texts.items():
        if name == "trigger":
            continue
        if not any(items):
            unfilled[name] = say("lessons.absent", "{0} is absent", _NAMES[name])
        elif all(_is_template(item, slotted, formal) for item in items):
            unfilled[name] = say("lessons.placeholder", "{0} is a placeholder", _NAMES[name])
    return unfilled


def _has_open_slot(text: str) -> bool:
    return any(slot == text or not size(slot) or _FORM.share(slot) >= MUCH_FORM for slot in _SLOT.findall(text))


def _is_template(text: str, slotted: bool, formal: bool) -> bool:
    if not _FORM.rest(text) or _DEFERRED.match(text):
        return True
    if _has_open_slot(text):
        around = _FORM.rest(_SLOT.sub(" ", text))
        if (slotted and around <= WORDS_AROUND_SLOTS) or (not around and _FORM.found(text)):
            return True
    if _DENIED.match(text) and _FORM.share(text) >= MUCH_FORM:
        return True
    return _FORM.share(text) >= (MUCH_FORM if formal else ALL_FORM)

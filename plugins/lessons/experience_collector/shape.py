"""Weighs whether a candidate shows how to judge.

A judgment has three parts: a choice, a real rival, and an observation that told them apart. Each rule here reads one
field for the part that it should play, and quotes what it found. One fault filters only if nothing speaks for it.
"""

import re
from collections.abc import Iterator

from vagus import Value
from vagus.bus.topics.sentences import Sentence, say
from vagus.plugins.lessons.experience_collector.lexicon import Lexicon, size
from vagus.plugins.lessons.experience_collector.proposal import Proposal, shorten
from vagus.plugins.lessons.experience_collector.terms import content_terms


class Finding(Value):
    """A piece of evidence. A positive weight speaks for a judgment; a negative one for the ``kind`` of junk."""

    weight: float
    says: Sentence
    kind: Sentence | None = None


STEP_LOG = say("lessons.step_log", "a log of steps")
PLATITUDE = say("lessons.platitude", "general advice")
CIRCULAR = say("lessons.circular", "a circular argument")
ERRAND = say("lessons.errand", "a one-off errand")

_PAST = (
    r"(?:(?!(?:need|embed|feed|seed|speed|shed|proceed|exceed|red)\b)[a-z]+ed"
    r"|ran|wrote|rewrote|built|rebuilt|made|did|took|sent|went|got|began|told|gave|found|kept|left|threw|broke|saw)"
)
_REPORT = re.compile(
    rf"(?i)^(?:(?:i|we|just|first|then|today|also|successfully),? )*"
    rf"(?!(?:decided|opted|picked|preferred|settled|kept)\b){_PAST}\b(?! \w+ (?:are|is|must|should|need|go"
    r"|stay|belong))"
    r"|\b(?:ha(?:s|ve) been|(?:is|are) now|was|were) \w+ed\b|\b(?:is|are) (?:now )?(?:done|complete|finished"
    r"|ready|merged|live)\b"
    r"|\bon track\b|\d+ ?% (?:done|complete)"
    r"|已经?(?:完成|全部|提交|合并|上线|发布|部署|修复|处理|更新|通过)|完毕|[做写改修跑]完|^完成|^今[天日]|^本周|进度"
    r"|(?<![为除不多少忘])了(?![解就再才])"
)
_PAST_VERB = re.compile(rf"(?i)(?:^|[,;.] |\b(?:and|then|first|finally|i|we) ){_PAST}\b")
_SEQUENCE = re.compile(
    r"(?i)(?:^|\s)\d[.)、](?!\d)|\b(?:then|afterwards|finally|step \d)\b|然后|接着|随后|最后|第[一二三]步|[①②③④]"
)

_DOING_NOTHING = re.compile(
    r"(?i)^(?:not?\b|do(?:ing)? no(?:t|thing)|don't|leav|skip|ignor|omit|postpon|defer|stay|remain|without|neglect"
    r"|keep(?:ing)? (?:it|them|things|the (?:old|current|existing|previous|original))\b"
    r"|先?暂?不|没有|忽[视略]|跳过|缺[乏少]|保持(?:原|现|不变)|维持|保留(?:原|旧|现)|沿用)"
)
_ANOTHER_TIME = re.compile(
    r"(?i)\b(?:tomorrow|later|afterwards?|next (?:week|sprint|time)|after lunch|(?:mon|tues|wednes|thurs|fri)day"
    r"|(?:other|opposite|reverse|different) order)\b|\w+ing\b.{0,40}\bfirst$"
    r"|明天|下周|下次|稍后|晚点|以后再|之后再|改天|下个迭代|周[一二三四五]再|^先.{1,12}再"
)
_MORE_WORK = re.compile(
    r"(?i)^(?:also|then|next|additionally|i also|after that)\b|^(?:另外|还|顺便|顺手|同时也|然后|接着|也).*了"
    rf"|^{_PAST} the\b"
)
_OPTION_END = re.compile(r"[(（:：;；，。—]|, |\. | - | because | since | but ")

_ASKED = re.compile(
    r"(?i)\b(?:ask(?:ed|s)|requested|told (?:me|us)|assigned|mentioned|pointed (?:it )?out|wanted|said (?:so"
    r"|to)|prefers|preferred|liked"
    r"|tickets?|jira|sprint|backlog|stand-?up|checklist|to-?do list|in slack|the task|(?:spec|mock-?up|design"
    r"|plan) (?:says|lists|said|shows))\b"
    r"|(?:用户|产品|经理|领导|老板|同事|同学|设计师?|运营|客户|组长|测试|评审人?|法务).{0,4}(?:说|要求|让|提出|提到|提了|指出|希望|通知)"
    r"|需求(?:文档|单|里)|工单|排期|看板|迭代|任务(?:单|要求|列表)|群里|设计稿|站会"
)
_ROUTINE = re.compile(
    r"(?i)\b(?:pass(?:ed|es|ing)?|succe(?:eded|ss|ssful|ssfully)|complet(?:ed|e)|finished|green|approv\w+"
    r"|merged|done|as expected"
    r"|usual|up to date|exit(?:ed)? (?:with )?(?:code )?0|(?:no|0|zero|without) (?:\w+ )?(?:errors?|fail\w+"
    r"|warnings?|issues?|conflicts?|problems?))\b"
    r"|成功|通过|完成|完毕|正常|顺利|全绿|(?:没有|无)(?:任何)?(?:报错|异常|问题|冲突|告警)"
)
_TROUBLE = Lexicon("""
fail failure error exception crash panic hang hung stall stuck freeze froze timeout deadlock leak lost lose loss miss
duplicate twice stale wrong broke broken corrupt garbled overflow spike slow latency flaky race drift mismatch differ
block wait kill oom restart outage reproduce vanish disappear hidden truncate exceed grow grew climb rose jump drop deny
refuse reject invalid undefined nan blank empty flicker overwrite overwrote exhaust throttle regress skew unbounded
失败 报错 异常 崩溃 卡死 卡顿 卡住 超时 死锁 泄漏 泄露 丢失 丢 重复 两次 错乱 乱码 溢出 尖峰 飙 变慢 耗时 延迟 不一致
对不上 差额 阻塞 等待 重启 复现 消失 截断 超过 暴涨 上涨 下降 打满 占满 耗尽 白屏 闪 覆盖掉 堆积 积压 抖动 误 漏 错位 残
""")
_CONTRAST = re.compile(
    r"(?i)\b(?:but|only|even|although|though|despite|whereas|while|yet|still|whenever|never|until|versus|vs|exactly|same)\b"
    r"|却|但|只有|只在|仅|仍|反而|而|恰|每次|每当|总是|一直|才|同一"
)
_DENIAL = re.compile(
    r"(?i)\b(?:not|no|why|keeps?|sometimes|always|after|every time)\b|n't\b|为什么|没有?|不[了到对行见生]"
    r"|偶尔|以后|怎么办|就"
)
_INSTRUMENT = re.compile(
    r"(?i)\b(?:profil\w+|traces?|logs?|flame ?graph|heap|dump|explain|benchmark\w*|bisect\w*|devtools|graph"
    r"|measured|p\d\d)\b"
    r"|日志|抓包|火焰图|监控|压测|堆栈|执行计划|对账|实测|快照"
)
_FIGURE = re.compile(
    r"\d|(?i:\b(?:twice|half|double[ds]?|triple[ds]?|\w+fold|ten|dozens?|hundreds?)\b)|[两三四五六七八九十百千几半][倍成次秒笔条天分小万]"
)
_NAME = re.compile(
    r"`[^`]+`|\b\w+(?:[_./:]\w+)+|\b[a-z]+[A-Z]\w*|\b[A-Z][a-z]+[A-Z]\w*|\w\(\)|(?<!\w)--?[a-z]\w*|(?<!\w)['\"“][^'\"”]{2,80}['\"”]"
)
_HAPPENED = re.compile(
    rf"(?i)(?<!\bis )(?<!\bare )(?<!\bbe )(?<![-\w])(?:{_PAST}|was|were|had|came|rose|grew|fell)\b|显示|发现"
    r"|出现|看到|返回|变成|收到|拿到"
)
_MAXIM = re.compile(
    r"(?i)\b(?:can (?:cause|lead|result)|could be|important|essential|crucial|critical|vital|key to|matters?"
    r"|generally|usually|tends? to|leads? to|in general|widely"
    r"|well[- ]known|every(?:one|body)|industry|experience shows|studies|best practices?|(?:is"
    r"|are) (?:\w+ )?(?:better|easier|cheaper|harder|good|bad))\b"
    r"|重要|有助于|有利于|众所周知|业界|越来越|一般来说|通常|往往|普遍|至关|是.{0,12}的(?:基础|关键|保障|前提|核心|基石)|(?:提升|提高|降低|保障)"
)
_VIRTUES = Lexicon("""
clean clear good better best bad poor proper properly appropriate appropriately suitable sensible reasonable careful
carefully thorough thoroughly robust resilient scalable scalability reliable reliability maintainable maintainability
readable readability flexible flexibility extensible modular elegant messy sloppy fragile quality practice principle
important importance essential crucial efficient efficiency effective effectively productivity modern seamless holistic
leverage synergy agile stakeholder align alignment culture mindset communicate communication collaborate collaboration
simplicity complexity clarity meaningful comprehensive adequate gracefully mind seriously prioritize prioritise value
satisfaction experience success excellence continuous continuously improve improvement industry standard proactive
balance wisely strive embrace foster ensure overall strategy strategic secure friendly understand debt innovation trust
重视 注重 注意 兼顾 合理 适当 恰当 良好 充分 认真 仔细 全面 完善 规范 清晰 整洁 优雅 健壮 可读 可维护 可扩展 高可用
高内聚 低耦合 质量 最佳实践 原则 重要 效率 体验 满意度 竞争力 赋能 闭环 抓手 沉淀 打造 坚持 长期主义 持续 规划 沟通 协作
意识 习惯 加强 提升 提高 保障 确保 稳定性 安全性 灵活 价值 体系 理念 思维 生态 协同 对齐 及时 做好 养成 尽量 各种
因地制宜 过度 随意 混乱 先进 降本增效
""")
_COSMETIC = re.compile(
    r"(?i)\b(?:typos?|misspel\w+|spelling|wording|copyright|colou?r|padding|margin|label|whitespace"
    r"|indentation|caption|logo|line \d+)\b"
    r"|错别字|错字|拼写|文案|颜色|字号|间距|标题|版权|第 ?\d+ ?行"
)
_SUBSTITUTION = re.compile(
    r"(?i)\b(?:chang|renam|updat|correct|fix|set|replac|bump|mov)\w* .{1,80}\b(?:to|with)\b|改[成为]|换成"
    r"|调[成到]|更新为"
)
_EMPTY_REASONING = Lexicon("""
need necessary require must should would remain become became clear indicate show mean inspect look notice see seem
found because reject therefore thus decide decision right correct choice chosen choose option best better way thing use
add enable disable currently already yet exist missing lack absent present without set configuration turn off case
obvious
需要 必须 应该 说明 表明 发现 检查 查看 因为 所以 因此 放弃 决定 选择 正确 合适 更好 使用 添加 开启 启用 目前 当前 尚未
没有 缺少 配置 不 未 没 加 用 经 后
""")


def weigh(proposal: Proposal) -> list[Finding]:
    """Everything that speaks for or against the candidate being a judgment."""
    return [*_decision(proposal), *_alternatives(proposal), *_signal(proposal), *_whole(proposal)]


def quote(*words: str) -> str:
    return ", ".join(f'"{shorten(word, 40).strip(" ,;.")}"' for word in words[:3])


def _decision(proposal: Proposal) -> Iterator[Finding]:
    decision = proposal.decision
    steps = _SEQUENCE.findall(decision) + _PAST_VERB.findall(decision)
    if len(steps) > 2:
        yield Finding(-2, say("lessons.sequence", "the decision is a sequence of {0} steps", len(steps)), STEP_LOG)
    elif report := _REPORT.search(decision):
        says = say("lessons.work_done", "the decision reports work done ({0})", quote(report[0]))
        yield Finding(-1.5, says, STEP_LOG)
    virtues = _VIRTUES.found(decision)
    if virtues and (_VIRTUES.share(decision) >= 0.3 or len(virtues) > 1):
        says = say("lessons.virtues", "the decision names virtues ({0}), not an action", quote(*virtues))
        yield Finding(-1, says, PLATITUDE)


def _alternatives(proposal: Proposal) -> Iterator[Finding]:
    faults = [_not_a_rival(alternative, proposal) for alternative in proposal.alternatives]
    rivals = [text for text, fault in zip(proposal.alternatives, faults, strict=True) if fault is None]
    if not rivals:
        yield from [fault for fault in faults if fault][:1]
        return
    for rival in rivals:
        option, *why = _OPTION_END.split(rival, maxsplit=1)
        if why and size(why[0]) >= 2 and not (_VIRTUES.found(why[0]) or _ASKED.search(why[0])):
            yield Finding(1, say("lessons.why_lost", "it says why {0} lost", quote(option)))
            return


def _not_a_rival(alternative: str, proposal: Proposal) -> Finding | None:
    option = _OPTION_END.split(alternative, maxsplit=1)[0].strip()
    if _MORE_WORK.search(option):
        says = say("lessons.more_work", "the alternative is more work done ({0})", quote(option))
        return Finding(-1.5, says, STEP_LOG)
    if _ANOTHER_TIME.search(option):
        says = say("lessons.another_time", "the alternative is the same work at another time ({0})", quote(option))
        return Finding(-1.5, says, STEP_LOG)
    if _DOING_NOTHING.search(option) and not shows_trouble(alternative[len(option) :]):
        says = say("lessons.doing_nothing", "the alternative is only not to do it ({0})", quote(option))
        return Finding(-1, says, ERRAND)
    if _VIRTUES.share(option) >= 0.3:
        says = say("lessons.straw_man", "the alternative is one that nobody would choose ({0})", quote(option))
        return Finding(-1, says, PLATITUDE)
    if not _new_words(alternative, proposal.decision):
        return Finding(-1, say("lessons.same_words", "the alternative only repeats the decision's words"), CIRCULAR)
    return None


def _signal(proposal: Proposal) -> Iterator[Finding]:
    signal = proposal.signal
    trouble = shows_trouble(signal)
    contrast = _CONTRAST.search(_ROUTINE.sub(" ", signal))
    particular = _FIGURE.search(signal) or _NAME.search(signal)
    maxim = _MAXIM.search(signal)
    if _new_words(signal, f"{proposal.decision} {proposal.trigger}") <= size(signal) / 6 and not particular:
        yield Finding(-2.5, say("lessons.restated", "the signal only restates the decision"), CIRCULAR)
    elif (asked := _ASKED.search(signal)) and not trouble:
        says = say("lessons.request", "the signal is a request ({0}), not an observation", quote(asked[0]))
        yield Finding(-2, says, ERRAND)
    elif (routine := _ROUTINE.search(signal)) and not trouble and not contrast:
        says = say("lessons.routine", "the signal is routine success ({0}), which favours no option", quote(routine[0]))
        yield Finding(-2, says, STEP_LOG)
    elif not particular and (maxim or (len(_VIRTUES.found(signal)) > 1 and not _HAPPENED.search(signal))):
        words = [maxim[0]] if maxim else _VIRTUES.found(signal)
        says = say("lessons.claim", "the signal is a general claim ({0}), not an observation", quote(*words))
        yield Finding(-2, says, PLATITUDE)
    elif not (particular or contrast or _HAPPENED.search(signal) or _INSTRUMENT.search(signal)):
        says = say("lessons.no_event", "the signal names no event, figure or message")
        yield Finding(0 if trouble else -1, says, PLATITUDE)
    else:
        if trouble:
            yield Finding(1, say("lessons.trouble", "the signal shows something going wrong ({0})", quote(*trouble)))
        if contrast:
            yield Finding(0.5, say("lessons.contrast", "the signal tells cases apart ({0})", quote(contrast[0])))
        if instrument := _INSTRUMENT.search(signal):
            says = say("lessons.instrument", "the signal says where it was seen ({0})", quote(instrument[0]))
            yield Finding(0.5, says)
        if particular:
            yield Finding(0.5, say("lessons.particular", "the signal gives a figure or an exact name"))


def _whole(proposal: Proposal) -> Iterator[Finding]:
    core = " ".join((proposal.decision, *proposal.alternatives, proposal.signal, proposal.solution, proposal.verify))
    virtues = _VIRTUES.found(core)
    if len(virtues) >= 3 and _VIRTUES.share(core) >= 0.12:
        weight = -2 if _VIRTUES.share(core) >= 0.25 else -1
        says = say("lessons.praise", "{0} words of praise or blame stand in for particulars", len(virtues))
        yield Finding(weight, says, PLATITUDE)
    told = _PAST_VERB.findall(proposal.solution) or re.findall("了", proposal.solution)
    if len(told) + len(_SEQUENCE.findall(proposal.solution)) > 1 and (told or not proposal.solution.isascii()):
        yield Finding(-1, say("lessons.narration", "the solution narrates what was done"), STEP_LOG)
    cosmetic = _COSMETIC.search(f"{proposal.trigger} {proposal.decision} {proposal.solution}")
    if cosmetic and _SUBSTITUTION.search(proposal.decision):
        yield Finding(-1.5, say("lessons.swap", "it swaps one value in one place ({0})", quote(cosmetic[0])), ERRAND)
    if asked := _ASKED.search(" ".join((proposal.trigger, proposal.decision, *proposal.alternatives))):
        yield Finding(-0.5, say("lessons.assignment", "it rests on an assignment ({0})", quote(asked[0])), ERRAND)
    if proposal.solution and not _new_words(f"{proposal.solution} {proposal.verify}", proposal.decision):
        says = say("lessons.same_solution", "the solution and its check only repeat the decision")
        yield Finding(-0.5, says, CIRCULAR)


def tells_of_a_symptom(text: str) -> bool:
    """Whether a prompt describes something going wrong, and is not a mere errand."""
    return bool(shows_trouble(text) or _CONTRAST.search(text) or _DENIAL.search(text))


def shows_trouble(text: str) -> list[str]:
    return _TROUBLE.found(_ROUTINE.sub(" ", text))


def _new_words(text: str, known: str) -> float:
    """How many words of ``text`` say something that ``known`` does not."""
    old = set(content_terms(known))
    fresh = [word for word in re.findall(r"[A-Za-z0-9]+", text) if not old.issuperset(content_terms(word))]
    chinese = re.sub(r"[\x00-\x7f]+", " ", text)
    for pair in sorted(term for term in old if not term.isascii()):
        chinese = chinese.replace(pair, " ")
    return _EMPTY_REASONING.rest(" ".join([*fresh, "".join(c for c in chinese if c not in known or c == " ")]))

"""Masks credentials in text that comes from outside, before it is published or stored.

A secret is known by its own shape (a vendor's prefix, a JWT, a PEM block) or by the name that it is given
(``password=``, ``Authorization:``). Looking random is never enough: commit hashes, ids and bundle names
look random too, and a stack is useless without them.

Every pattern starts at a literal and consumes possessively, so the time is linear in the text.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

MASK = "[redacted]"

# What a setting's name ends with when its value is a secret. `max_tokens` and `token_type` do not end so.
_PASSWORD = r"pass(?:word|wd|phrase)|pwd|(?<=[_.-])pass|密码|口令"
_KEY = (
    r"secret|token|credentials?|密钥|秘钥|令牌"
    r"|(?:api|access|secret|private|auth|account|app|client|signing|encryption|license|master|role)[ _-]?key"
    r"|secret_key_base"
)
_NAME = rf"(?i:{_PASSWORD}|{_KEY})"
_NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "key", "密", "令", "秘")
_SECRET_NAME = re.compile(rf"(?:{_NAME}|authorization|cookie)\Z", re.IGNORECASE)

# What stands where a secret would, in code, documentation and error messages.
_STAND_IN = re.compile(
    r"\[redacted\].*|\[filtered\]|[*x.…•]+|\$\{.*|\$\(.*|\$[A-Z_]+|%[A-Z_]+%|%s|\{.*|<.*"
    r"|(?i:null|nil|none|undefined|true|false|string|str|include|omit|same-origin|required|bearer|basic)"
)
_CODE = re.compile(r"[A-Za-z_$][\w$]*(?:\??\.[A-Za-z_$]+)+!?|[A-Za-z_$][\w$.]*[(\[].*|\d+:\d+|\([{A-Za-z_$]*:?")
_WORD = re.compile(r"[A-Za-z][a-z]*(?:[A-Z_-][a-z]+)*[.:!?]?|[A-Z_]+")

# A parser's "Unexpected token: 'x1'" names a few characters; keys that services issue are longer.
_SHORTEST_KEY = 8


def _is_secret(match: re.Match[str]) -> bool:
    """Whether the value after a secret's name is the secret itself, rather than code or prose about it."""
    value = match["quoted"] or match["bare"]
    if _STAND_IN.fullmatch(value):
        return False
    before = match.string[max(0, match.start() - 12) : match.start()].lower()
    if before.endswith("unexpected ") or (match["name"] in ("PWD", "pwd") and value.startswith("/")):
        return False
    is_password = match["password"] is not None
    if match["quoted"]:
        return is_password or len(value) >= _SHORTEST_KEY or match["name"].lower() != "token"
    if _CODE.fullmatch(value):
        return False
    if match["sign"] == "=":  # as in a URL, an environment or a connection string, unless it is `token=token`
        return value.lower() != match["name"].lower() and (is_password or len(value) >= _SHORTEST_KEY)
    if _WORD.fullmatch(value):
        return match["name"].isupper() and match["sign"].strip() in "=:" and value.islower()
    return len(value) >= (_SHORTEST_KEY // 2 if is_password else _SHORTEST_KEY)


def _mask_named(match: re.Match[str]) -> str:
    if not _is_secret(match):
        return match[0]
    start, end = match.span("quoted" if match["quoted"] else "bare")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _mask_value(match: re.Match[str]) -> str:
    return match[0] if _STAND_IN.fullmatch(match["value"]) else match["keep"] + MASK


def _mask_unless_word(match: re.Match[str]) -> str:
    return match[0] if _WORD.fullmatch(match["value"]) else _mask_value(match)


def _mask_if_issued(match: re.Match[str]) -> str:
    """`sk-` also starts class names and slugs. Those have no long run that mixes kinds of character."""
    runs = (run for run in re.split("[-_]", match[0]) if len(run) >= _SHORTEST_KEY)
    return MASK if any(not (run.isalpha() and run.islower()) for run in runs) else match[0]


def _mask_if_random(match: re.Match[str]) -> str:
    """For a name such as `STRIPE_KEY`, which might as well be a `CACHE_KEY` that holds words."""
    runs = (run for run in re.split("[-_/]", match["value"]) if len(run) >= _SHORTEST_KEY)
    return _mask_value(match) if any(not run.isalpha() and not run.isdigit() for run in runs) else match[0]


def _mask_jwt(match: re.Match[str]) -> str:
    return MASK if match[0].count(".") >= 2 else match[0]


def _mask_url_password(match: re.Match[str]) -> str:
    """The authority's last `@` ends the password, which may hold others."""
    credentials, at, host = match[1].rpartition("@")
    user, _, password = credentials.partition(":")
    if not at or not password or _STAND_IN.fullmatch(password):
        return match[0]
    return f"://{user}:{MASK}@{host}"


class _Rule(NamedTuple):
    hints: tuple[str, ...]  # lower-case text without which the pattern cannot match
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]


_START = r"(?<![A-Za-z0-9_-])"

_PRIVATE_KEY = _Rule(
    ("private key",),
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[rn])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+|[A-Za-z0-9+/=]{16,}+"
    r"|[A-Za-z0-9+/=]++(?=(?:\s|\\[rn])*+(?:=|-----END))))*+"
    r"(?:(?:\s|\\[rn])*+-----END [A-Z0-9 ]{0,30}-----)?",
    MASK,
)
# Formatters move a long value to the next line, and Kubernetes gives the name a line of its own.
_VALUE_BELOW = re.compile(
    r"(?P<keep>\n[ \t]{1,40}+(?:value: [\"']?|[\"'`]))(?P<value>[^\s\"'`\\]{6,}+)(?=[\"'`]?[,;)}]{0,3}\r?$)",
    re.MULTILINE,
)
_NAME_ABOVE = re.compile(rf"(?:{_NAME}[\"']?(?:: ?\w+)? ?[:=](?: \()?|name: [\"']?[\w.-]*{_NAME}[\"']?)\r?\Z")

# What else stands between a secret's name and a string that holds it, besides an assignment.
_LEADS_TO_STRING = "|".join((
    r"[\"']?[\])]? (?:\|\||\?\?|or|[=!]==?) ",  # env.SECRET || "…"
    r"(?<=[A-Z])[\"'], ?",  # getenv("DB_PASSWORD", "…")
    r"[\"'],? [\"']?value[\"']?[:=] ?",  # name="password" value="…"
))  # fmt: skip

_RULES = (
    _PRIVATE_KEY,
    _Rule(("eyj",), _START + r"eyJ[A-Za-z0-9_-]{8,}+(?:\.[A-Za-z0-9_-]++){0,4}", _mask_jwt),
    _Rule(("sk-",), _START + r"sk-[A-Za-z0-9_-]{16,}+", _mask_if_issued),
    _Rule(
        ("k_live_", "k_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox",
         "xapp-", "akia", "asia", "aiza", "ya29.", "gocspx-", "npm_", "pypi-", "hf_", "sg.", "shpat_", "dop_v1_",
         "sntry", "gsk_", "ltai", "sb_secret_"),
        _START + r"(?:[sr]k_(?:live|test)_[A-Za-z0-9]{10,}+|(?:whsec|gh[pousr]|shpat|dop_v1|gsk)_[A-Za-z0-9]{20,}+"
        r"|(?:github_pat_|glpat-|GOCSPX-|ya29\.|pypi-AgE|sb_secret_|AIza)[A-Za-z0-9_-]{20,}+"
        r"|(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}+|A[KS]IA[A-Z0-9]{16}\b|LTAI[A-Za-z0-9]{12,}+"
        r"|(?:npm|hf)_[A-Za-z0-9]{30,}+|SG\.[A-Za-z0-9_-]{16,}+\.[A-Za-z0-9_-]{16,}+|sntry[su]_[A-Za-z0-9+/=_]{30,}+)",
        MASK,
    ),
    _Rule(
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?P<keep>hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)(?P<value>[A-Za-z0-9/_-]{20,}+)",
        _mask_value,
    ),
    _Rule(("@",), r"://([^\s/?#\"'<>\\]++)", _mask_url_password),
    _Rule(
        ("authorization",),
        r"(?i)(?P<keep>authorization\\?[\"']?[ \t]?[:=][ \t]?\\?[\"']?(?:bearer|basic|token|apikey)[ ])"
        r"(?P<value>[A-Za-z0-9._~+/=-]{4,}+)",
        _mask_value,
    ),
    _Rule(
        ("bearer ", "authorization"),
        r"(?i:(?P<keep>bearer |authorization[\"']?: ?[\"']?))(?P<value>[A-Za-z0-9._~+/=-]{12,}+)",
        _mask_unless_word,
    ),
    _Rule(
        ("cookie:",),
        r"(?i)(?P<keep>cookie: ?[\w.-]{1,64}=)(?P<value>[^\s;\"'\\]++(?:; ?[^\s;\"'\\]++)*+)",
        _mask_value,
    ),
    _Rule(
        ("key=", "sig=", "signature=", "code=", "auth=", "sessionid="),
        r"(?i)(?P<keep>[?&](?:key|sig|(?:x-amz-|x-goog-)?signature|code|auth|j?sessionid)=)(?P<value>[\w%.~+/=-]{16,}+)",
        _mask_unless_word,
    ),
    _Rule(
        ("--pass", "-token ", "-secret ", "-key "),
        r"(?P<keep>--(?:password|(?:auth-|access-)?token|(?:client-)?secret|api-key) [\"']?)"
        r"(?P<value>[^\s\"'-][^\s\"']{3,}+)",
        _mask_unless_word,
    ),
    _Rule(
        ("curl ",),
        r"(?P<keep> (?:-u|--user) [\"']?[\w.@-]{1,64}:)(?P<value>[^\s\"']++)",
        _mask_value,
    ),
    _Rule(("mysql",), r"(?P<keep>mysql\w{0,8} [^|;&]{0,100}?(?<= )-p[\"']?)(?P<value>[^\s\"']{4,}+)", _mask_value),
    _Rule(("@tcp(",), r"(?P<keep>\w:)(?P<value>[^\s\"':@]++)(?=@tcp\()", _mask_value),
    _Rule(
        ("password '", "identified by '"),
        r"(?P<keep>(?:PASSWORD|(?i:with password|identified by)) ')(?P<value>[^\s']++)(?=')",
        _mask_value,
    ),
    _Rule(
        ("password(", "secret(", "key(", "token("),
        rf"(?P<keep>set_?{_NAME}\([\"'])(?P<value>[^\s\"'\\]{{6,}}+)(?=[\"'])",
        _mask_unless_word,
    ),
    _Rule(("</",), rf"(?P<keep><[\w:.-]{{0,40}}?{_NAME}>)(?P<value>[^\s<>]{{4,}}+)(?=</)", _mask_unless_word),
    _Rule(("env ",), rf"(?P<keep>^ENV \w{{0,60}}?{_NAME} +[\"']?)(?P<value>[^\s\"']++)", _mask_value),
    _Rule(("${",), rf"(?P<keep>\$\{{[\w.]{{0,60}}?{_NAME}:-?)(?P<value>[\w@#%+/=!.-]{{4,}}+)(?=\}})", _mask_value),
    _Rule(
        ("_key", "secret_", "token_", "password_"),
        r"(?P<keep>(?:_KEY|SECRET|TOKEN|PASSWORD)(?:_[A-Z0-9]{1,20})?[\"']?(?:: \w{1,9})? ?[:=] ?[\"']?)"
        r"(?P<value>[A-Za-z0-9+/=_-]{12,}+)(?![.(\[])",
        _mask_if_random,
    ),
    _Rule(
        _NAME_HINTS,
        rf"(?P<keep>{_NAME}(?:{_LEADS_TO_STRING})[\"'])(?P<value>[^\s\"'\\]{{6,}}+)(?=[\"'])",
        _mask_unless_word,
    ),
    _Rule(
        _NAME_HINTS,
        rf"(?i)(?P<name>(?P<password>{_PASSWORD})|{_KEY})"
        r"(?:\\?[\"'])?(?P<sign>(?:: ?[&\w\[\]| ]{1,30}?| string|\]) ?= ?(?=[\"'`])"  # past a type or a subscript
        r"|[ \t]{0,40}+(?:=>|:=|[:=：])[ \t]{0,8}| is | was |[是为] ?)"
        r"(?:[bru](?=[\"'])|\"\"(?=\")|''(?='))?"
        r"(?:(?P<quote>\\?[\"'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){1,4096}+)(?=(?P=quote))"
        r"|[\"'`]?(?P<bare>(?![=:])(?:\[redacted\]|(?![\"'`,;&)\]}\\])[!-~])++))",
        _mask_named,
    ),
)  # fmt: skip


def mask_secrets(text: str) -> str:
    """``text`` with each credential replaced by ``[redacted]``. Masking twice changes nothing more."""
    lowered = text.lower()
    rules = [rule for rule in _RULES if any(map(lowered.__contains__, rule.hints))]
    if not rules:
        return text
    if rules[0] is _PRIVATE_KEY:
        text = re.sub(_PRIVATE_KEY.pattern, MASK, text)
        lowered = text.lower()
    # A hint is much quicker to find than a match, so only lines with one are searched.
    lines = _VALUE_BELOW.sub(_mask_if_named_above, text).split("\n")
    for hints, pattern, replacement in rules:
        for number in _lines_holding(lowered, hints):
            lines[number] = re.sub(pattern, replacement, lines[number])  # compiled on first need
    return "\n".join(lines)


def _mask_if_named_above(match: re.Match[str]) -> str:
    above = match.string[max(0, match.start() - 80) : match.start()]
    return _mask_unless_word(match) if _NAME_ABOVE.search(above) else match[0]


def _lines_holding(text: str, hints: tuple[str, ...]) -> set[int]:
    numbers = set()
    for hint in hints:
        number = line_end = 0
        while line_end >= 0 and (found := text.find(hint, line_end)) >= 0:
            number += text.count("\n", line_end, found)
            numbers.add(number)
            line_end = text.find("\n", found)
    return numbers


def mask_secrets_in(value: Any) -> Any:
    """A copy of a JSON value with every string masked, and the whole of a string under a key such as ``password``."""
    if isinstance(value, str):
        return mask_secrets(value)
    if isinstance(value, dict):
        return {mask_secrets_in(key): _mask_member(key, member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [mask_secrets_in(item) for item in value]
    return value


def _mask_member(key: object, value: Any) -> Any:
    if isinstance(key, str) and isinstance(value, str) and value and _SECRET_NAME.search(key):
        return value if _STAND_IN.fullmatch(value) else MASK
    return mask_secrets_in(value)

"""Masking API keys, tokens, passwords and private keys before they are stored."""

from __future__ import annotations

import re
from functools import cache

MASK = "[secret masked]"

# Each pattern runs only if one of its lower-case cues occurs, which keeps ordinary text far inside the
# write budget. Where a pattern has a group, only the group is masked.
_KEY = r"[A-Za-z0-9_-]"
_NOT_INSIDE = r"(?<![A-Za-z0-9])"
_PREFIXES = (
    "hf_",
    "npm_",
    "gsk_",
    "xai-",
    "whsec_",
    "dop_v1_",
    "shpat_",
    "lin_api_",
    "ntn_",
    "pplx-",
    "sbp_",
    "age-secret-key-",
)
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----)[\s\S]){0,20000}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"|(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{16,})*+)",
    ),
    (
        ("sk-",),
        rf"{_NOT_INSIDE}sk-(?:(?:proj|ant|svcacct|admin|or)-|(?={_KEY}{{0,80}}[A-Z0-9])){_KEY}{{20,}}",
    ),
    (("sk-",), rf"{_NOT_INSIDE}sk-[a-z]{{20,}}"),
    (("k_live_", "k_test_"), rf"{_NOT_INSIDE}[sr]k_(?:live|test)_[A-Za-z0-9]{{16,}}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    (("github_pat_", "glpat-", "pypi-age"), rf"(?:github_pat_|glpat-|pypi-AgE){_KEY}{{20,}}"),
    (
        _PREFIXES,
        rf"{_NOT_INSIDE}(?i:{'|'.join(_PREFIXES)})[A-Za-z0-9]{{28,}}",
    ),
    (("akia", "asia"), rf"{_NOT_INSIDE}(?:AKIA|ASIA)[A-Z0-9]{{16}}(?![A-Za-z0-9])"),
    (("aiza", "ya29."), rf"(?:AIza|ya29\.){_KEY}{{30,}}"),
    (("xox", "xapp-"), rf"{_NOT_INSIDE}(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{{10,}}"),
    (("hooks.slack.com",), r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})"),
    (("sg.",), rf"{_NOT_INSIDE}SG\.{_KEY}{{20,80}}\.{_KEY}{{20,}}"),
    (("eyj",), rf"(?<!{_KEY})eyJ{_KEY}{{8,}}+\.eyJ{_KEY}{{4,}}+\.{_KEY}{{8,}}"),
    (("bearer",), r"(?i:bearer)[ \t]+((?=[\w.~+/-]{0,80}\d)[A-Za-z0-9_.~+/-]{15,}[A-Za-z0-9_~+/-]=*)"),
    (("authorization",), r"(?i:authorization)[\"']?: ?[\"']?(?i:basic|token) ([A-Za-z0-9+/_-]{12,}=*)"),
    (("://",), r"://[^\s/:@\"']{0,100}:(?!\d{1,5}[/?#]|\$[{(A-Z]|[{<\[*%])([^\s\"'`]{3,200})@(?=[\w\[])"),
    (("://",), r"://((?=[^@]{0,80}\d)[A-Za-z0-9_-]{24,200})@"),
    (("discord",), r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})"),
    ((":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    (("sig=", "signature="), r"[?&](?:sig|[\w-]{0,10}[Ss]ignature)=([\w%+/=-]{24,})"),
    (("curl",), r"\bcurl\b[^\n|]{0,300}? (?:-u|--user) ?[\"']?[^\s:]{1,100}:(?![$<{\[])([^\s\"']{3,200})"),
    (
        ("mysql", "sshpass"),
        r"(?:\bmysql\w*\b[^\n|]{0,200}? -p|\bsshpass -p ?)[\"']?(?![$<{\[])([^\s\"']{3,200})",
    ),
    (("docker login",), r"docker login[^\n|]{0,200}? -p [\"']?(?![$<{\[])([^\s\"']{3,200})"),
    (("password:",), r"(?im)^password:[ \t]*\r?\n[ \t]*((?=\S{0,80}\d)[a-z][^\s:=(]{5,80})\r?$"),
    (
        ("passphrase",),
        r"(?m)[Pp]assphrase(?: is|:) (?!.{0,80}\b(?:the|not|for|and|with|from|you)\b)"
        r"((?:[a-z]{3,20} ){2,11}[a-z]{3,20})\.?\r?$",
    ),
    (
        ("card", "visa", "amex"),
        r"(?i:card|visa|amex)\b[^\n\d]{0,40}?(?<![\w.-])([3-6]\d{3}(?:[ -]?\d){11,12})(?![\w-])",
    ),
    (
        ("pin", "cvv", "cvc"),
        r"\b(?:PIN|(?i:cv[vc]2?|my (?:\w+ )?pin))(?i: code| number)?(?: is:?|:)? (\d{3,8})(?![\w-])",
    ),
    (("login",), r"(?i:login)(?: is|:) \S{3,80} ?/ ((?=\S{0,80}\d)(?=\S{0,80}[A-Za-z])\S{6,80}?)\.?(?!\S)"),
    (("identified by", "password '"), r"(?i:identified by|with (?:\w+ )?password) '(?!\[)([^'\n]{3,200})'"),
)
_NAMES = (
    "pass",
    "pw",
    "key",
    "token",
    "secret",
    "credential",
    "salt",
    "contraseña",
    "senha",
    "пароль",
    "密码",
    "密钥",
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def mask_secrets(text: str) -> str:
    lowered = text.lower()
    for cues, pattern in _PATTERNS:
        if any(cue in lowered for cue in cues):
            text = _compiled(pattern).sub(_masked, text)
    if not any(name in lowered for name in _NAMES):
        return text
    # Here, since compiling its patterns takes a few milliseconds.
    from pyramid.text.named_secrets import named_secrets

    kept, done = [], 0
    for start, end in named_secrets(text):
        kept.append(text[done:start])
        done = end
    return MASK.join([*kept, text[done:]])


def _masked(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]

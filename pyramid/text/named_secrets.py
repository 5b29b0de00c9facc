"""Secrets that have no shape of their own, and are known by what they are called: `DB_PASS=…`, "my password is …"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pyramid.text.words import stop_words

_PASSWORDS = r"pass(?:word|wd|phrase|code|wort)?|pwd|pw|contraseña|mot de passe|senha|пароль|密码"
_NAME = re.compile(
    rf"(?i:(?P<password>{_PASSWORDS})|secret|token|credentials?|salt|(?P<key>key)|密钥)"
    r"(?i:[_-]?(?:base|value|data|prod|production|staging|dev|test|live|old|new|hex|b64|v?\d{1,2}))?(?![A-Za-z0-9_])"
    r"(?:(?(password)(?:(?: (?:for|of) [^\n,;=:.]{1,40}?| \([^()\n]{1,30}\))(?=[*]*: ))?)"
    r"""[\\"'`*”’\]]{0,4}[ \t]*(?P<sign>:=|=>|=(?![=~])|:(?!:)|[：是为]|\|)(?:\*\*|__(?= ))?[ \t]*"""
    r"|(?P<verb>(?: (?:for|to|of|on) [^\n,;=:]{1,40}?|, which [^\n,]{1,40},)?"
    r"(?: (?:is|was|ist|es|est|é)(?: now)?:?| to|['’]s):? +)"
    r"""|(?P<comma>["'], ?)(?=["'][^"'\n]{1,200}["']\))"""
    r"|(?P<tag>>)(?=[^<\n]{1,200}</)|(?P<space> +))"
)
_QUOTED = re.compile(r"""(\\?["'`“‘]|\*\*)((?:(?!\1|\\?[”’])(?:\\.|[^\n\\])){1,400})(?:\1|[”’])""")
_BARE = re.compile(r"(?:(?!\\[nrt\"]|</)[^\s\"`“”，。；]){1,400}")
_LABEL = re.compile(r"[\w.-]*$")
# A random id may end in "pw" or "key", and a footnote has a colon and a quote after it.
_OWN_ID = re.compile(r"[a-z]-\d[0-9a-z]*")
_KIND_OF_KEY = re.compile(
    r"(?i)(?:api|access|secret|private|auth|account|encryption|signing|master|license|licence|client|app|service"
    r"|session|subscription|role|admin|deploy|recovery|shared|consumer|write|priv)[ _-]?$"
)
_STAND_IN = re.compile(
    r"(?i:\[secret\b|\[private|[<{%]|\$[{(]|\$[a-z_]+$"
    r"|(?:your|my|example|changeme|placeholder|redacted|removed)(?![a-z\d])"
    r"|(?:x+|\W+|true|false|null|nil|none|undefined|string|str|text|int|bool|password|secret|token)$|.*(?:\.\.\.|…|\*\*\*))"
    r"|\$[A-Z_][A-Z\d_]*$|[~.]*/[a-z._-]+(?:/|$)|/Users/|[A-Z]:\\|\w+://"
)
# A call, an index, an attribute or a constant.
_CODE = re.compile(r"[&*!]?[A-Za-z_][\w.:]*(?:[(\[{<]|[.:][A-Za-z_]+$)|[A-Z\d]+(?:_[A-Z\d]+)+$")
# With nothing but a space before it, a value must have letters and digits, and not be the name of a method.
_NO_WORD = re.compile(
    r"(?i)[“\"'`]?(?!sha|aes|rsa|argon|pbkdf|base|oauth|ed25)(?=[\w!#$%&*@]{8})[a-z!#$%&*@]*\d[a-z\d!#$%&*@]*(?![\w./-]\w)"
)
_NO_PASSWORD = re.compile(
    r"\w*(?:ed|ing|ly|less|ble)$|(?:wrong|(?:in)?correct|(?:in)?valid|empty|blank|weak|strong|long|short|set|fine|safe|good"
    r"|bad|optional|unknown|hidden|different|secure|here|there|below|above|right|gone|lost|reset|same|the|not|yes|work)$"
)
_PHRASE = re.compile(r"[a-z]{3,15}(?: [a-z]{3,15}){3,7}(?=[.,!]|[ \t\r]*$)", re.MULTILINE)


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for name in _NAME.finditer(text):
        if name.start() >= done and (span := _value(name)):
            yield span
            done = span[1]


def _value(name: re.Match[str]) -> tuple[int, int] | None:
    text, before = name.string, name.string[max(name.start() - 60, 0) : name.start()]
    found = _LABEL.search(before)
    label, word = found[0] if found else "", re.split(r"[^\w]", name[0])[0]
    is_variable = (label + word).isupper() and (bool(label.strip("-")) or name["sign"] == "=")
    if _OWN_ID.fullmatch(label) or not _is_name(name, before, label, word, is_variable):
        return None
    if quoted := _QUOTED.match(text, name.end()):
        start, value = quoted.start(2), quoted[2]
    elif (
        name["password"]
        and not name["space"]
        and (phrase := _PHRASE.match(text, name.end()))
        and _is_passphrase(phrase[0])
    ):
        return phrase.span()
    elif bare := _BARE.match(text, name.end()):
        start, value = bare.start(), bare[0]
        if before[: len(before) - len(label)].endswith(("?", "&", ";")):
            value = re.split("[&;]", value)[0]
        value = value.rstrip(".,;:)]}'|\\")
        if _CODE.match(value) and not (name["verb"] or _looks_random(value.partition("(")[0])):
            return None
    else:
        return None
    end = start + len(value)
    if not value or _STAND_IN.match(value):
        return None
    has_digit = any(map(str.isdigit, value))
    if not name["password"]:
        is_vague = name["key"] and not is_variable and not _KIND_OF_KEY.search(before)
        is_long = len(value) >= (20 if is_vague else 8) and " " not in value and value.isascii()
        is_mixed = has_digit and any(map(str.isalpha, value))
        is_secret = is_long and (
            _looks_random(value) or (not is_vague and (is_mixed or (is_variable and not name["key"])))
        )
        return (start, end) if is_secret else None
    is_last = not text[end : end + 3].partition("\n")[0].strip(".!,\r ") or text[end] in ".,"
    is_told = (name["verb"] and " to " not in name[0]) or (
        word[0].isupper() and name["sign"] == ":" and word != "Pass"
    )
    is_word = not has_digit and not re.search(r"[^\w\s'’/-]", value)
    is_plain_enough = (
        is_variable or name["tag"] or quoted or (is_told and is_last and not _NO_PASSWORD.match(value))
    )
    is_sentence = value.count(" ") and re.search(
        r"(?i)passw|\b(?:is|must|the|enter|required)\b|[.:?]$", value
    )
    return (start, end) if len(value) >= 4 and not is_sentence and (is_plain_enough or not is_word) else None


def _is_name(name: re.Match[str], before: str, label: str, word: str, is_variable: bool) -> bool:
    is_inside = label[-1:].isalpha() and label.isascii() and (word[0].islower() or label[-1].isupper())
    if name["key"] and not (is_variable or name["verb"] or _KIND_OF_KEY.search(before)):
        return False
    if word.lower() in ("pass", "pw", "salt"):
        # Not "bypass", a test's "PASS:", "all tests pass:" or "second pass is".
        is_set = name["sign"] == "=" or (
            name["sign"] == ":" and (label or (word.islower() and not re.search(r"\w +$", before)))
        )
        if (is_inside and not label.endswith(("PG", "DB", "db"))) or not (
            is_set or word == "pw" or label == "--"
        ):
            return False
    if name["comma"]:
        return is_variable and bool(re.search(r"(?i)(?:define|setenv|putenv|setdefault)\(.\w*$", before))
    if name["space"]:
        is_setting = label.startswith("--") or re.search(
            r"(?:login \S+\s+|(?:ENV|set|setenv|setx) \w*)$", before
        )
        return bool(is_setting or (not label and _NO_WORD.match(name.string, name.end())))
    return name["sign"] != "|" or before[: len(before) - len(label)].rstrip("*` ").endswith("|")


def _is_passphrase(phrase: str) -> bool:
    """Four words or more, with none of the small words and endings that make a sentence of them."""
    words = phrase.split()
    return stop_words().isdisjoint(words) and not any(
        _NO_PASSWORD.match(word) or word.startswith("pass") for word in words if word != "correct"
    )


def _looks_random(value: str) -> bool:
    """Names change between letters and digits, or from small letters to capitals, only now and then."""
    changes = re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))", value)
    return len(changes) >= max(3, len(value) // 7)

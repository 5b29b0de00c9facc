"""Keeping two things out of what is captured from agents: private text, and memory or work that we handed out."""

from __future__ import annotations

import re

from pyramid.text.names import ATOM_ID, MESSAGE_ID

MEMORY_TAG = "pyramid-memory"
WORK_TAG = "pyramid-work"
# Set for a program that is doing the LLM's work, whose hooks must then do nothing.
WORK_VARIABLE = "MEMORY_PYRAMID_AT_WORK"
# Stands where private text was, so that the words around it don't join into something that nobody said.
PLACEHOLDER = "[private]"

# A tag alone in backticks is being talked about.
_PRIVATE = re.compile(r"(?!(?<=`)<private>`)<(/?)private(?:\s[^<>]{0,200})?(?<!/)>", re.IGNORECASE)
_MEMORY_TAGS = re.compile(rf"<(?=/?{MEMORY_TAG})", re.IGNORECASE)
_MEMORY_OPENING = re.compile(rf"(?<!`)<{MEMORY_TAG}(?:\s[^<>]{{0,500}})?>")
# A piece of the LLM's work, which may have been cut short, or an agent's call that hands in its reply.
_WORK = re.compile(rf"(?<!`)</?{WORK_TAG}>|\bwork submit\b[^\n]{{0,200}}\bj-\w+|^[\w-]{{0,80}}work_submit\b")
_MEMORY_LINE = re.compile(
    rf"^ *- .* \[(?:(?:{ATOM_ID} ?)+|{MESSAGE_ID}|(?:scenarios|skills)/[^\[\]\n]{{1,300}}\.md)\]\r?$\n?",
    re.MULTILINE,
)
# Shorter private text turns up by chance, and very much of it would slow every message after it.
_SHORTEST_ECHO = 4
_LONGEST_ECHO = 10_000
_MOST_ECHOES = 200


def startup_block(text: str) -> str:
    return _block(text, "Long-term memory, from earlier conversations. What the user says now comes first.")


def prompt_block(text: str) -> str:
    return _block(
        text, "Recalled from earlier conversations, and possibly relevant. The user did not just say it."
    )


def _block(text: str, note: str) -> str:
    """Memory as it is handed to a model. Stored text can't close the tag early."""
    if not text.strip():
        return ""
    return f"<{MEMORY_TAG}>\n{note}\n\n{_MEMORY_TAGS.sub('&lt;', text.strip())}\n</{MEMORY_TAG}>"


def work_block(prompt: str) -> str:
    """People's words stand in it as JSON, where the escape reads the same and can't close the tag."""
    escaped = prompt.replace(f"</{WORK_TAG}", rf"<\/{WORK_TAG}")
    return f"<{WORK_TAG}>\n{escaped}\n</{WORK_TAG}>"


def without_memory(text: str) -> str:
    if _WORK.search(text):
        return ""
    kept, at = [], 0
    while opening := _MEMORY_OPENING.search(text, at):
        if (end := text.find(f"</{MEMORY_TAG}>", opening.end())) < 0:
            break
        kept.append(text[at : opening.start()])
        at = end + len(f"</{MEMORY_TAG}>")
    rest = _MEMORY_LINE.sub("", "".join([*kept, text[at:]]))
    return text if rest == text else rest.strip()


def without_private(text: str) -> str:
    return Screen().hide([text])[0]


def has_words(text: str) -> bool:
    return bool(text.replace(PLACEHOLDER, "").strip())


class Screen:
    """Hides `<private>` text in one conversation, and later repetitions of it word for word."""

    def __init__(self) -> None:
        self._secrets: dict[str, re.Pattern[str]] = {}

    def hide(self, blocks: list[str]) -> list[str]:
        """The blocks of one message. A tag that is never closed hides the rest of the message."""
        depth, shown = 0, []
        for block in blocks:
            kept, at = [], 0
            for tag in _PRIVATE.finditer(block):
                if tag[1] and not depth:
                    continue
                if depth:
                    self._learn(block[at : tag.start()])
                else:
                    kept += [block[at : tag.start()], PLACEHOLDER]
                depth, at = depth + (-1 if tag[1] else 1), tag.end()
            if depth:
                self._learn(block[at:])
            shown.append("".join(kept) + ("" if depth else block[at:]))
        return shown

    def clean(self, text: str) -> str:
        """What may be stored of a text."""
        # Nothing is learnt here, or an example in a file that a tool printed would be hidden everywhere.
        text = without_private(without_memory(text))
        for secret, pattern in self._secrets.items():
            if secret in text:
                text = pattern.sub(PLACEHOLDER, text)
        return text

    def _learn(self, secret: str) -> None:
        secret = secret.strip()
        if _SHORTEST_ECHO <= len(secret) <= _LONGEST_ECHO and len(self._secrets) < _MOST_ECHOES:
            self._secrets[secret] = re.compile(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])")

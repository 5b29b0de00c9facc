"""Changing a JSON file in place. All that is not changed keeps its bytes: layout, comments and line ends."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    # None in an array.
    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def read(text: str) -> Any:
    """Also with comments and trailing commas, as editors allow in their settings."""
    return json.loads(_blanked(_LAST_COMMA, _blanked(_COMMENT, text)))


def rewritten(text: str, wanted: Any) -> str:
    """The text, changed as little as it takes to read as `wanted`."""
    while not _same(found := read(text), wanted):
        text = _Editor(text).step(found, wanted)
    return text


def _same(first: Any, second: Any) -> bool:
    # NaN is not equal to itself.
    return bool(first == second) or json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of what the group matches, so that positions and line numbers hold."""
    return pattern.sub(lambda match: re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0], text)


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._bare = _blanked(_COMMENT, text)
        self._strict = _blanked(_LAST_COMMA, self._bare)
        self._newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
        self._unit = match[1] if (match := re.search(r'[\r\n]([ \t]+)"', self._bare)) else "  "

    def step(self, found: Any, wanted: Any) -> str:
        """Make the first of the changes."""
        return self._within(self._past_gap(0), found, wanted)

    def _within(self, start: int, found: Any, wanted: Any) -> str:
        members, close = self._members(start)
        if isinstance(found, dict):
            if gone := [each for each in members if each.key not in wanted]:
                return self._remove(gone[0], members, start, close)
            if new := [key for key in wanted if key not in found]:
                return self._add(f"{json.dumps(new[0])}: ", wanted[new[0]], members, start, close)
            pairs = [(each, wanted[key]) for key, each in {each.key: each for each in members}.items()]
        elif len(wanted) > len(found):
            return self._add("", wanted[len(found)], members, start, close)
        else:
            pairs = list(zip(members, wanted, strict=False))
        member, value = next(((m, v) for m, v in pairs if not _same(m.value, v)), (members[-1], None))
        if isinstance(found, list) and len(wanted) < len(found):
            return self._remove(member, members, start, close)
        if isinstance(value, dict | list) and type(value) is type(member.value):
            return self._within(member.value_start, member.value, value)
        written = self._written(value, self._indent(member.start))
        return self._text[: member.value_start] + written + self._text[member.end :]

    def _members(self, start: int) -> tuple[list[_Member], int]:
        members, at = [], self._past_gap(start + 1)
        while self._strict[at] not in "}]":
            key, value_start = None, at
            if self._strict[start] == "{":
                key, end = _DECODER.raw_decode(self._strict, at)
                value_start = self._past_gap(end)
            value, end = _DECODER.raw_decode(self._strict, value_start)
            members.append(_Member(key, value, at, value_start, end))
            at = self._past_gap(end)
        return members, at

    def _add(self, label: str, value: Any, members: list[_Member], start: int, close: int) -> str:
        text, newline = self._text, self._newline
        tail = len(text[:close].rstrip())
        if not members:
            outer = self._indent(start)
            written = newline + outer + self._unit + label + self._written(value, outer + self._unit)
            ending = text[tail:close] if self._has_break(tail, close) else newline + outer
            return text[:tail] + written + ending + text[close:]
        last = members[-1]
        if self._has_break(start, close):
            indent = self._indent(last.start)
            written = newline + indent + label + self._written(value, indent)
        else:
            written = f" {label}{json.dumps(value, ensure_ascii=False)}"
        if "," in self._bare[last.end : close]:
            return f"{text[:tail]}{written},{text[tail:]}"
        return f"{text[: last.end]},{text[last.end : tail]}{written}{text[tail:]}"

    def _remove(self, member: _Member, members: list[_Member], start: int, close: int) -> str:
        text = self._text
        begin = len(text[: member.start].rstrip())
        after = self._past_gap(member.end)
        # Taking away the line end that closes a comment would pull what follows into it.
        closes_comment = self._bare[begin - 1] == " " and self._has_break(begin, member.start)
        if closes_comment and not re.match(r",?[ \t]*[\r\n]", text[member.end :]):
            begin = member.start
        if (comma := self._bare.find(",", member.end, after)) >= 0:
            return text[:begin] + text[member.end : comma] + text[comma + 1 :]
        if len(members) > 1:
            comma = self._bare.index(",", members[-2].end)
            return text[:comma] + text[comma + 1 : begin] + text[member.end :]
        rest = text[start + 1 : begin] + text[member.end : close]
        return text[: start + 1] + (rest if rest.strip() else "") + text[close:]

    def _written(self, value: Any, indent: str) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self._unit).replace("\n", self._newline + indent)

    def _indent(self, at: int) -> str:
        line = self._text[max(self._text.rfind(end, 0, at) for end in "\r\n") + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _has_break(self, start: int, end: int) -> bool:
        return any(self._text.find(mark, start, end) >= 0 for mark in "\r\n")

    def _past_gap(self, at: int) -> int:
        match = _GAP.match(self._strict, at)
        return match.end() if match else at

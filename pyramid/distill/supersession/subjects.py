"""Splitting a statement into who or what it is about and what it says of them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pyramid.distill.supersession.lexicon import listed, pattern, synonyms
from pyramid.distill.supersession.terms import tokens
from pyramid.records import OWNER
from pyramid.text.unicode import has_cjk

# A team's things are also spoken of with a bare "the", so both have this owner.
SHARED = "team"
_CHINESE_VERB = (
    "现在|目前|已经|最近|今年|以前|曾经|不再|打算|计划|每|最[喜爱]|喜欢|讨厌|\\d{4}年|\\d+岁|定在|部署|迁移|改|换|搬|住|推迟|提前|延|调整"
    "|涨|降|升|变|辞|跳槽|结婚|离婚|单身|去世|过世|死了|走丢|送人|取消|使用|[是在有不没把和跟用养戒想对从叫为：]"
)


@dataclass(frozen=True)
class Subject:
    """`role` is "sister" or "phone number" (empty for the owner themselves), and `name` is "mira"."""

    owner: str
    role: str = ""
    name: str = ""

    @property
    def handles(self) -> tuple[str, ...]:
        """What other statements may call this subject."""
        described = f"{self.owner}/{self.role}" if self.role else self.owner
        return (described, self.name) if self.name else (described,)

    @property
    def is_one_of_several(self) -> bool:
        head = re.split(" (?:for|of|in|at) ", self.role)[0].rpartition(" ")[2]
        return head in listed("several") and not pattern(r"(?:\w\w+est|favourite|main) ").match(self.role)

    def is_same(self, other: Subject) -> bool:
        if self.name and other.name:
            return self.name == other.name
        if self.role and self.role == other.role and self.is_one_of_several:
            return False
        return any(handle in other.handles for handle in self.handles)


def label(phrase: str) -> str:
    """A noun phrase without the words that do not change what it refers to."""
    words = [synonyms().get(word, word) for word in tokens(phrase) if word not in ("the", "new", "current")]
    return ("" if has_cjk(phrase) else " ").join(words).replace("的", "")


def person(name: str) -> str:
    key = label(name)
    return {"用户": OWNER, "团队": SHARED, "": OWNER}.get(key, key)


def is_past(word: str) -> bool:
    return word in listed("past_verbs") or (word.endswith("ed") and not word.endswith("eed"))


def split(text: str, hint: str, *, order: bool) -> tuple[Subject, str]:
    """The subject and the predicate. A line with no subject is about `hint`."""
    if order:
        # How to address someone is also a fact about them.
        return Subject(person(hint) if pattern(r"call \w+ {name}").match(text) else "instruction"), text
    return _chinese(text, person(hint)) if has_cjk(text[:8]) else _english(text, person(hint))


def _english(text: str, hint: str) -> tuple[Subject, str]:
    if match := pattern(r"([\w' -]{1,40}): (.+)").fullmatch(text):
        return _described(match[1], hint), f"is {match[2]}"
    if match := pattern(r"({name}) is ((?:User|The team|{name})'s [a-z ]+)").fullmatch(
        _unpadded(pattern("{asides}").sub("", text))
    ):
        return _described(match[2], hint), f"is {match[1]}"
    if match := pattern(
        r"(\w+) and ({name}|their \w+) (.*(?:broke up|split up|divorced|separated|married|engaged|together|engagement))"
    ).match(text):
        verb = "broke up" if re.search("no longer|not |off ", match[3]) else match[3]
        return Subject(person(match[1])), f"{verb} with {match[2]}"
    if match := pattern(r"({name}) is (?:now )?home(?: now| these days)?").fullmatch(text):
        return Subject(hint if hint != person(match[1]) else OWNER), f"lives in {match[1]}"
    if match := pattern(r".*?\b(?:from|in|to) ({name}), where (User) (?:now )?lives?\b.*").fullmatch(text):
        return Subject(person(match[2])), f"lives in {match[1]}"
    if match := pattern(r"({name}) (hired|fired|promoted) (User)\b(.*)").match(text):
        verb = f"was promoted{match[4]}" if match[2] == "promoted" else f"was {match[2]} by {match[1]}"
        return Subject(person(match[3])), verb
    if match := pattern(r"(\S+)'s last day at (.+?) was ").match(text):
        return Subject(person(match[1])), f"left {match[2]}"
    if match := pattern(r"(User) and their (?:family|wife|husband|partner|kids) (.+)").match(text):
        return Subject(person(match[1])), match[2]
    if match := pattern(r"(?:the )?(?:whole |entire )?(user|team) (?!and )(.+)").match(text):
        return Subject(person(match[1])), match[2]
    words = text.split(" ")
    first = words[0].lower()
    if first in listed("verbs") | listed("past_verbs") | {"not"} or first in ("moved", "switched", "stopped"):
        return Subject(hint), text
    named = first not in ("the", "a", "an") and words[0][:1].isupper()
    for index, word in enumerate(words[1:], 1):
        after_determiner = words[index - 1].lower() == "the" or words[index - 1].endswith("'s")
        if word.islower() and not after_determiner:
            follows_name = words[index - 1][:1].isupper() and (named or index > 2)
            if word in listed("verbs") or is_past(word) or (follows_name and word.endswith("s")):
                return _described(" ".join(words[:index]), hint), " ".join(words[index:])
    return Subject(hint), text


def _unpadded(text: str) -> str:
    return " ".join(pattern("{padding}").sub("", text).split())


def _described(phrase: str, hint: str) -> Subject:
    owner, possessive, rest = phrase.partition("'s ")
    if possessive:
        match = re.fullmatch(r"([a-z -]+),? ([A-Z][a-z]+),?", rest)
        if match and not match[1].endswith((" in", " at", " of", " for", " to")):
            return Subject(person(owner), label(match[1]), label(match[2]))
        return Subject(person(owner), label(rest))
    if pattern("(?:favou?rite|name|age|email|phone|job|employer|location|city)\\b").match(phrase):
        return Subject(hint, label(phrase))
    if phrase.lower().startswith("the ") or not phrase.istitle():
        return Subject(SHARED, label(phrase))
    return Subject(person(phrase))


def _chinese(text: str, hint: str) -> tuple[Subject, str]:
    owner = next((each for each in ("用户", "团队") if text.startswith(each)), "")
    if text.startswith(f"{hint}的"):
        owner = hint
    rest = text[len(owner) :]
    if match := pattern(f"的?({{relative}})(?!的)(.{{0,3}}?)(?={_CHINESE_VERB})").match(rest):
        return Subject(person(owner or hint), match[1], label(match[2])), rest[match.end() :]
    if match := re.match(r"(?:现在)?(最[喜爱]欢?.?的.{1,6}?)(?:现在)?(?=是|变|换|改)", rest):
        return Subject(person(owner or hint), label(match[1])), rest[match.end() :]
    if (not owner or rest.startswith("的")) and (
        match := re.match(f"(?!{_CHINESE_VERB})(.{{2,16}}?)(?={_CHINESE_VERB})", rest)
    ):
        return Subject(person(owner) if owner else SHARED, label(match[1])), rest[match.end() :]
    return Subject(person(owner or hint)), rest

"""From "I" to a name. Later mentions become "they", since a name says nothing of gender."""

from __future__ import annotations

import re

from pyramid.distill.extraction.english.verbs import AUXILIARIES, BASES, is_adverb, is_past, third_person
from pyramid.distill.extraction.wordlists import ENGLISH

_LATER = {
    **{"i": "they", "me": "them", "my": "their", "mine": "theirs", "myself": "themselves"},
    **{"we": "they", "us": "them", "our": "their", "ours": "theirs", "ourselves": "themselves"},
}
_AFTER_THEY = {"am": "are", "was": "were"}
_TOKEN = re.compile(r'"[^"]*"|`[^`]*`|“[^”]*”|\w+(?:[\'./@-]\w+)*|.', re.DOTALL)
_JOINT_SUBJECT = re.compile(
    r"(?i)^(?:((?:my (?:[\w'-]+ ){0,2}|the )?[\w'-]+(?: (?-i:[A-Z])\w+)?) and (?:I|me)"
    r"|(?:me|I) and ((?:my )?\w+)) "
)
_DONE = re.compile(r"\b(?:just|recently|already|once|yesterday|last|ago)\b")


def speaks_of_self(text: str) -> bool:
    tokens = _TOKEN.findall(text)
    return any(_is_pronoun(tokens, index) for index in range(len(tokens)))


def in_third_person(text: str, name: str) -> str:
    """`text` with its first "I", "my" or "we" as `name`, and its verbs made to agree."""
    named = False
    if joint := _JOINT_SUBJECT.match(text):
        other = re.sub("^My ", "my ", joint[1] or joint[2])
        rest = re.sub(r"^am\b", "are", text[joint.end() :])
        text, named = f"{other} {rest}", True
    tokens = _TOKEN.findall(text)
    pronouns = [index for index in range(len(tokens)) if _is_pronoun(tokens, index)]
    for index in pronouns:
        word = tokens[index].lower()
        if word not in _LATER:
            # A repeated word ("I I live") was taken for the verb of the one before.
            continue
        if named or word.endswith(("self", "selves")):
            tokens[index] = _LATER[word]
            if word == "i" and (verb := _verb_after(tokens, index)):
                tokens[verb] = _AFTER_THEY.get(tokens[verb], tokens[verb])
            continue
        named = True
        tokens[index] = f"{name}'s" if word in ("my", "mine", "our", "ours") else name
        if index and name == "The team":
            tokens[index] = tokens[index].lower()
        if word in ("i", "we"):
            _agree(tokens, index)
    return (f"{name} and " if joint else "") + "".join(tokens)


def as_sentence(text: str) -> str:
    first = text.split(" ", 1)[0]
    # "iPhone", "npm.js" and "src/app" are names, to be kept as written.
    if re.fullmatch(r"[^\W\d_]+(?:'s|-[a-z]+)?,?", first) and first.islower():
        text = text[0].upper() + text[1:]
    return text if text.endswith(".") else text + "."


def _is_pronoun(tokens: list[str], index: int) -> bool:
    token = tokens[index]
    if token.lower() not in _LATER:
        return False
    before = tokens[index - 2] if index > 1 and tokens[index - 1] == " " else ""
    after = tokens[index + 2] if index + 2 < len(tokens) else ""
    if token == "I":
        # A numeral ("Elizabeth I was", "World War I"), or part of a title ("I Am Legend").
        numeral = (
            before.istitle()
            and before.lower() not in ENGLISH["fronted"] | ENGLISH["subordinators"]
            and (after in ("", "is", "of", "de", "died") or (index == 2 and after == "was"))
        )
        numeral = numeral or (before.istitle() and before.lower() in ENGLISH["numbered"])
        return not numeral and not (index and after.istitle())
    if token == "us" and before == "the":
        return False
    if token == "mine":
        return before not in ENGLISH["determiners"] | {"coal", "gold"}
    return token.islower() or (index == 0 and token != "US")


def _verb_after(tokens: list[str], index: int) -> int | None:
    for position in range(index + 1, len(tokens)):
        word = tokens[position]
        following = tokens[position + 2] if position + 2 < len(tokens) else ""
        is_hedge = word in ("kind", "sort") and following == "of"
        if word[0].isalnum() and not (
            is_adverb(word) or is_hedge or word in ("of", "no", "longer", "myself")
        ):
            return position
    return None


def _agree(tokens: list[str], subject: int) -> None:
    verb = _verb_after(tokens, subject)
    if verb is None:
        return
    first = tokens[verb]
    if first == "been":
        tokens[verb] = "has been"
    elif first == "read":
        tokens[verb] = first if _DONE.search("".join(tokens)) else "reads"
    else:
        tokens[verb] = third_person(first)
    if is_past(first):
        return
    # Further verbs of the same subject: "I cook and bake", "I am tired and have a cold".
    for position in range(verb + 1, len(tokens)):
        word = tokens[position]
        following = _verb_after(tokens, position)
        if following is None or word in ("I", "we", "that", "who", "will", "can", "would"):
            return
        other = tokens[following]
        if word in ("to", "not") and other in BASES:
            return
        adjacent = position == verb + 2 and other in BASES and first not in AUXILIARIES
        standing = other in ENGLISH["standing_verbs"] and following + 2 < len(tokens)
        if word in ("and", "but", "or") and (adjacent or standing):
            tokens[following] = third_person(other)

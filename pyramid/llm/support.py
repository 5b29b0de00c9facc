"""Whether a statement says more than its evidence: by names, numbers, negation, hedges, subject and meaning.

Words are checked in any language. Meaning is checked by an entailment model in English, and elsewhere by
allowing no word to come or go. The reasons quote nothing, so they can be shown and stored freely.
"""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.llm.terms import is_number, stem, terms, tidy, tokens
from pyramid.text.names import fold
from pyramid.text.unicode import has_cjk
from pyramid.text.words import stop_words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder
    from pyramid.models.entailment import Entailment

# The entailment model's probability that a statement needs. Rewordings score over 0.9 and additions under 0.1.
FOLLOWS = 0.6
# What it must give to outweigh a rule, such as that names keep their order.
_SURE = 0.9
# The model is lenient with long statements, so new words are bounded as well.
_NEW_WORDS = 3
# Without a stemmer, two words that begin with this many same letters are taken for forms of one.
_SAME_BEGINNING = 4
# The cosine that an inference needs with its atoms. Guesses on another topic score under 0.2.
_RELATED = 0.25
_ENGLISH_SHARE = 0.07

_WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_ENGLISH, USER, _JOINING, NEGATION = (_pattern(_WORDS[n]) for n in ("english", "user", "joining", "negation"))
EARLIER, _UNGUESSABLE = (_pattern(_WORDS[name]) for name in ("earlier", "unguessable"))
_HEDGES = {what: _pattern(source) for what, source in _WORDS["hedges"].items()}
POINTING, AGREEING, _PERSON = (
    _pattern(_WORDS["people"][name]) for name in ("pointing", "agreeing", "person")
)
SUBJECT = _pattern(
    rf"(?P<relative>{_WORDS['people']['relatives']})"
    rf"|(?P<speaker>{_WORDS['people']['speaker']})|{_WORDS['people']['others']}"
)
_CLAUSE_END = _pattern(
    r"[;:.!?](?= )|[；。！？，]| [-–—]+ |,? \b(?:but|because|so|though|although)\b|(?:,| and) (?=I\b|my\b)"
)
_NAME = re.compile(r"(?<![.!?:] )(?<!^)\b[^\W\d_][\w+#]*")


@dataclass(frozen=True)
class Evidence:
    # The sentences as they were said.
    said: str
    # The same under its speaker's name and with its dates explained, after any question that they answer.
    worded: str
    speaker: str
    english: bool


def is_english(text: str) -> bool:
    words = text.split()
    if not all(letter < "\u0370" for letter in text if letter.isalpha()):
        return len(_ENGLISH.findall(text)) > 0 and sum(w.isascii() for w in words) > 0.7 * len(words)
    return len(_ENGLISH.findall(text.replace("’", "'"))) >= _ENGLISH_SHARE * len(words) > 0


def claimed(text: str, speaker: str = "") -> set[str]:
    """The words that carry what a text says, as stems."""
    own = set(terms(speaker))
    return {
        each for each in terms(tidy(USER.sub(" ", text))) if each not in own and not _JOINING.fullmatch(each)
    }


def other_language(statement: str, evidence: str) -> str | None:
    """A translation into another script. One within a script is caught by its new words."""
    differs = has_cjk(statement) != has_cjk(evidence) and not claimed(statement) <= claimed(evidence)
    return "It is not in the language of its evidence." if differs else None


def unknown_detail(statement: str, evidence: str) -> str | None:
    """A name or number of the statement's own."""
    known = set(tokens(tidy(evidence)))
    known |= {stem(each) for each in known} | set(re.findall(r"[^\W\d_]+|\d+", fold(evidence)))
    known |= {each.lstrip("0") for each in known}
    if unknown_name(statement, evidence):
        return "It has a name that its evidence doesn't."
    if any(is_number(each) and each not in known for each in terms(tidy(statement))):
        return "It has a number that its evidence doesn't."
    return None


def unknown_name(statement: str, evidence: str) -> bool:
    known = set(re.findall(r"[^\W\d_][\w+#]*", fold(evidence)))
    names = (fold(each) for each in _NAME.findall(USER.sub("it", statement)) if not each.islower())
    return any(
        not has_cjk(name)
        and name not in stop_words()
        and not {name, f"{name}s", name.removesuffix("s")} & known
        for name in names
    )


def doubt(statement: str, evidence: Evidence, entailment: Entailment | None) -> str | None:
    """Why the evidence does not support the statement. None if it does."""
    whole = f"{evidence.speaker}. {evidence.said} {evidence.worded}"
    if reason := other_language(statement, f"{evidence.said} {evidence.worded}") or unknown_detail(
        statement, whole
    ):
        return reason
    words = claimed(statement, evidence.speaker)
    if not words:
        return "It says nothing."
    clauses = _bearing_on(words, evidence.said.replace("’", "'"))
    return (
        changed_force(statement, clauses)
        or _changed_subject(statement, words, evidence)
        or beyond(statement, evidence, entailment)
        or _left_out(statement, clauses, evidence)
    )


def beyond(statement: str, evidence: Evidence, entailment: Entailment | None) -> str | None:
    words, known = claimed(statement, evidence.speaker), claimed(f"{evidence.said} {evidence.worded}")
    new = words - known
    if entailment and evidence.english:
        follows = entailment.odds(evidence.worded, statement).follows
        needed = FOLLOWS if _names_in_order(statement, evidence.worded) else _SURE
        fits = follows >= needed and len(new) <= _NEW_WORDS and len(new) < len(words)
    else:
        spelled = (word for word in tokens(statement) if stem(word) in new)
        new = {word for word in spelled if not _is_inflection(word, known)}
        fits = not new and _names_in_order(statement, evidence.worded)
    return None if fits else "It says more than its evidence."


def _left_out(statement: str, clauses: list[str], evidence: Evidence) -> str | None:
    """Outside English, any word that is dropped may be a negation, a hedge or another person."""
    if evidence.english:
        return None
    said, kept = " ".join(clauses), claimed(f"{evidence.speaker} {statement}")
    # A relative date is not in the reworded evidence, and need not be in the statement.
    dropped = (claimed(said) & claimed(evidence.worded)) - kept
    spelled = (word for word in tokens(said) if stem(word) in dropped)
    harmless = all(_is_inflection(word, kept) for word in spelled)
    return None if harmless else "It leaves out words of its evidence."


def _is_inflection(word: str, known: set[str]) -> bool:
    """Whether it differs from the known words only as a sentence does between first and third person."""
    if _PERSON.fullmatch(word):
        return True
    beginning = word[: max(min(len(word) - 1, _SAME_BEGINNING), _SAME_BEGINNING - 1)]
    return not has_cjk(word) and any(
        each.startswith(beginning) and abs(len(each) - len(word)) <= 3 for each in known
    )


def _names_in_order(statement: str, evidence: str) -> bool:
    places = [evidence.find(name) for name in re.findall(r"\b[A-Z][a-z]+\b", USER.sub("", statement))]
    found = [place for place in dict.fromkeys(places) if place >= 0]
    return found == sorted(found)


def _bearing_on(words: set[str], said: str) -> list[str]:
    clauses = [each for each in _CLAUSE_END.split(said) if each.strip()]
    return [each for each in clauses if words & claimed(each)] or clauses


def changed_force(statement: str, clauses: list[str]) -> str | None:
    if bool(NEGATION.search(statement.replace("’", "'"))) != any(map(NEGATION.search, clauses)):
        return "It and its evidence differ by a negation."
    for what, hedge in _HEDGES.items():
        if any(map(hedge.search, clauses)) and not hedge.search(statement):
            return f"It leaves out {what}."
    return None


def _changed_subject(statement: str, words: set[str], evidence: Evidence) -> str | None:
    """A statement about the speaker needs words that are about the speaker, not their sister or "you"."""
    speaker = USER.pattern if USER.fullmatch(evidence.speaker) else re.escape(evidence.speaker)
    if not re.match(rf"(?i)(?:the )?(?:{speaker})(?<!['’]s)(?!['’]s|的)", statement):
        return None
    said = evidence.said
    last = None
    for subject in SUBJECT.finditer(said):
        if last and words & claimed(said[last.end() : subject.start()]):
            break
        if last is None and words & claimed(said[: subject.start()]):
            return None
        last = subject
    if last is None or last["speaker"] or fold(last[0]) in fold(statement):
        return None
    return "Its evidence is about someone else."


def far_fetched(guess: str, evidence: Evidence, embedder: Embedder | None) -> str | None:
    """An inference may go a short way past its evidence, on the same topic."""
    if any(found[0].lower() not in evidence.said.lower() for found in _UNGUESSABLE.finditer(guess)):
        return "It guesses at something sensitive, or gives an order."
    words, known = claimed(guess, evidence.speaker), claimed(evidence.said, evidence.speaker)
    related = bool(words & known)
    if embedder and evidence.english:
        name = rf"(?i)\b{re.escape(evidence.speaker)}\b:? ?"
        first, second = embedder.embed([re.sub(name, "", each) for each in (guess, evidence.said)])
        related = float(first @ second) >= _RELATED
    near = related and len(words - known) <= _NEW_WORDS * (1 + has_cjk(guess))
    return None if near else "It is a guess that strays from its atoms."

"""English sentences to candidates: cut into clauses, make each stand alone, and say whom it is about."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from pyramid.distill.extraction.candidates import LIKELY, SURE, UNLIKELY, Candidate, Form, display_name
from pyramid.distill.extraction.english import references
from pyramid.distill.extraction.english.clauses import clauses
from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.person import as_sentence, in_third_person, speaks_of_self
from pyramid.distill.extraction.english.subjects import NAME, is_order, subject_of
from pyramid.distill.extraction.english.tidy import filler_length, tidy
from pyramid.distill.extraction.english.verbs import AUXILIARIES, is_adverb, is_past
from pyramid.distill.extraction.wordlists import ENGLISH

_YOU = re.compile(r"\b(?:you|your|yours|yourself|ya|y'all)\b|^Your?\b")
_UNREAL = re.compile(rf"\b{ENGLISH.any_of('unreal')}\b")
_EVALUATIVE = re.compile(rf"\b{ENGLISH.any_of('evaluative')}\b")
_RECIPROCAL = re.compile(
    r"^[Ww]e (?:all|both|met|can|could|should|must|need|have to)\b|\b(?:each other|together)\b"
)
_STANDING = re.compile(rf"\b{ENGLISH.any_of('standing_leads', 'standing_words')}\b", re.IGNORECASE)
_ONE_OFF = re.compile(rf"\b{ENGLISH.any_of('one_off')}\b", re.IGNORECASE)
_WISH = re.compile(
    r"(?i)(?:I (?:want|need|would like|would prefer) you to|you (?:should|must|need to|have to)) "
)
_POLITE_ORDER = re.compile(
    r"(?i)(?:can|could|would) you (?:please )?(?=always|never|stop \w+ing|.* from now on)"
)
_CORRECTION = re.compile(
    r"(?i)(?:(?:sorry|oops|no|wait|actually|correction|my bad|I meant?|make that|it's|it is|that's)[,:.!]? )+"
    r"(?P<change>(?:[\w:.]+ ){0,3}[\w:.]+,? not (?:[\w:.]+ ){0,3}[\w:]+)[.!]*"
)
_NAMING = re.compile(
    rf"(?:(?i:(?:please |you can |just )*(?P<call>call me|I go by))|I am) (?P<name>{NAME}|[a-z]+)"
)
_ANCHOR = re.compile(r"(?<=[\s(\"-])[^\W\d_a-z]|\d|`|\w[_/.]\w|^\w+[A-Z]")
_FRONTED = re.compile(r"(?P<front>[^,]{2,40}?),? (?P<subject>I|[Ww]e|[Mm]y) (?P<rest>.+)")


@dataclass
class Reader:
    """Reads one message's sentences in order, remembering what its pronouns could mean."""

    speaker: str
    listener: str | None
    # Whether the message is a single sentence, or a list of them: then a plain fact is its whole point.
    terse: bool
    known: references.Referents = references.Referents()

    def read(self, offset: int, sentence: str) -> list[Candidate]:
        end = offset + len(sentence)
        if (
            (fix := _CORRECTION.fullmatch(sentence))
            and not subject_of(tidy(fix["change"]), self.speaker)
            and not re.search(r"(?i)\b(?:I|im|my|it|that|you)\b", fix["change"])
        ):
            text = f"Correction: {fix['change']}."
            return [Candidate(offset, end, fix["change"], text, self.speaker, Form.CORRECTION, SURE)]
        if polite := _POLITE_ORDER.match(sentence, filler_length(sentence)):
            order = self.candidate(tidy(sentence[polite.end() :]), offset, end)
            return [order] if order else []
        found = []
        for clause in clauses(sentence):
            words = sentence[clause.start : clause.end]
            text = references.resolved(tidy(clause.lead + words, self.listener), self.known)
            self.known = references.referents(text, self.known)
            start, stop = offset + clause.start, offset + clause.start + len(words.rstrip())
            for part in _introduced(text):
                if candidate := self.candidate(part, start, stop, plain=not sentence.endswith("!")):
                    found.append(replace(candidate, lean=candidate.lean + LIKELY * clause.announced))
        return found

    def candidate(self, text: str, start: int, end: int, *, plain: bool = True) -> Candidate | None:
        name = display_name(self.speaker)
        if len(text.split()) < 2:
            return None
        if naming := _naming(text):
            if naming.endswith(f" {self.speaker}"):
                return None
            return Candidate(
                start,
                end,
                naming,
                as_sentence(in_third_person(naming, name)),
                self.speaker,
                Form.SELF,
                LIKELY,
            )
        wish = _WISH.match(text)
        order = text[wish.end() :] if wish else text
        if is_order(order) and not _has_dropped_subject(text):
            return self._order(order, start, end)
        text = _subject_first(f"I {text[0].lower()}{text[1:]}" if _has_dropped_subject(text) else text)
        literal = re.sub(r'"[^"]*"', "", text)
        if _YOU.search(literal) or _UNREAL.search(literal) or references.dangles(text):
            return None
        anchored = _ANCHOR.search(text) is not None
        about = subject_of(text, self.speaker, guess=self.terse and anchored)
        if about is None:
            return None
        form, subject = about
        lean = 0.0
        if form is Form.WORLD:
            factual = anchored and plain and not _EVALUATIVE.search(text)
            lean = (SURE if self.terse else LIKELY / 2) if factual else 0.0 if self.terse else UNLIKELY
            return Candidate(start, end, text, as_sentence(text), subject, form, lean)
        if form is not Form.TEAM and re.match("[Ww]e ", text):
            if _RECIPROCAL.search(text):
                return None
            lean = UNLIKELY / 2
        worded = in_third_person(text, "The team" if form is Form.TEAM else name)
        return Candidate(start, end, text, as_sentence(worded), subject, form, lean)

    def _order(self, text: str, start: int, end: int) -> Candidate | None:
        text = re.sub(r"(?i)\bplease,? |,? please$", "", text)
        standing = _STANDING.search(text)
        if _ONE_OFF.search(text) or (references.dangles(text) and not standing):
            return None
        if re.search(r"(?i)\b(?:do|use|say|try|forget) (?:it|that|this)(?: again)?$", text):
            return None
        worded = in_third_person(text, display_name(self.speaker)) if speaks_of_self(text) else text
        # Between friends, an imperative is advice or encouragement.
        lean = UNLIKELY if self.listener else LIKELY if standing else UNLIKELY / 2
        return Candidate(start, end, text, as_sentence(worded), self.speaker, Form.ORDER, lean)


def _naming(text: str) -> str | None:
    match = _NAMING.fullmatch(text)
    if not match or match["name"].lower() in ENGLISH["not_names"]:
        return None
    if match["call"]:
        return f"I go by {match['name']}"
    describes = re.search(r"(?:ese|ish|ian|can|ist|ing|ed)$", match["name"])
    is_name = match["name"].istitle() and (
        not describes or match["name"].lower() in ENGLISH["names_like_adjectives"]
    )
    return f"my name is {match['name']}" if is_name else None


def _introduced(text: str) -> list[str]:
    """ "I am Sam, a nurse" says two things."""
    match = re.fullmatch(rf"((?:I am|[Mm]y name is) {NAME}),? (?:and )?(an? .+|from .+)", text)
    return [match[1], f"I am {match[2]}"] if match else [text]


def _has_dropped_subject(text: str) -> bool:
    """Diary style: "Just moved to Lisbon", "Been running a lot"."""
    words = [word for word in text.split() if not is_adverb(word)]
    if len(words) < 3 or words[1] in AUXILIARIES:
        return False
    first = words[0].lower()
    if first in ("been", "am"):
        return True
    followed = words[1] in ENGLISH["determiners"] | ENGLISH["prepositions"] or words[1].endswith("ing")
    return (
        is_past(first)
        and first not in ENGLISH["not_diary_verbs"]
        and (followed or is_adverb(text.split()[0]))
    )


def _subject_first(text: str) -> str:
    """Move an opening time behind the subject, so that statements about one person start alike."""
    text = re.sub(r"^I (?:think|guess) I will ", "I will probably ", text)
    match = _FRONTED.fullmatch(text)
    if not match:
        return text
    front, subject, rest = match["front"][0].lower() + match["front"][1:], match["subject"], match["rest"]
    if is_adverb(front) and " " not in front and front != "lately" and subject.lower() != "my":
        verb, _, others = rest.partition(" ")
        follows = verb in ("am", "are", "was", "will", "can") or (
            (verb == "have" and is_past(others.split(" ")[0])) or others.startswith("been")
        )
        return f"{subject} {verb} {front} {others}" if follows else f"{subject} {front} {rest}"
    if WHEN.fullmatch(front) or front in ENGLISH["fronted"]:
        if re.search(r",|\b(?:that|who|which|because|when|and)\b", rest):
            return f"{front}, {subject.lower() if subject != 'I' else subject} {rest}"
        return f"{subject} {rest} {front}"
    if (
        re.match(rf"(?:{ENGLISH.any_of('prepositions', 'fronted')})\b", front)
        and subject == "I"
        and "," not in text
    ):
        return f"{front}, I {rest}"
    return text

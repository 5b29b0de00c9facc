"""English sentences to candidates: cut into clauses, make each stand alone, and say whom it is about."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from pyramid.distill.extraction.candidates import (
    LIKELY,
    SURE,
    Candidate,
    Form,
    Setting,
    display_name,
)
from pyramid.distill.extraction.english import phrasing, references
from pyramid.distill.extraction.english.clauses import clauses
from pyramid.distill.extraction.english.embedded import presupposed
from pyramid.distill.extraction.english.leaning import ANCHOR, lean
from pyramid.distill.extraction.english.person import as_sentence, in_third_person, speaks_of_self
from pyramid.distill.extraction.english.subjects import is_order, subject_of
from pyramid.distill.extraction.english.tidy import filler_length, tidy
from pyramid.distill.extraction.english.verbs import tense
from pyramid.distill.extraction.wordlists import ENGLISH
from pyramid.records import OWNER

_YOU = re.compile(r"\b(?:you|your|yours|yourself|ya|y'all)\b|^Your?\b")
_UNREAL = re.compile(
    rf"\b{ENGLISH.any_of('unreal')}\b"
    rf"|^(?i:{ENGLISH.any_of('supposing')})\b|\bwould\b.* if "
)
_RECIPROCAL = re.compile(
    r"^[Ww]e (?:all|both|are all|(?:are|were) \w+s|can|could|should|must|need|have to)\b|\beach other\b"
)
_STANDING = re.compile(rf"\b{ENGLISH.any_of('standing_leads', 'standing_words')}\b", re.IGNORECASE)
_ONE_OFF = re.compile(rf"\b{ENGLISH.any_of('one_off')}\b", re.IGNORECASE)
# An order about how the agent talks is meant to last, though it doesn't say so.
_MANNER = re.compile(
    rf"(?i)(?:(?:stop|quit) (?:\w+ing)|do not|no|skip|drop|avoid|spare me|cut|go easy on)\b.*"
    rf"\b{ENGLISH.any_of('manners')}|(?:stop|quit) {ENGLISH.any_of('manners')}"
    r"|(?:reply|respond|answer|talk to me|speak to me) (?:only )?in \w+$|explain things "
)
_ADDITIVE = re.compile(r"(?i)\w also\b|\b(?:too|as well)\W*$")
_POLITE_ORDER = re.compile(
    r"(?i)(?:can|could|would) you (?:please )?(?=always|never|stop \w+ing|.* from now on)"
)
_UPDATE = re.compile(r"(?i)\b(?:update|going forward|moving forward|change of plans?|scratch that)\W*$")
_HENCEFORTH = re.compile(r"(?i)\b(?:from now on|going forward)\W*$")
_PROPOSAL = re.compile(r"(?i)let's (?=(?:go with|use|stick (?:with|to)|switch to|settle on) \w)")
_CORRECTION = re.compile(
    r"(?i)(?:(?:sorry|oops|no|wait|actually|correction|my bad|I meant?|make that|it's|it is|that's)[,:.!]? )+"
    r"(?P<change>(?:[\w:.]+ ){0,3}[\w:.]+,? not (?:[\w:.]+ ){0,3}[\w:]+)[.!]*"
)
# The pronouns in a title are nobody's: "Here I Go Again was written in 1982."
_TITLED = re.compile(
    r"(?=.{0,40}\b(?:I|We|You) [A-Z])"
    r"(?P<title>(?:[A-Z][a-z']* (?:the |a |of )?)+[A-Z][a-z']+) (?:was|is) [^?]+$"
)
# Where an afterthought starts. If only that leans on something unnamed, the words before it still stand.
_AFTERTHOUGHT = re.compile(
    r", (?=\w+ing |like |such |especially |which |so |but |and |this time |it |too |[A-Z]\w+ does$)"
    r"|,? (?=(?:because|since|while|where|so that) )| (?=so I )"
    r"| (?=and (?:\w+ing|\w+ed|love|like|enjoy|have|it|they|cannot|do|am) |its my |it is (?:my|so|a) )"
)


@dataclass
class Reader:
    """Reads one message's sentences in order, remembering what its pronouns could mean."""

    setting: Setting
    known: references.Referents = field(default_factory=references.Referents)
    # What "mine" means after "What's your favourite book?"
    asked_for: str | None = None

    def read(self, offset: int, sentence: str) -> list[Candidate]:
        end = offset + len(sentence)
        if change := _bare_correction(sentence):
            text = f"Correction: {change}."
            return [Candidate(offset, end, change, text, self.setting.speaker, Form.CORRECTION, SURE)]
        if self.setting.terse and (work := _TITLED.match(sentence)):
            odds = self.setting.world_lean(flat=True, anchored=True)
            return [Candidate(offset, end, sentence, as_sentence(sentence), work["title"], Form.WORLD, odds)]
        if polite := _POLITE_ORDER.match(sentence, filler_length(sentence)):
            order = self.candidate(tidy(sentence[polite.end() :]), offset, end)
            return [order] if order else []
        if favourite := re.search(r"(?i)\byour (favou?rite [a-z]+(?: [a-z]+)?) ?\?", sentence):
            self.asked_for = favourite[1]
        found: list[Candidate] = []
        for clause in clauses(sentence):
            words = sentence[clause.start : clause.end].rstrip()
            text = references.resolved(tidy(clause.lead + words, self.setting.listener), self.known)
            if self.asked_for:
                text = re.sub(r"(?i)^mine(?= is | are )", f"my {self.asked_for}", text)
            self.known = references.referents(text, self.known)
            start = offset + clause.start
            corrects = re.search(r"(?i)\bactually\W*$", sentence[: clause.start]) is not None
            for part in phrasing.introduced(text):
                plain = not sentence.endswith("!")
                adverb = (
                    "actually" if corrects else "also" if _ADDITIVE.search(f"{clause.lead}{words}") else ""
                )
                if _HENCEFORTH.search(sentence[: clause.start]) and is_order(part):
                    part = f"From now on, {part}"
                elif _UPDATE.search(sentence[: clause.start]) and not found and _is_undated_state(part):
                    # The lead-in is dropped, and was all that marked this as a change.
                    part += " now"
                if found_one := self.candidate(part, start, start + len(words), plain, adverb):
                    found.append(replace(found_one, lean=found_one.lean + LIKELY * clause.announced))
        return found + self._presupposed(offset, sentence)

    def _presupposed(self, offset: int, sentence: str) -> list[Candidate]:
        found = []
        for start, end, said in presupposed(sentence):
            text = tidy(said)
            self.known = references.referents(text, self.known)
            if each := self.candidate(text, offset + start, offset + end):
                found.append(replace(each, lean=each.lean + LIKELY, implied=True))
        return found

    def candidate(
        self, text: str, start: int, end: int, plain: bool = True, adverb: str = ""
    ) -> Candidate | None:
        """`plain` is false for an exclamation, and `adverb` is one that tidying took out and supersession reads."""
        speaker = self.setting.speaker
        name = display_name(speaker)
        if len(text.split()) < 2:
            return None
        if naming := phrasing.naming(text):
            worded = as_sentence(in_third_person(naming, name))
            is_news = not naming.endswith(f" {speaker}")
            return Candidate(start, end, naming, worded, speaker, Form.SELF, LIKELY) if is_news else None
        if _PROPOSAL.match(text) and ANCHOR.search(text):
            text = _PROPOSAL.sub("we decided to ", text)
        order = phrasing.as_order(text)
        if is_order(order) and not phrasing.has_dropped_subject(text) and not re.match("Remember,? I ", text):
            return self._order(order, start, end)
        text = _standing_part(phrasing.plainly(text))
        about = subject_of(text, speaker, guess=self.setting.terse and bool(ANCHOR.search(text)))
        if about is None:
            return None
        form, subject = about
        if form is Form.SELF and _RECIPROCAL.search(text):
            return None
        worded = phrasing.with_adverb(text, adverb) if adverb else text
        if form is not Form.WORLD:
            worded = in_third_person(worded, "The team" if form is Form.TEAM else name)
        return Candidate(
            start, end, text, as_sentence(worded), subject, form, lean(text, form, self.setting, plain=plain)
        )

    def _order(self, text: str, start: int, end: int) -> Candidate | None:
        text = re.sub(r"(?i)\bplease,? |,? please$", "", text)
        standing = _STANDING.search(text) is not None
        if _ONE_OFF.search(text) or (references.dangles(text) and not (standing and len(text.split()) > 4)):
            return None
        if re.search(r"(?i)\b(?:do|use|say|try|forget) (?:it|that|this)(?: again)?$", text):
            return None
        speaker = self.setting.speaker
        worded = (
            in_third_person(text, "the user" if speaker == OWNER else speaker)
            if speaks_of_self(text)
            else text
        )
        odds = self.setting.order_lean(standing=standing or _MANNER.match(text) is not None)
        return Candidate(start, end, text, as_sentence(worded), speaker, Form.ORDER, odds)


def _is_undated_state(text: str) -> bool:
    return (
        tense(text) == 0
        and not is_order(text)
        and not _STANDING.search(text)
        and not re.search(r"\bnow\b|,", text)
    )


def _bare_correction(sentence: str) -> str | None:
    """ "Tuesday, not Monday", from "Sorry, Tuesday, not Monday"."""
    fix = _CORRECTION.fullmatch(sentence)
    if not fix or re.search(r"(?i)\b(?:I|im|my|it|that|you|but|why|just|really)\b", fix["change"]):
        return None
    return None if subject_of(tidy(fix["change"]), "") else fix["change"]


def _standing_part(text: str) -> str:
    """The clause, or failing that its part before an afterthought, if it is real and complete. Else ""."""
    if _UNREAL.search(re.sub(r'"[^"]*"', "", text)):
        return ""
    cuts = [cut.start() for cut in _AFTERTHOUGHT.finditer(text)]
    for part in (text[:cut] for cut in [len(text), *reversed(cuts)]):
        is_whole = part == text or (len(part.split()) > 3 and part.count('"') % 2 == 0)
        if is_whole and not _YOU.search(re.sub(r'"[^"]*"', "", part)) and not references.dangles(part):
            return part
    return ""

"""English sentences to candidates: cut into clauses, make each stand alone, and say whom it is about."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from pyramid.distill.extraction.candidates import (
    LIKELY,
    SURE,
    UNLIKELY,
    Candidate,
    Form,
    Setting,
    display_name,
)
from pyramid.distill.extraction.english import phrasing, references
from pyramid.distill.extraction.english.clauses import clauses
from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.person import as_sentence, in_third_person, speaks_of_self
from pyramid.distill.extraction.english.subjects import is_order, subject_of
from pyramid.distill.extraction.english.tidy import filler_length, tidy
from pyramid.distill.extraction.english.verbs import tense
from pyramid.distill.extraction.wordlists import ENGLISH

_YOU = re.compile(r"\b(?:you|your|yours|yourself|ya|y'all)\b|^Your?\b")
_UNREAL = re.compile(
    rf"\b{ENGLISH.any_of('unreal')}\b"
    rf"|^(?i:{ENGLISH.any_of('supposing')})\b|\bwould\b.* if "
)
_EVALUATIVE = re.compile(rf"\b{ENGLISH.any_of('evaluative')}\b")
_RECIPROCAL = re.compile(
    r"^[Ww]e (?:all|both|are all|(?:are|were) \w+s|can|could|should|must|need|have to)\b|\beach other\b"
)
_STANDING = re.compile(rf"\b{ENGLISH.any_of('standing_leads', 'standing_words')}\b", re.IGNORECASE)
_ONE_OFF = re.compile(rf"\b{ENGLISH.any_of('one_off')}\b", re.IGNORECASE)
_WISH = re.compile(
    r"(?i)(?:I (?:want|need|would like|would prefer) you to|you (?:should|must|need to|have to)) "
)
_POLITE_ORDER = re.compile(
    r"(?i)(?:can|could|would) you (?:please )?(?=always|never|stop \w+ing|.* from now on)"
)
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
_CHANGE = re.compile(rf"\b{ENGLISH.any_of('changes')}\b")
# Trying on one of the options that were just offered.
_MUSING = re.compile(
    r"I (?:\w+ly )?(?:will probably|will start with|should|can \w+ my|"
    r"(?:was|have been) thinking about (?:my|the|how)|think the|have (?:actually )?heard"
    r"|am (?:\w+ly |so )?(?:sure|glad|excited|interested in the)"
    r"|(?:am|was) (?:still )?hoping to (?:find|get|hear)) "
)
_NAMED_TASTE = re.compile(r"I (?:\w+ ){0,3}?(?:love|enjoy|adore|fan of) (?!the |how ).*\b[A-Z][a-z]")
_BARE_TASTE = re.compile(
    rf"I (?:love|like|enjoy|hate) (?!{ENGLISH.any_of('abstract', 'conversational', 'evaluative')})\w{{4,}}$"
)
_UNDERTAKING = re.compile(
    rf"I (?:am|have been) (?:\w+ly )?(?:(?:thinking (?:of|about)|considering) )?"
    rf"{ENGLISH.any_of('undertakings')} \w+ \w"
)
_ERRAND = re.compile(
    rf"\b{ENGLISH.any_of('errands')}\b"
    r"|^I (?:ate|had(?! an? | to | my )) .*\b(?:last night|today|this morning)$"
)
_GUSHING = re.compile(rf"\b{ENGLISH.any_of('evaluative', 'abstract')}\b")
_ANCHOR = re.compile(r"(?<=[\s(\"-])[^\W\d_a-z]|\d|`|\w[_/.]\w|^\w+[A-Z]")
# How the thing being asked for should be is part of a task, and not yet true of anything.
_SPECIFYING = re.compile(r"\b(?:should|would|could|needs? to|sounds?)\b")
# Where an afterthought starts. If only that leans on something unnamed, the words before it still stand.
_AFTERTHOUGHT = re.compile(
    r", (?=\w+ing |like |such |especially |which |so |but |and |this time )"
    r"|,? (?=(?:because|since|while|so that) )"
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
            lean = self.setting.world_lean(flat=True, anchored=True)
            return [Candidate(offset, end, sentence, as_sentence(sentence), work["title"], Form.WORLD, lean)]
        if polite := _POLITE_ORDER.match(sentence, filler_length(sentence)):
            order = self.candidate(tidy(sentence[polite.end() :]), offset, end)
            return [order] if order else []
        if favourite := re.search(r"(?i)\byour (favou?rite [a-z]+(?: [a-z]+)?) ?\?", sentence):
            self.asked_for = favourite[1]
        found = []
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
                if found_one := self.candidate(part, start, start + len(words), plain, corrects):
                    found.append(replace(found_one, lean=found_one.lean + LIKELY * clause.announced))
        return found

    def candidate(
        self, text: str, start: int, end: int, plain: bool = True, corrects: bool = False
    ) -> Candidate | None:
        """`plain` is false for an exclamation, and `corrects` is true after an opening "Actually"."""
        speaker = self.setting.speaker
        name = display_name(speaker)
        if len(text.split()) < 2:
            return None
        if naming := phrasing.naming(text):
            worded = as_sentence(in_third_person(naming, name))
            is_news = not naming.endswith(f" {speaker}")
            return Candidate(start, end, naming, worded, speaker, Form.SELF, LIKELY) if is_news else None
        if _PROPOSAL.match(text) and _ANCHOR.search(text):
            text = _PROPOSAL.sub("we decided to ", text)
        order = text[wish.end() :] if (wish := _WISH.match(text)) else text
        if is_order(order) and not phrasing.has_dropped_subject(text):
            return self._order(order, start, end)
        text = _standing_part(phrasing.plainly(text))
        about = subject_of(text, speaker, guess=self.setting.terse and bool(_ANCHOR.search(text)))
        if about is None:
            return None
        form, subject = about
        if form is Form.SELF and _RECIPROCAL.search(text):
            return None
        worded = phrasing.with_adverb(text, "actually") if corrects else text
        if form is not Form.WORLD:
            worded = in_third_person(worded, "The team" if form is Form.TEAM else name)
        return Candidate(start, end, text, as_sentence(worded), subject, form, self._lean(text, form, plain))

    def _lean(self, text: str, form: Form, plain: bool) -> float:
        if form is not Form.WORLD:
            if _CHANGE.search(text):
                return LIKELY
            if _MUSING.match(text) or " sounds " in text or _ERRAND.search(text):
                return 2 * UNLIKELY
            if not re.search(r"(?i)^(?:my|our|we|me)\b|\bI\b(?!.* (?:is|makes)\b)", text) and _GUSHING.search(
                text
            ):
                return UNLIKELY
            if _is_specific(text) or (_UNDERTAKING.match(text) and not _GUSHING.search(text)):
                return LIKELY
            # An unexplained "we" may be the speaker and the listener.
            return UNLIKELY / 2 if form is Form.SELF and re.match("[Ww]e ", text) else 0.0
        if _SPECIFYING.search(text):
            return 2 * UNLIKELY
        anchored = _ANCHOR.search(WHEN.sub("", text)) is not None
        flat = plain and not _EVALUATIVE.search(text)
        return self.setting.world_lean(
            flat=flat, anchored=anchored or text.split()[0].lower() in ENGLISH["given_names"]
        )

    def _order(self, text: str, start: int, end: int) -> Candidate | None:
        text = re.sub(r"(?i)\bplease,? |,? please$", "", text)
        standing = _STANDING.search(text) is not None
        if _ONE_OFF.search(text) or (references.dangles(text) and not (standing and len(text.split()) > 4)):
            return None
        if re.search(r"(?i)\b(?:do|use|say|try|forget) (?:it|that|this)(?: again)?$", text):
            return None
        speaker = self.setting.speaker
        worded = in_third_person(text, display_name(speaker)) if speaks_of_self(text) else text
        lean = self.setting.order_lean(standing=standing)
        return Candidate(start, end, text, as_sentence(worded), speaker, Form.ORDER, lean)


def _is_specific(text: str) -> bool:
    """Whether it tells of something done at a stated time, or of a taste for something named."""
    when = WHEN.search(text)
    dated = (
        when
        and not re.search(r"\b(?:news|that|things?|stuff)\b", text)
        and when[0].lower() not in ("today", "tonight")
        and tense(text) < 0
    )
    return bool(
        (dated and len(WHEN.sub("", text).split()) > 4) or _NAMED_TASTE.match(text) or _BARE_TASTE.match(text)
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

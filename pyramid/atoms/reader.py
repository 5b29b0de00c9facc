"""The trained reader: which words of a message are worth keeping, what they are, and what they lean on."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from pyramid.atoms.findings import Finding, Meaning
from pyramid.atoms.labels import ABOUT, ENDINGS, FACETS, FRAMINGS, LASTS, MARKS, TYPES
from pyramid.atoms.passages import Passage, Turn, alone, passages
from pyramid.atoms.spans import Stretch, balanced, splits_word, stretches
from pyramid.atoms.statement_text import with_reference
from pyramid.models.catalog import ENGLISH
from pyramid.models.tuned import Floats, Tuned, sigmoid, softmax
from pyramid.records import OWNER
from pyramid.store.rows import SHARED
from pyramid.text.prose import SENTENCE_CHARACTERS, split_sentences

# All are probabilities, chosen by reading what is kept of whole histories.
_KEEP_SPAN = 0.35
# Less will do for a full statement that stands by itself. Doubt about one of those is mostly whether it matters.
_KEEP_FULL = 0.12
_FULL_PIECES, _BARE_PIECES = 8, 5
# What follows a kept span, and is too doubtful to stand alone, is taken in as its detail.
_DETAIL = 0.05
# An instruction steers every later answer.
_KEEP_INSTRUCTION = 0.8
# What the odds of keeping an instruction are multiplied by, if a person stopped the agent to give it.
_CORRECTING = 8.0
_LEANS = 0.5
_LOST_WITHOUT = 0.8
# A wrong bracket puts words in the speaker's mouth. A whole question does less harm than a wrong noun.
_POINTS, _POINTS_AT_QUESTION = 0.7, 0.3
# The share of a statement's worth that comes from reading it alone.
_ALONE = 0.65
# An order is in doubt unless it has this worth, is as terse as "use tabs", or is worded as rules are.
_CLEAR, _TERSE_WORDS = 0.95, 5
_OF_A_RULE = re.compile(
    r"(?i)\b(?:always|never|ever|don['’]?t|not?|stop|avoid|instead|before|after|when(?:ever)?|if i|every\w*"
    r"|only|from now|should|must|prefer|use|please|pls|remember|make sure|keep|call me|answer|reply)\b"
)
_NAMES = 0.3
_TELLS, _SHARES, _ENDS = 0.55, 0.3, 0.75
# A frame that is wrongly left open hides all that follows, so it is easier to close than to open.
_FRAMES = {"+": 0.7, "-": 0.1}
# In characters: a span that has taken in the one before it, and what a bracket may hold.
_LONGEST_JOINED = 320
_LONGEST_REFERENCE = 110
_BETWEEN_NEIGHBOURS = re.compile(r"[^\w\n]{0,4}(?:\w{1,7}\W{1,2})?")
_ASKING = re.compile(r"[^.!。！\n]*[?？]")
_KEEP, _SUBJECT, _LEANING = (MARKS.index(name) for name in ("keep", "subject", "leans"))


@dataclass(frozen=True)
class Reading:
    findings: list[Finding]
    # "+" if the speaker's next messages will be in a borrowed voice, "-" if that ends here.
    framing: str = ""


class Reader:
    def __init__(self, model: Tuned) -> None:
        self._model, self.name = model, model.name

    def read(self, turn: Turn) -> Reading:
        findings: list[Finding] = []
        framing = ""
        for number, passage in enumerate(passages(turn, self._model.vocabulary)):
            scored = _Scored(self._model, passage, turn.message.text)
            framing = framing if number else scored.framing()
            for stretch in stretches(passage, turn.message.text, scored.marks):
                _add(findings, scored, stretch, turn.is_correction)
        if turn.message.role == "user":
            findings = [self._seen_alone(each, turn.message.text) for each in findings]
        if turn.message.speaker == OWNER and not any(
            m.role == "user" and m.speaker != OWNER for m in turn.before
        ):
            # Nobody shares a plan with an assistant.
            findings = [
                replace(f, meaning=replace(f.meaning, facet=None)) if f.meaning.facet == SHARED else f
                for f in findings
            ]
        return Reading(findings, framing)

    def worth_alone(self, text: str) -> float:
        """Words that are clear in their conversation may be a riddle on a page."""
        passage = alone(text, self._model.vocabulary)
        states = self._model.states(passage.ids, passage.own.start)[passage.own.start :]
        return float(sigmoid(self._model.head("alone", states.mean(axis=0)))[0])

    def _seen_alone(self, finding: Finding, text: str) -> Finding:
        words = with_reference(text[finding.start : finding.end], finding.points_at)
        worth = self.worth_alone(words)
        mean = _ALONE * worth + (1 - _ALONE) * min(finding.meaning.worth or 0, 2 * worth)
        is_long = self.name.endswith(ENGLISH) and len(words.split()) >= _TERSE_WORDS
        is_unclear = is_long and worth < _CLEAR and not _OF_A_RULE.search(words)
        return replace(finding, meaning=replace(finding.meaning, worth=mean, is_unclear=is_unclear))

    def weigh(self, turn: Turn, start: int, end: int) -> Meaning | None:
        """What it makes of words that someone else chose. None if they are not running text."""
        for passage in passages(turn, self._model.vocabulary):
            within = [
                n for n in passage.own if passage.pieces[n].start < end and start < passage.pieces[n].end
            ]
            if within:
                scored = _Scored(self._model, passage, turn.message.text)
                return scored.meaning(Stretch(within[0], within[-1]))
        return None


def _add(findings: list[Finding], scored: _Scored, stretch: Stretch, is_correction: bool) -> None:
    """A span that leans joins the one before it, or gets what it points at in brackets, or is dropped."""
    meaning, (start, end) = scored.meaning(stretch), balanced(scored.text, *scored.offsets(stretch))
    if end - start > SENTENCE_CHARACTERS or meaning.certainty < _DETAIL:
        return
    leaning, last = scored.leaning(stretch), findings[-1] if findings else None
    is_order = meaning.type == "instruction"
    if is_order and is_correction:
        raised = _CORRECTING * meaning.certainty
        meaning = replace(meaning, certainty=raised / (raised + 1 - meaning.certainty))
    stands = meaning.certainty >= (_KEEP_INSTRUCTION if is_order else _KEEP_SPAN)
    is_full = stretch.last - stretch.first + 1 >= _FULL_PIECES and not _ASKING.match(scored.text, end)
    # A fact takes in only what leans on it: whatever it holds is retired with it when it changes.
    is_detail = last and (leaning >= _LEANS or (not stands and last.meaning.type != "fact"))
    wants_reference = stands and leaning >= (_LOST_WITHOUT if is_full else _LEANS)
    is_worth_a_doubt = is_full and not is_order and meaning.certainty >= _KEEP_FULL and leaning < _LEANS
    if last and is_detail and _may_join(last, Finding(start, end, meaning), scored.text):
        findings[-1] = replace(last, end=end)
    elif wants_reference and (reference := scored.reference(stretch)):
        named = meaning.named or ("" if reference[0].endswith(("?", "？")) else reference[0])
        findings.append(Finding(start, end, replace(meaning, named=named), *reference))
    elif (stands and leaning < _LOST_WITHOUT) or is_worth_a_doubt:
        findings.append(Finding(start, end, meaning))


def _may_join(last: Finding, new: Finding, text: str) -> bool:
    """Nothing doubtful becomes part of an order, and no order part of a fact."""
    is_near = (
        _BETWEEN_NEIGHBOURS.fullmatch(text, last.end, new.start) and new.end - last.start <= _LONGEST_JOINED
    )
    return bool(is_near) and "instruction" not in (last.meaning.type, new.meaning.type)


class _Scored:
    def __init__(self, model: Tuned, passage: Passage, text: str) -> None:
        self._model, self._pieces, self.text = model, passage.pieces, text
        self._states = model.states(passage.ids, passage.own.start)
        self.marks = model.head("marks", self._states)

    def framing(self) -> str:
        shares = softmax(self._model.head("framing", self._states[0]))
        return next((each for each, bar in _FRAMES.items() if shares[FRAMINGS.index(each)] >= bar), "")

    def offsets(self, stretch: Stretch) -> tuple[int, int]:
        return self._pieces[stretch.first].start, self._pieces[stretch.last].end

    def leaning(self, stretch: Stretch) -> float:
        return float(sigmoid(stretch.of(self.marks)[:, _LEANING]).mean())

    def meaning(self, stretch: Stretch) -> Meaning:
        states = stretch.of(self._states)
        kind, about, lasts, facet = (
            softmax(self._model.head(name, states)).mean(axis=0)
            for name in ("kind", "about", "lasts", "facet")
        )
        # An ending is often told in one clause, and its reason in the next.
        endings = np.sort(softmax(self._model.head("ending", states))[:, 1:], axis=0)
        ending = endings[len(endings) // 2 :].mean(axis=0)
        told = facet[1:].argmax() + 1
        return Meaning(
            TYPES[kind.argmax()],
            ABOUT[about.argmax()],
            self._named(stretch),
            dict(zip(LASTS, lasts.tolist(), strict=True)),
            certainty=float(sigmoid(stretch.of(self.marks)[:, _KEEP]).mean()),
            worth=float(sigmoid(self._model.head("worth", states)).mean()),
            facet=FACETS[told] if facet[told] >= (_SHARES if FACETS[told] == SHARED else _TELLS) else None,
            ending=ENDINGS[ending.argmax() + 1] if ending.max() >= _ENDS else None,
            typed=float(kind.max()),
        )

    def _named(self, stretch: Stretch) -> str:
        shares = sigmoid(stretch.of(self.marks)[:, _SUBJECT])
        first = last = int(shares.argmax())
        if shares[first] < _NAMES:
            return ""
        bar = shares[first] / 2
        while first and shares[first - 1] >= bar:
            first -= 1
        while last + 1 < len(shares) and shares[last + 1] >= bar:
            last += 1
        words = _whole_words(self.text, *self.offsets(Stretch(stretch.first + first, stretch.first + last)))
        return re.sub("['’]s$", "", words)

    def reference(self, stretch: Stretch) -> tuple[str, str] | None:
        """The earlier words that a span points at, and their message. In doubt, the question that has them."""
        if not any(piece.message for piece in self._pieces[: stretch.first]):
            return None
        starts, ends = self._pointed(stretch)
        first = int(starts.argmax())
        message = self._pieces[first].message
        assert message
        places = [n for n in range(stretch.first) if self._pieces[n].message is message]
        last = max((n for n in places if n >= first), key=lambda n: ends[n])
        start, end = self.offsets(Stretch(first, last))
        words = _whole_words(message.text, start, end)
        if starts[first] * ends[last] < _POINTS:
            near = max(start - SENTENCE_CHARACTERS, 0)
            spans = split_sentences(message.text[near : start + SENTENCE_CHARACTERS])
            begins, words = next(
                ((near + n, each) for n, each in spans if start < near + n + len(each)), (0, "")
            )
            inside = [n for n in places if begins <= self._pieces[n].start < begins + len(words)]
            is_own = message.text is self.text and begins + len(words) > self.offsets(stretch)[0]
            # A bare correction, such as "Tuesday, not Monday", may have all of the speaker's earlier sentence.
            said = self._pieces[stretch.first].message
            amends = said and said.speaker == message.speaker and stretch.last - stretch.first < _BARE_PIECES
            least = _POINTS_AT_QUESTION if words.endswith(("?", "？")) else _POINTS if amends else np.inf
            if is_own or starts[inside].sum() < least:
                return None
        words = " ".join(words.split()).rstrip(".!。！")
        # Someone in the chat is "I" or "you", so their name is only a form of address.
        is_address = any(piece.message and piece.message.speaker == words for piece in self._pieces)
        is_usable = any(map(str.isalnum, words)) and len(words) <= _LONGEST_REFERENCE and not is_address
        return (words, message.id) if is_usable else None

    def _pointed(self, stretch: Stretch) -> Floats:
        """For each earlier piece, how likely it is to be the first of the words pointed at, and the last."""
        asking = self._model.head("asks", stretch.of(self._states).mean(axis=0)).reshape(2, -1)
        offered = self._model.head("offers", self._states[: stretch.first]).reshape(stretch.first, 2, -1)
        scores = np.einsum("si,nsi->sn", asking, offered) / asking.shape[1] ** 0.5
        said = [piece.message is not None for piece in self._pieces[: stretch.first]]
        return softmax(np.where(said, scores, -1e9))


def _whole_words(text: str, start: int, end: int) -> str:
    while splits_word(text, start):
        start -= 1
    while splits_word(text, end):
        end += 1
    return " ".join(text[start:end].split())

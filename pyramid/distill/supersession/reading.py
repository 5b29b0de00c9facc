"""Everything that the judge needs to know about one claim, worked out once."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from pyramid.distill.supersession.claims import Claim
from pyramid.distill.supersession.frames import Frame, frame_of
from pyramid.distill.supersession.gists import Gist, gist_keys, gist_of
from pyramid.distill.supersession.lexicon import captured, idioms, kinds, listed, paraphrases, pattern, says
from pyramid.distill.supersession.news import News, news_keys, news_of
from pyramid.distill.supersession.slots import Slot, endings_of, slots_of
from pyramid.distill.supersession.subjects import SHARED, Subject, is_past, label, person, split
from pyramid.distill.supersession.terms import is_number, stem, stems, terms, tidy, tokens
from pyramid.records import OWNER
from pyramid.text.names import fold

# Only this much is parsed: a statement is a sentence, and patterns should not run over pasted pages.
_PARSED_CHARACTERS = 400
# Enough for the neighbours of a large import, at about 3 kB each.
_CACHED_READINGS = 8192
# With the whole statement, a frame and an attribute or two, this keeps a claim to about ten keys.
_TERM_KEYS = 4
_LEAVING = "(?:moved|relocated) to |搬"


@dataclass(frozen=True)
class Reading:
    # The whole statement, equal for repeats and close paraphrases.
    normal: str
    subject: Subject
    # The predicate's terms in order, without dates, asides and words of change.
    wording: tuple[str, ...]
    terms: frozenset[str]
    # The terms without light verbs: what the statement is about.
    topic: frozenset[str]
    numbers: frozenset[str]
    # What the statement says no longer holds.
    dropped: frozenset[str]
    members: frozenset[tuple[str, str, bool]]
    slots: tuple[Slot, ...]
    frame: Frame | None
    gist: Gist
    news: News
    order: bool
    negated: bool
    changed: bool
    additive: bool
    # Something that happened, which stays true whatever comes later.
    event: bool
    # About an earlier time, or only wished for: it says nothing of what holds now.
    former: bool
    planned: bool
    # The subject itself has died or been called off.
    gone: bool
    # No subject or verb was found, so nothing says what its numbers are of.
    bare: bool
    # The predicate as written, for the few rules that look at its verb.
    predicate: str
    keys: frozenset[str] = frozenset()

    @property
    def standing(self) -> bool:
        """Whether it tells of something that goes on until it is changed."""
        return not (self.negated or self.former) and (
            not self.event or self.changed or says("begun", self.predicate)
        )


def _without(name: str, text: str) -> str:
    return " ".join(pattern(f"{{{name}}}").sub("", text).split()).strip(" ,，")


@lru_cache(maxsize=_CACHED_READINGS)
def read(claim: Claim) -> Reading:
    # Instructions say "the user" where statements say "User".
    whole = re.sub(r"(?<=[a-z] )the user\b", "User", tidy(claim.text))
    whole = pattern("{hearsay}").sub("", re.sub("^User thinks their (?=fav)", "User's ", whole))
    text = _without("opening", whole[:_PARSED_CHARACTERS])
    order = _is_order(text, claim.type)
    subject, said = split(text, claim.subject, order=order)
    said = _without("asides", said)
    # "User's doctor raised their dose to 20 mg" is about the owner, whoever did it.
    if subject.role and pattern(r"{setting} their .+ to \d").match(said):
        subject = Subject(subject.owner)
    # "The team scaled the cluster to 10 nodes" is about the cluster, and so is "the API port" about the API.
    elif not subject.role and (
        resized := pattern(
            r"{setting} the (\w+) (port to \d+|(?:up |down )?to \d+ (?:node|replica|worker|\w+er)s)"
        ).match(said)
    ):
        subject, said = Subject(SHARED, label(resized[1])), f"changed {resized[2]}"
    dated = _without("padding", pattern("^always |^请").sub("", said))
    predicate = _plain(_without("when", dated))
    dated = _plain(dated)
    changed = says("changed", _lowercase_words(whole[:_PARSED_CHARACTERS]))
    exchanged = pattern("{exchanged}").search(predicate)
    kept = predicate.replace(exchanged[0], " ") if exchanged else predicate
    cues = _lowercase_words(kept)
    negated = says("negated", cues)
    former, planned = says("former", said), not order and says("planned", _lowercase_words(said))
    ending = None if negated else pattern("{ending}").search(predicate)
    wording = terms(pattern("{aversion}").sub("like", kept).replace("讨厌", "喜欢").replace("avoid", "use"))
    dropped = terms(captured(given_up)) if (given_up := exchanged or ending) else ()
    slots = endings_of(subject, predicate)
    if negated and re.fullmatch("does not have (?:any )?(?:kids|children)", predicate):
        slots += slots_of(subject, "has no children", "", changed=False)
    elif negated:
        affirmed = pattern(r"\b(?:does not|do not|not|no longer|never) |不再?").sub("", predicate)
        slots += tuple(replace(each, ended=True) for each in slots_of(subject, affirmed, "", changed=True))
    else:
        stated = re.sub(r"(?:, not| instead of|，不是) ?.*", "", dated)
        slots += slots_of(subject, predicate, stated, changed=changed)
    unframed = order or says("negated", _lowercase_words(cues.partition(" of ")[0]))
    frame = None if unframed else frame_of(_frame_text(text), person(claim.subject))
    # Facts about the world come by the thousand, and words in their titles would be taken for news.
    worldly = not changed and not ending and frame is not None and says("worldly", text)
    reading = Reading(
        normal=_normal(whole, subject, claim),
        subject=subject,
        wording=wording,
        terms=frozenset(wording),
        topic=frozenset(wording) - stems("light"),
        numbers=frozenset(filter(is_number, wording)),
        dropped=frozenset(dropped) - stems("light") - stems("holding"),
        members=frozenset(kinds()[word] for word in tokens(kept) if word in kinds()),
        slots=slots,
        frame=frame,
        gist=gist_of(text, subject, said),
        news=news_of("" if worldly else whole[:_PARSED_CHARACTERS], subject),
        order=order,
        negated=negated or bool(ending and not exchanged),
        changed=changed or bool(ending) or says("lapsed", said),
        # "Also moved to Lisbon" adds to the news, and not to the homes.
        additive=says("additive", _lowercase_words(said)) and not pattern(_LEAVING).match(predicate),
        event=is_past(predicate.partition(" ")[0].lower())
        or bool(re.match(r"\d{4}年|[去买看吃跑]了", dated)),
        former=former,
        planned=planned,
        gone=says("gone", predicate),
        bare=not order
        and said == text
        and text.isascii()
        and text.partition(" ")[0].lower() not in listed("verbs"),
        predicate=predicate.lower(),
    )
    return replace(reading, keys=_keys(reading))


def _plain(predicate: str) -> str:
    for idiom, plain in idioms():
        predicate = idiom.sub(plain, predicate)
    return predicate


def _lowercase_words(text: str) -> str:
    """Names are left out, so that "New York" and "No Doubt" are not taken for grammar."""
    first, _, rest = text.partition(" ")
    return " ".join([first, *(word for word in rest.split(" ") if not word[:1].isupper())]).strip()


def _frame_text(text: str) -> str:
    return re.sub(r" (?:now|currently|these days)\b", "", text)


def _is_order(text: str, claim_type: str) -> bool:
    if pattern(
        r"(?:always|never|do not|stop|use|keep|answer|reply|avoid) (?![a-z]+[^s]s (?:at|in|to)\b)"
    ).match(text):
        return claim_type == "instruction" or text.partition(" ")[2].partition(" ")[0] not in listed("verbs")
    if pattern("^[^请用]{2,12}(?:是|改到)").match(text):
        return False
    return claim_type == "instruction" and not pattern("(?:the )?(?:user|team)\\b|the |用户").match(text)


def _normal(whole: str, subject: Subject, claim: Claim) -> str:
    """Word order, tense and every number stay; articles, emphasis and an implied subject do not count."""
    for usual, others in paraphrases().items():
        whole = pattern(others).sub(usual, whole)
    words = tokens(whole.removeprefix("用户"))
    skipped = {
        "a",
        "an",
        "the",
        "really",
        "very",
        "currently",
        "still",
        "please",
        "also",
        "也",
        "user",
        "很",
        "请",
    }
    kept = [
        stem(word) if stem(word) in ("lik", "favourit", "colour") and not word.endswith("ed") else word
        for word in words
        # A capital A inside a statement is a label: "Plan A", "vitamin A".
        if word not in skipped or (word == "a" and " A" in whole)
    ]
    owner = subject.owner if not subject.role or subject.owner != "team" else ""
    return f"{owner}|{' '.join(kept) or fold(claim.text)}"


def _keys(reading: Reading) -> frozenset[str]:
    keys = {"=" + reading.normal}
    if reading.frame:
        keys.add("~" + reading.frame.wording)
    for slot in reading.slots:
        keys.update(f"{handle}.{slot.attribute}" for handle in slot.subject.handles)
    # The object tends to come last, and the verb first: both ends are kept.
    words = [word for word in reading.wording if word in reading.topic and not is_number(word)]
    ranked = [*sorted(reading.dropped)[:2], *words[:2], *reversed(words)]
    chosen = list(dict.fromkeys(ranked))[:_TERM_KEYS]
    chosen = chosen or list(reading.wording[:1])
    chosen += sorted({f"kind {kind}" for kind, _, _ in reading.members})[:1]
    if reading.terms & stems("pets"):
        chosen.append("pet")
    if reading.predicate.startswith("prefers "):
        chosen.append("prefer")
    subject = reading.subject
    # "We replaced it" and "I replaced it" end the same thing, so the team shares the owner's keys.
    handle = subject.name or subject.handles[0]
    keys.update(f"{OWNER if handle == SHARED else handle}:{word}" for word in chosen)
    if subject.role and reading.slots:
        owner = OWNER if subject.owner == SHARED else subject.owner
        keys.update(f"{owner}:{word}" for word in words[-1:] if subject.owner != SHARED or reading.members)
    if subject.role:
        keys.add(subject.handles[0] + ":")
    if subject.role:
        owner = OWNER if subject.owner == SHARED else subject.owner
        keys.update(f"{owner}:kind {kind}" for kind, _, _ in sorted(reading.members)[:1])
        keys.update([f"{owner}:{stem(subject.name)}"] if subject.name else [])
    # "Pixel died" names no owner, so it meets "has a cat called Pixel" by the name alone.
    if called := re.search(r"(?:called |named |叫)(\w+?)(?:\b|的)", reading.predicate):
        keys.add(f"called:{called[1]}")
    if reading.gone:
        keys.add(f"called:{subject.name or subject.role or subject.owner}")
        keys.update(f"{subject.owner}:{word}" for word in terms(f"{subject.role} {subject.name}")[:2])
    if says("parting", reading.predicate) or says("coupled", f"{subject.role} {reading.predicate}"):
        keys.add(f"{subject.owner}:couple")
    if renewed := renewed_thing(reading):
        keys.add(f"{subject.owner}/{renewed}:")
    keys |= news_keys(reading.news, standing=reading.standing)
    return frozenset(keys | gist_keys(reading.gist))


def renewed_thing(reading: Reading) -> str:
    """The "phone" of "got a new phone", which dates whatever was said of the old one."""
    found = re.match(
        r"(?:(?:has |have )?(?:changed|switched|replaced) (?:their )?|(?:got|has) a new )"
        r"([a-z]+(?: number| address)?)\b"
        r"|换了?.*?(手机|电脑|车|邮箱|号码)了?$",
        reading.predicate,
    )
    return label((found[1] or found[2]).removesuffix("s")) if found and not reading.subject.role else ""

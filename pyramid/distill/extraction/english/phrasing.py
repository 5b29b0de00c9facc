"""Putting a clause into the plain order that the other rules expect: subject, verb, the rest."""

from __future__ import annotations

import re

from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.subjects import NAME
from pyramid.distill.extraction.english.verbs import AUXILIARIES, is_adverb, is_past
from pyramid.distill.extraction.wordlists import ENGLISH

_NAMING = re.compile(
    rf"(?:(?i:(?:please |you can |just )*(?P<call>call me|I go by))|I am) (?P<name>{NAME}|[a-z]+)"
)
_FRONTED = re.compile(r"(?P<front>[^,]{2,40}?),? (?P<subject>I|[Ww]e|[Mm]y) (?P<rest>.+)")
_SCENE = re.compile(rf"{ENGLISH.any_of('prepositions', 'fronted')}\b")
_FRAME = re.compile(rf"(?i)^(?:{ENGLISH.any_of('frames')},? (?:that )?)+(?=(?:I|my|we|our) )")
_LOOSE_END = re.compile(rf"(?:,? {ENGLISH.any_of('loose_ends')})+$")
# In a story, "this" introduces something new: "I found this old map".
_INTRODUCING = re.compile(
    rf"\b({ENGLISH.any_of('introducing_verbs')}) this "
    r"(?!(?:one|way|past|last|for|to|in|on|at|with|from|a|an|the"
    rf"|and|because|when|after|\w+day|{ENGLISH.any_of('periods', 'shown', 'workplaces')})\b)(?=(\w+) \w)"
)
# An unnamed "they" is whoever is in charge, so the passive says the same.
_DONE_TO_ME = re.compile(
    r"^[Tt]hey (?:have |just |finally )*"
    r"(moved|transferred|switched|promoted|called|put|made|reassigned) (me|us)(?: all)? "
)
_DONE_TO_MINE = re.compile(
    rf"^[Tt]hey (?:have |just |finally )*({ENGLISH.any_of('shifts')}) ((?:my|our|the) [\w -]+?) ((?:back )?to )"
)
_HERE = re.compile(r" (?:(?:over|down|up|out) )?here(?= (?:in|at) )")
# "I sold a print there last week" is still true without the place. "I have lived there for years" is not.
_UNNAMED_PLACE = re.compile(
    r"^(I (?:\w+ )?\w+ (?:up for )?(?:an? \w[\w -]*|\w+ing)) t?here"
    r"(?= (?:last|yesterday|today|about|\w+ \w+ ago))"
)
# A new remark, joined on with a comma or with nothing.
_RUN_ON = re.compile(
    rf"(?<=\w)(?:, {ENGLISH.any_of('remarks')}\b"
    r"|(?<!that)(?<!think)(?<!when)(?<!because)(?<!since)(?<!and)(?<!but) "
    r"(?:it is|its) (?:so|very|really|actually) ).*"
)
_EMPHATIC = re.compile(
    r"^(I am an? \w+ \w+|I (?:am|have|like|love|prefer|enjoy) (?:(?!\b(?:to|\w+ing)\b).)*\w)"
    r" myself$"
)

_BARE_RELATIVE = re.compile(rf"(?i)^{ENGLISH.any_of('family')}s?(?= (?:is|are|has|have|works|lives) )")
_CLIPPED = re.compile(
    r"(?i)have (?:two|three|four|[2-9]) |love (?!(?:see|hear|hav|be)ing|\w*thing)\w+ing (?!you)"
    r"|(?:still|currently) (?:working on|living in|studying|learning) "
)
_WISHES = (
    (
        re.compile(
            r"(?i)(?:I (?:want|need|would like|would prefer) you to|I would rather you|"
            r"you (?:should|must|need to|have to)) "
        ),
        "",
    ),
    (re.compile(r"(?i)(?:I do not (?:want|need) you to|you do not (?:need|have) to) "), "do not "),
    (re.compile(r"(?i)I (?:need|want) (?=(?:everything|all (?:answers|replies|code)) in )"), "always write "),
    (re.compile(r"(?i)you can (?=drop |skip |stop |use .* again$)|remember to (?=use |always |never )"), ""),
)


def plainly(text: str) -> str:
    """The clause without what only framed it, and with its subject first."""
    text = _LOOSE_END.sub("", _FRAME.sub("", text))
    text = re.sub(r"(?i)^(my \w+),? (?:they|s?he) ", r"\1 ", text)
    text = _RUN_ON.sub("", text)
    # Otherwise the "in" is taken for part of the date that follows, and is lost with it.
    text = re.sub(r"\b(moved in) (?=last |this |yesterday)", r"\1 on ", text)
    text = re.sub(r"^First (?:day|week) back at work\b.*", "I am back at work", text)
    text = re.sub(r"^This (?:season|term|semester|sprint|quarter),? (?=I |we )", "", text)
    text = re.sub(r"^New ([a-z]+(?: [a-z]+)?): ", r"my new \1 is ", text)
    text = _DONE_TO_ME.sub(lambda found: f"{'I was' if found[2] == 'me' else 'we were'} {found[1]} ", text)
    text = _DONE_TO_MINE.sub(r"\2 was \1 \3", text)
    text = re.sub(r"^I remember when (?=I )|^[Rr]emember,? (?=I |my |we )", "", text)
    text = re.sub(r"^Having (?=\w+ed |been |grown |spent )", "I have ", text)
    if has_dropped_subject(text):
        is_ongoing = re.match(r"(?i)(?:still |currently )?\w+ing ", text)
        text = f"I {'am ' if is_ongoing else ''}{text[0].lower()}{text[1:]}"
    text = _INTRODUCING.sub(lambda found: f"{found[1]} {'an' if found[2][0] in 'aeiou' else 'a'} ", text)
    if (emphatic := _EMPHATIC.match(text)) and emphatic[1].split()[-1] not in ENGLISH["prepositions"]:
        text = emphatic[1]
    text = re.sub(r"^(I (?:like|love|enjoy) \w+ing (?:with|on) \w+s) myself$", r"\1", text)
    text = re.sub(r"^I (?:sure (?=do |am |have )|even |just (?=have (?:my|an?) ))", "I ", text)
    # A title says which one is meant, whoever made it.
    text = re.sub(r'\b(?:their|his|her) (?=(?:\w+ ){0,2}\w+,? "[A-Z])', "the ", text)
    text = _BARE_RELATIVE.sub(lambda found: f"my {found[0].lower()}", text)
    if not re.search(r"\b(?:not|never|living|working|going)\b", text):
        text = _UNNAMED_PLACE.sub(r"\1", text)
    return _subject_first(_HERE.sub("", text))


def naming(text: str) -> str | None:
    """ "I am Sam" and "Call me Sam" as statements of a name."""
    match = _NAMING.fullmatch(text)
    if not match or match["name"].lower() in ENGLISH["not_names"]:
        return None
    if match["call"]:
        return f"I go by {match['name']}"
    describes = re.search(r"(?:ese|ish|ian|can|ist|ing|ed)$", match["name"])
    is_name = match["name"].lower() in ENGLISH["given_names"] or (match["name"].istitle() and not describes)
    return f"my name is {match['name']}" if is_name else None


def as_order(text: str) -> str:
    """A wish or a permission as the imperative that it amounts to."""
    for wording, opening in _WISHES:
        if match := wording.match(text):
            return opening + text[match.end() :]
    return text


def introduced(text: str) -> list[str]:
    """ "I am Sam, a nurse" says two things."""
    match = re.fullmatch(rf"((?:I am|[Mm]y name is) {NAME}),? (?:and )?(an? .+|from .+)", text)
    return [match[1], f"I am {match[2]}"] if match else [text]


def has_dropped_subject(text: str) -> bool:
    """Diary style: "Just moved to Lisbon", "Been running a lot"."""
    words = [word for word in text.split() if not is_adverb(word)]
    if len(words) < 3 or {words[1], words[2]} & AUXILIARIES - {"do", "have"}:
        return False
    first = words[0].lower()
    if _CLIPPED.match(text):
        return True
    if first in ("been", "am"):
        return first == "am" or words[1] == "to" or words[1].endswith(("ing", "ed"))
    followed = words[1] in ENGLISH["determiners"] | ENGLISH["prepositions"] or words[1].endswith("ing")
    is_diary_verb = is_past(first) and first not in ENGLISH["not_diary_verbs"]
    return is_diary_verb and (followed or is_adverb(text.split()[0]))


def with_adverb(text: str, adverb: str) -> str:
    """`text` with `adverb` beside its verb, or in front if its subject is not a pronoun."""
    subject, _, rest = text.partition(" ")
    if subject not in ("I", "We", "we"):
        if adverb == "also":
            front, comma, main = text.partition(", I ")
            return f"{front}, {with_adverb(f'I {main}', adverb)}" if comma else f"{text} too"
        opening = subject.lower() if subject in ("My", "Our", "The") else subject
        return f"{adverb}, {opening} {rest}"
    verb, _, others = rest.partition(" ")
    is_perfect = verb == "have" and (is_past(others.split(" ")[0]) or others.startswith(("been", "not")))
    if verb in ("am", "are", "was", "were", "will", "can") or is_perfect:
        return f"{subject} {verb} {adverb} {others}"
    return f"{subject} {adverb} {rest}"


def _subject_first(text: str) -> str:
    """Move an opening time behind the subject, so that statements about one person start alike."""
    text = re.sub(r"^I (?:think|guess) I will ", "I will probably ", text)
    match = _FRONTED.fullmatch(text)
    if not match:
        return text
    if match["front"].lower() in ENGLISH["subordinators"] or (
        match["front"].endswith("ing") and " " not in match["front"]
    ):
        return text
    front, subject, rest = match["front"][0].lower() + match["front"][1:], match["subject"], match["rest"]
    if (
        is_adverb(front)
        and " " not in front
        and front not in ("lately", "all", "both", "so")
        and subject.lower() != "my"
    ):
        return with_adverb(f"{subject} {rest}", front)
    if WHEN.fullmatch(front) or front in ENGLISH["fronted"]:
        if re.search(r",|\b(?:that|who|which|because|when|and)\b", rest):
            return f"{front}, {subject.lower() if subject != 'I' else subject} {rest}"
        return f"{subject} {rest} {front}"
    return f"{front}, I {rest}" if _SCENE.match(front) and subject == "I" and "," not in text else text

"""What an English clause's wording adds to, or takes from, the classifier's odds of keeping it."""

from __future__ import annotations

import re

from pyramid.distill.extraction.candidates import LIKELY, SURE, UNLIKELY, Form, Setting
from pyramid.distill.extraction.cues import is_milestone
from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.substance import concrete_words
from pyramid.distill.extraction.english.verbs import is_past, tense
from pyramid.distill.extraction.wordlists import ENGLISH

_EVALUATIVE = re.compile(rf"\b{ENGLISH.any_of('evaluative')}\b")
_CHANGE = re.compile(
    rf"\b{ENGLISH.any_of('changes')}\b|\b(?:gave|given) (?:my|our|the) [\w ]+ (?:up|away)$|\bbeen let go\b"
    r"|\bam off (?!to\b|for\b)"
    r"|^(?:I|[Ww]e) (?:increased|raised|lowered|reduced|bumped|extended) (?:the|our|my) [\w ]+ to \d"
)
# News of any subject: a thing moved, handed over or at an end.
_NEWS = re.compile(
    rf"\b{ENGLISH.any_of('news')}\b|\b{ENGLISH.any_of('shifts')}\b.* (?:to|into|until) (?:the )?\S"
    r"|\b(?:am|is|are) (?:now(?! at (?:the|an?) )|up to|down to) \w"
    r"|\bis (?:my|our|home) (?:\w+ ){0,3}now$|\bput [A-Z]\w+ (?:down|to sleep)"
    r"|\b(?:is|are) (?:over|off|.+ now)$|\w-free\b"
)
_NOW = re.compile(
    r"(?:I|[Ww]e) (?!am \w+ing |are \w+ing |need |want |can|will |see |get |feel )(?:\S+ ){2,8}"
    r"(?<!right )(?<!for )(?<!just )now$"
)
# The simple present tells of a habit or a state, unless its verb is one of thinking, asking or sensing.
_HABIT = re.compile(
    rf"(?:I|[Ww]e) (?:(?:\w+ly|always|never|often|still|only|do not|cannot|no longer|used to) )*"
    rf"(?!{ENGLISH.any_of('auxiliaries', 'momentary_verbs')} )(?P<verb>[a-z-]+)(?: |$)"
)
_SETTLED = re.compile(
    r"(?:[Mm]y|[Oo]ur) [a-z ]+ (?:is|are) (?:(?:at|on|in) )?(?:[A-Z\d]|\w+/\w)|(?:I|[Ww]e) (?:have )?started \w+ing \w"
    r"|(?:I|[Ww]e) have (?:two|three|four|five|\d+) "
    r"|I am an? (?!bit|little|lot|tad)(?:[\w-]+ ){0,2}\w+(?:er|or|ist|ian|ant|ent)$|.* for good$"
)
# A pursuit that has gone on for a while, an interest, or a plan for something in particular.
_ONGOING = re.compile(
    r"(?:I|[Ww]e) have (?:\w+ly )?been (?!thinking|wondering|meaning|feeling|looking|hoping)\w+ing "
    r"|I am (?:\w+ly )?interested in (?!the |\w+ing )|I (?:\w+ly )?went (?:\w+ing|through an?)\b"
)
_PREFERRING = re.compile(r"I (?:would (?:rather|prefer)|(?:\w+ )?prefer) (?!not to (?:say|talk|answer))")
# Trying on one of the options that were just offered.
_MUSING = re.compile(
    r"I (?:\w+ly )?(?:will probably|will start with|should|can \w+ my|"
    r"(?:was|have been) thinking about (?:my|the|how)|think the|have (?:actually )?heard"
    r"|am (?:\w+ly |so )?(?:sure|glad|excited|interested in the)"
    r"|(?:am|was) (?:still )?hoping to (?:find|get|hear)) "
    r"|I (?:would (?:\w+ly )?(?:recommend|suggest|say that)|do not want to talk|am off to|am at (?:an?|the)"
    r"|am going to (?:chat|talk|ask|check|look|try|see|think)"
    r"|am not sure|remember|(?:\w+ )?probably|(?:just )?(?:got|came) back from (?:a walk|work|the)|feel like) "
    r"|I am (?:\w+ly )?(?:looking for .*\b(?:advice|recommendations|tips|ideas|suggestions)\b|leaning towards? the"
    r"|interested in (?:checking|trying) out|an? beginner$)|I think .* seems? |I was thinking about \w+ing how"
)
_NAMED_TASTE = re.compile(
    r"I (?:\w+ ){0,3}?(?:love|enjoy|adore|fan of|all about|into) (?!the |how ).*\b[A-Z][a-z]"
)
_ACQUIRED = re.compile(
    r"I (?:\w+ )?(?:bought|adopted|own|ordered) an? (?:\w+ )?[A-Z]"
    r"|I (?:know|speak) [A-Z]\w+ (?:\w+ )?well$|I came out (?:as|to my|last)|I am working on an? \w+ (?:about|on) "
)
_PRAISE = re.compile(
    rf"\b(?:is|are|was|were|been) (?:(?:so|really|very|super|such|an?|big|huge) )*"
    rf"(?:{ENGLISH.any_of('evaluative')}|help)"
    r"(?:$|(?<=help) )"
)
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
ANCHOR = re.compile(r"(?<=[\s(\"-])[^\W\d_a-z]|\d|`|\w[_/.]\w|^\w+[A-Z]")
# How the thing being asked for should be is part of a task, and not yet true of anything.
_SPECIFYING = re.compile(r"\b(?:should|would|could|needs? to|sounds?)\b")
_SCHEDULED = re.compile(
    r"\b(?:is|are) (?:(?:on|at|every|due|in) (?:[A-Z\d]|the \d)|(?:still )?(?:open|broken|blocked|failing)\b)"
)
_ENGAGED = re.compile(r"I am (?:on (?:the|an?) |working on |doing |in charge of |responsible for )")
# These have few concrete words, and so the classifier doubts them.
_TURNING_POINT = re.compile(
    r"I (?:am|have been|(?:have )?started) (?:seeing|dating) someone"
    r"|I was (?:moved|transferred|reassigned) to the \w+ (?:shift|team|office|department)"
)
_PASSING = re.compile(rf"\b{ENGLISH.any_of('passing')}\b")


def lean(text: str, form: Form, setting: Setting, *, plain: bool) -> float:
    """`plain` is false for an exclamation."""
    if form is not Form.WORLD:
        return _personal(text, form, setting)
    if _SPECIFYING.search(text):
        return 2 * UNLIKELY
    anchored = ANCHOR.search(WHEN.sub("", text)) is not None
    if re.fullmatch(r"[A-Z]\w+ (?:died|passed away)", WHEN.sub("", text).strip()):
        return 2 * LIKELY
    if not setting.listener and (_NEWS.search(text) or (setting.terse and _SCHEDULED.search(text))):
        return (2 if setting.terse else 1) * LIKELY + (SURE if setting.terse and anchored else 0)
    if not setting.terse and re.match("[Aa]n? [a-z]", text):
        # Mostly a piece of the sentence before: "a thriller set in Iceland".
        return 2 * UNLIKELY
    flat = plain and not _EVALUATIVE.search(text)
    if not anchored and re.search(r"^\w+ing |\b(?:is|are) \w+$", text):
        # A bare verdict on something unnamed: "Taxes are evil".
        flat = False
    return setting.world_lean(
        flat=flat, anchored=anchored or text.split()[0].lower() in ENGLISH["given_names"]
    )


def _personal(text: str, form: Form, setting: Setting) -> float:
    if is_milestone(text):
        return 4 * LIKELY
    concrete = concrete_words(text)
    if _TURNING_POINT.match(text):
        return 6 * LIKELY
    if concrete and not setting.listener and _NEWS.search(text) and not _MUSING.match(text):
        return LIKELY * (2 if setting.terse else 1.25)
    if not concrete:
        return 2 * UNLIKELY
    if _PASSING.search(text) or (form is Form.CIRCLE and _PRAISE.search(text)):
        return 2 * UNLIKELY
    gushing = len(_GUSHING.findall(text))
    if _CHANGE.search(text) or (_NOW.match(text) and not gushing and not setting.listener):
        return LIKELY * (1.5 if setting.terse else 1)
    if _MUSING.match(text) or " sounds " in text or _ERRAND.search(text):
        return 2 * UNLIKELY
    gushes = gushing > 0
    if gushing > 1 and len(concrete) <= gushing and not ANCHOR.search(text):
        return UNLIKELY
    if gushes and not re.search(r"(?i)^(?:my|our|we|me)\b|\bI\b(?!.* (?:is|makes)\b)", text):
        return UNLIKELY
    if (
        _is_specific(text)
        or (setting.terse and _PREFERRING.match(text))
        or (_UNDERTAKING.match(text) and not gushes)
    ):
        return LIKELY
    if setting.terse and not gushes and _SETTLED.match(text):
        return LIKELY
    if _ONGOING.match(text) and len(concrete) > 1 and not setting.listener:
        return LIKELY / 2
    habit = _HABIT.match(text)
    if habit and not gushes and not is_past(habit["verb"]) and not setting.listener:
        # The classifier can't know every verb and object, and doubts those that it doesn't.
        return LIKELY * (0.75 if setting.terse else 0.25)
    if setting.terse and not gushes and not setting.listener and tense(text) >= 0:
        # A lone plain statement to an assistant was made in order to be known.
        return LIKELY * (1.25 if _ENGAGED.match(text) else 0.75)
    # An unexplained "we" may be the speaker and the listener.
    return UNLIKELY / 2 if form is Form.SELF and re.match("[Ww]e ", text) and setting.listener else 0.0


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
        _ACQUIRED.match(text)
        or (dated and len(WHEN.sub("", text).split()) > 4)
        or _NAMED_TASTE.match(text)
        or _BARE_TASTE.match(text)
    )

"""Cutting an English sentence into clauses that can each be true or false alone."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.tidy import filler_length, is_announced, tidy
from pyramid.distill.extraction.english.verbs import (
    AUXILIARIES,
    BASES,
    is_adverb,
    is_past,
    is_present,
    main_verb,
)
from pyramid.distill.extraction.wordlists import ENGLISH

_JOINT = re.compile(
    r"""\ ?;\ |\ [-–]{1,2}\ |\ ?—\ ?|(?<=\w)--(?=\w)|(?<=[a-z])[-:]\ |\.{2,}\ ?
    |(?:\ ?,)?\ (?P<word>and|but|so|although|even\ though|though|yet|plus|because|which)
        (?:\ (?:then|also|so|yet))?[ ]
    |(?P<reason>(?:\ ?,)?\ (?:especially\ )?(?:since|as|considering|given\ that|now\ that)\ )(?=(?:i|my)\b)
    |\ ?,[ ]|(?P<now>\ )(?=now\ (?-i:i)\ )
    |(?P<run_on>\ )(?=(?:(?-i:i)(?:'m|\ am|\ do|\ love|\ like|\ have|\ work|\ live
        |\ really|\ just|\ recently)|(?-i:s?he\ is))
        \ (?!is\b|are\b|was\b|most\b|so\ much|very\ much|a\ lot)\w)
    |\ (?=(?:(?:can|could|would|do|are|have)\ you|what\ (?:is|are)\ your?
        |(?:what|how)\ (?:about|do|are|should|can)\ (?:you|u|i))\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_SUBJECT = r"(?:i|im|ive|we|you|it|its|s?he|they|that|this|there)\b"
_NEW_CLAUSE = re.compile(
    rf"(?:(?:now|then|lately|recently|sometimes|currently|today|yesterday|these days|maybe|hopefully"
    rf"|(?:last|next|this) \w+),? )?"
    rf"(?:(?:i|im|ive|we|s?he|they|me and)\b(?! ?[.!?]*$)|{_SUBJECT}(?:'| (?P<verb>\w+)))",
    re.IGNORECASE,
)
QUESTION = re.compile(
    rf"(?:{ENGLISH.any_of('auxiliaries')}(?:n't| not)? (?:{_SUBJECT}|u\b|your?\b|my\b|the\b|any)"
    rf"|(?:what|how|why|where|who|which)\b|when (?:do|did|is|are|will|can|should|was)\b|any \w+"
    r"|(?:you|u|hbu|wbu|yourself|right) ?\?)",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    rf"(?:please|let's|{ENGLISH.any_of('request_verbs')})\b(?! (?:is|was|are)\b)", re.IGNORECASE
)
_SUBORDINATE = re.compile(rf"{ENGLISH.any_of('subordinators')}\b", re.IGNORECASE)
_FRONTED = re.compile(rf"{ENGLISH.any_of('prepositions', 'fronted')}\b|\w+ \w+ ago\b", re.IGNORECASE)
_COUNT = re.compile(r"(?i)(?:two|three|a few|a couple) (?!days|weeks|months|years|times)\w+")
_REASON = re.compile(
    r"(?:since|because|as|given(?: that)?|now that|although|even though) "
    r"(?=i(?:'m|'ve| am| have| live| work| do| lost| moved| left| quit)|my \w+ is|we )",
    re.IGNORECASE,
)
# A state of the speaker's, which holds whatever it was given as a reason for.
_STATE = (
    r"(?:i(?:'m|'ve| am| have| live| work| signed| recently| just \w+ed)|my (?:\w+ ){1,2}(?:is|are|has))\b"
)
_GIVEN = re.compile(
    rf"(?i)\b(?:since|because|considering(?: that)?|given(?: that)?|, as) ({_STATE}[^,?]*)\?*$"
)
_ROLE = re.compile(
    r"(?:as|being) (?=an? (?!result|matter|child|kid|teen|rule|way|start|side|bonus|treat|gift|test))",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(rf"{ENGLISH.any_of('supposing')}\b", re.IGNORECASE)
_OPEN_CLAUSE = re.compile(
    r"\b(?:if|whether|when|that|who|where|says?|said|told|thinks?|thought|dreamt|dreamed|wish)\b",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(
    rf"(?i)\b(?:{ENGLISH.any_of('subordinators', 'auxiliaries', 'momentary_verbs')}|and|but|or|than|what|why|how"
    r"|sure|glad|sorry|\w*things?|all|times?|way|reason|cause|the \w+)$"
)
_REPORTING = re.compile(r"\b(?:if|says|said|thinks|think(?! I)|claims|dreamt|dreamed|wish)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    # Words that the clause needs in front to stand alone, such as a subject shared with the clause before.
    lead: str = ""
    announced: bool = False


def clauses(sentence: str) -> list[Clause]:
    """The sentence's clauses, without its questions. Offsets count from the start of the sentence."""
    start = filler_length(sentence)
    announced = is_announced(sentence[:start])
    if _SUPPOSING.match(sentence, start):
        return [] if "?" in sentence else [Clause(start, len(sentence))]
    found: list[Clause] = []
    current = Clause(start, len(sentence), announced=announced)
    for joint in _JOINT.finditer(sentence):
        if joint.start() <= current.start or _inside_brackets(sentence[: joint.start()]):
            continue
        next_start = joint.end() + filler_length(sentence[joint.end() :])
        left, right = sentence[current.start : joint.start()], sentence[next_start:]
        if QUESTION.match(left) and not current.lead:
            # What follows a question may be part of it: "Do you think I'm wrong and I should stop?"
            break
        if cut := _cut(current, left, joint, right):
            before, lead = cut
            if before:
                found.append(replace(before, end=joint.start()))
            current = Clause(next_start, len(sentence), lead, announced)
    asks = "?" in sentence[-3:] or (QUESTION.match(sentence, current.start) and not current.lead)
    if asks and (given := _GIVEN.search(sentence, current.start)) and not re.search(r"(?i)\bif\b", sentence):
        return [*found, Clause(*given.span(1))]
    return found if asks or current.start >= len(sentence) else [*found, current]


def _cut(current: Clause, left: str, joint: re.Match[str], right: str) -> tuple[Clause | None, str] | None:
    """If a clause ends at this joint: that clause (None if it is noise), and the lead of the next."""
    word = (joint["word"] or "").lower()
    whole = tidy(current.lead + left)
    if joint["reason"] or word == "because":
        is_comparison = re.search(r"(?i)\b(?:as|such|same|ever)\b", left) and word != "because"
        # After a perfect, "since" gives a time and not a reason.
        is_time = "since" in joint[0] and "," not in joint[0] and re.search(r"\bha(?:ve|s) ", whole)
        if (
            re.match(f"(?i){_STATE}", right)
            and _is_clause(whole)
            and not (is_comparison or is_time or _REPORTING.search(left))
        ):
            return current, ""
        if joint["reason"]:
            return None
    if joint["run_on"] or joint["now"]:
        return (current, "") if _is_finished(whole) else None
    asks = bool((QUESTION.match(right) and not re.match("who|which|where", right)) or _REQUEST.match(right))
    # Chat often leaves out the question mark: "where do you live".
    is_asked = right.rstrip().endswith("?") or re.match(r"\w+ (?:do|are|did) (?:you|u)\b", right)
    asks = asks or bool(QUESTION.match(right) and is_asked)
    opens = _opens_clause(right)
    if not word and (opens or asks or (_REASON.match(left) and _is_clause(right))):
        if role := _ROLE.match(left):
            speaks = asks or re.match(r"(?i)(?:i|my)\b", right)
            return (replace(current, start=current.start + role.end(), lead="I am ") if speaks else None), ""
        if reason := _REASON.match(left):
            return replace(current, start=current.start + reason.end()), ""
    if _SUBORDINATE.match(left) and "," not in left:
        return None
    if not _is_clause(whole):
        # Before a name, a comma may be inside a longer one: "Washington, D.C. is".
        in_name = (
            right[:1].isupper() and not _NEW_CLAUSE.match(right) and not re.match("My |Our |The ", right)
        )
        is_noise = (
            (not word or "," in joint[0])
            and opens
            and not (
                in_name
                or (_FRONTED.match(left) and not _COUNT.fullmatch(left))
                or re.match(r"(?i)my |our ", left)
            )
        )
        return (None, "") if is_noise or (asks and not word) else None
    if word == "but" and re.fullmatch(r"(?i)i(?:'m| am) \w+ing\W*", right):
        # Too short to stand alone, and it qualifies what came before: "but I'm recovering".
        return None
    if word == "which":
        return (current, "it ") if "," in joint[0] else None
    if word and _REPORTING.search(left):
        return None
    if word == "because":
        # A reason is part of the fact, unless it can't be read alone.
        return (current, "") if re.match(r"(?i)(?:it|its|they|that|you)\b", right) else None
    if word == "so" and re.match(r"(?i)(?:that|i can|i could|we can)\b", right):
        return None
    if (
        opens
        or (word == "so" and (re.match(r"(?i)(?:no|don't|please|be) ", right) or _is_imperative(right)))
        or (word == "but" and _SUBORDINATE.match(right))
    ):
        return current, ""
    if word in ("and", "but", "so", "") and (lead := _shared_subject(whole, right, word)):
        return current, lead
    if asks and (word != "and" or QUESTION.match(right) or right.lower().startswith("please")):
        return current, ""
    second_order = re.match(r"(?i)(?:always|never) (\w+) ", right)
    if second_order and second_order[1] in BASES and re.match(r"(?i)always|never", left):
        return current, ""
    return (
        (current, "")
        if re.fullmatch(r" ?[;—] ?| [-–]+ |- ", joint[0]) and len(left.split()) > 3 and not _is_aside(right)
        else None
    )


def _is_imperative(text: str) -> bool:
    return next((word.lower() for word in text.split() if not is_adverb(word)), "") in BASES


def _is_finished(text: str) -> bool:
    """Whether unpunctuated words make a whole clause, so that a subject after them starts another."""
    words = text.lower().split()
    is_open = _OPEN_CLAUSE.search(text) or _UNFINISHED.search(text)
    return len(words) > 2 and _is_clause(text) and not is_open and not is_adverb(words[-1])


def _is_aside(text: str) -> bool:
    """A list or noun after a dash says what the words before it meant: "two hobbies - chess and rowing"."""
    if re.match(r"an? (?!.*\b(?:is|was|I|it|you)\b)", text):
        return True
    return re.fullmatch(
        r"(?:[\w' ]{2,25}, )*[\w' ]{2,25},? (?:and|or) [\w' ]{2,25}[.!]*", text
    ) is not None and not _is_clause(text)


def _inside_brackets(before: str) -> bool:
    return before.count("(") > before.count(")") or before.count('"') % 2 == 1 or before.count("`") % 2 == 1


def _is_clause(text: str) -> bool:
    words = text.split()
    if WHEN.fullmatch(text) or (re.match(r"(?i)(?:last|next) ", text) and len(words) < 4):
        return False
    if re.search(r"\b(?:I|[Ww]e|[Yy]ou|[Tt]hey) \w", text) or main_verb(words) is not None:
        return True
    verb = next((word.lower() for word in words if not is_adverb(word)), "")
    if len(words) > 1 and words[1].istitle() and is_past(verb):
        # "United Kingdom"
        return False
    return len(words) > 1 and (verb in BASES or verb == "been" or is_past(verb))


def _opens_clause(text: str) -> bool:
    if match := _NEW_CLAUSE.match(text):
        verb = match["verb"]
        return (
            not verb
            or verb in AUXILIARIES
            or is_past(verb)
            or is_present(verb)
            or is_adverb(verb)
            or text[:3] == "you"
        )
    head = re.split(r"[,;]| (?:and|but|that|who|which|when|because|I|i) ", text, maxsplit=1)[0]
    words = tidy(head).split()
    if not words or not (
        words[0].lower() in ("my", "our", "the", "his", "her", "their", "your") or words[0][0].isupper()
    ):
        return False
    verb = main_verb(words)
    return verb is not None and verb <= 4 and verb + 1 < len(words) and words[verb] not in ("called", "named")


def _shared_subject(left: str, right: str, word: str) -> str | None:
    """The subject of `left`, if `right` is a second predicate for it: "I live in Leeds and work at Acme"."""
    words, predicate = left.split(), re.split("[,.;!?]", right)[0].split()
    verbs = [each for each in predicate if not is_adverb(each)]
    if len(verbs) < 2 or len(words) < 3 or _OPEN_CLAUSE.search(left):
        return None
    if not word and re.search(r"\b(?:not|cannot|never|no longer)\b", left) and re.search(r"\bn?or\b", right):
        # One negation covers the whole list: "I can't swim, ski or skate".
        return None
    verb = verbs[0].removesuffix("n't")
    if pronoun := re.match(r"(?:[\w ]{1,24},? )??(I|[Ww]e) (.*)", left):
        # After "to" or "will", a bare verb continues the infinitive: "I want to move and work abroad".
        infinitive = re.search(r"\b(?:to|will|would|can|could|should|not) (\w+)", pronoun[2])
        continues = infinitive and infinitive[1] in BASES and verb not in ("am", "have", "do")
        present = (
            verb in ENGLISH["standing_verbs"]
            and not continues
            and (word or verb != "like")
            and verbs[1] not in ("is", "are", "was", "and")
        )
        simple_past = is_past(verb) and _is_simple_past(pronoun[2]) and word
        return f"{pronoun[1]} " if present or (simple_past and not _is_dated(left)) else None
    index = 1 if words[0].lower() in ("he", "she") else main_verb(words)
    if (
        index
        and word
        and (verb in ("is", "has") or (is_present(verb) and verb[:-1] in ENGLISH["standing_verbs"]))
    ):
        return " ".join(words[:index]) + " "
    return None


def _is_simple_past(predicate: str) -> bool:
    verb = next((word for word in predicate.split() if not is_adverb(word)), "")
    return is_past(verb)


def _is_dated(text: str) -> bool:
    """Steps of one dated story stay together, or the later ones would lose the date."""
    return re.search(r"(?i)\b(?:yesterday|today|last|ago|this (?:morning|week\w*))\b", text) is not None

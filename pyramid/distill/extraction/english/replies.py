"""A short reply and the question before it, joined into what the speaker might have said in full."""

from __future__ import annotations

import re

from pyramid.distill.extraction.english.tidy import filler_length, tidy
from pyramid.distill.extraction.english.verbs import BASES, main_verb, past, third_person
from pyramid.distill.extraction.wordlists import ENGLISH

# A longer reply is a sentence of its own, or a change of subject.
REPLY_WORDS = 6

_YES_OR_NO = re.compile(
    rf"(?:(?P<yes>{ENGLISH.any_of('yes')})|{ENGLISH.any_of('no')})"
    r"(?:,? I (?:do|am|have|did|can|was)(?: not)?)?(?:$|(?=, ))",
    re.IGNORECASE,
)
_CLOSED = re.compile(r"(do|did|are|were|have|can) you ((?:ever |still )?)(.+)", re.IGNORECASE)
_OWNING = re.compile(r"(?:do you have|have you got) (?:any )?((?:\w+ )?\w+(?:s|children))", re.IGNORECASE)
_OFFER = re.compile(
    r"\b(?:me|us|I|we|want|need|know|think|mean|mind|sure|ready|ok|okay|there|agree|understand|see|questions?"
    r"|anything|else|help|like to|interested|remember|heard|tried|considered|thought|looking|plans?"
    r"|ideas|thoughts|changes|errors|issues|updates|preferences)\b"
)
_OPEN = re.compile(
    r"(?P<wh>what|which|where|when|who|how many|how long|how often)(?: (?P<noun>[\w -]{1,40}?))??"
    r" (?P<auxiliary>do|does|did|are|is|was|were|have|should|will) (?P<rest>.+)",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(rf"\b{ENGLISH.any_of('non_answers', 'yes', 'no', 'evaluative')}\b", re.IGNORECASE)
_PLACED = re.compile(
    rf"{ENGLISH.any_of('prepositions')} |(?:last|next|every|yesterday|today|tomorrow)\b|.* ago$",
    re.IGNORECASE,
)


def in_full(question: str, reply: str) -> str | None:
    question = tidy(question)
    question = re.split(r", (?:and |but |so )?(?=(?:what|where|which|who|how|do|are|have) )", question)[-1]
    question = question[filler_length(question) :]
    if re.search(r" (?:while|when|if|because) ", question):
        return None
    question = re.sub(r", [A-Z]\w+$| (?:these days|lately|recently|then|exactly|currently)$", "", question)
    # "Any allergies?" is short for a whole question.
    question = re.sub(r"(?i)^(?:got )?any (?=\w+s$)", "do you have any ", question)
    if "?" in reply:
        return None
    polar = None if " or " in question else _YES_OR_NO.match(tidy(reply))
    if polar and not polar["yes"]:
        return _closed(question, agrees=False)
    answer = _short_answer(tidy(reply)[polar.end() :] if polar else reply)
    if answer and (owned := _OWNING.fullmatch(question)) and not _OFFER.search(owned[1]):
        if re.match(r"(?:an?|one|two|three|\d+) (?!lot|few|couple|bit)\w", answer):
            # The reply names the things themselves: "a cat called Pixel".
            return f"I have {answer}"
        is_count = answer.isdigit() or answer in ENGLISH.pairs("counts")
        if is_count or polar or " any " in question:
            return f"I have {answer} {owned[1]}" if is_count else f"I have {owned[1]} ({answer})"
    if answer and polar and re.match(r"(?i)(?:do you (?:have|own)|have you got) an? ", question):
        return (
            f"I have {answer}" if re.match("an? (?!lot|few|bit)", answer) else _closed(question, agrees=True)
        )
    if polar:
        return _closed(question, agrees=True)
    return _open(question, answer) if answer else None


def _short_answer(reply: str) -> str | None:
    """The reply as a phrase to put into a sentence, if it is one."""
    answer = tidy(reply[filler_length(reply) :])
    answer = re.sub(
        r"(?i)^(?:(?:it|that) (?:is|was|would be)|probably|definitely|mostly|just|recently|lately),? ",
        "",
        answer,
    )
    words = answer.split()
    if not 0 < len(words) <= REPLY_WORDS or _NO_ANSWER.search(answer) or _has_verb(words):
        return None
    if words[0].lower() in ENGLISH["request_verbs"] or re.search(r"\S (?:my|me|we)\b", answer):
        return None
    ordinary = ENGLISH["prepositions"] | ENGLISH["determiners"] | {*ENGLISH.pairs("counts"), "last", "next"}
    is_title = words[0] == "The" and words[-1].istitle()
    return answer[0].lower() + answer[1:] if words[0].lower() in ordinary and not is_title else answer


def _has_verb(words: list[str]) -> bool:
    verb = main_verb(words)
    return verb is not None and words[verb] not in ("called", "named")


def _mine(text: str) -> str:
    return re.sub(r"\byou\b", "I", re.sub(r"\b[Yy]our\b", "my", text)).replace("yourself", "myself")


def _closed(question: str, *, agrees: bool) -> str | None:
    match = _CLOSED.fullmatch(question)
    if not match or _OFFER.search(match[3]):
        return None
    auxiliary = {"are": "am", "were": "was"}.get(match[1].lower(), match[1].lower())
    rest, still = _mine(match[3]), match[2] == "still "
    if not agrees and auxiliary in ("have", "did") and not rest.startswith("got"):
        # What someone merely hasn't done is endless, and was the asker's topic.
        return None
    if not agrees:
        return f"I {auxiliary} not {rest}" + (" any more" if still else "")
    rest = re.sub(r"\bany ", "", rest)
    if auxiliary == "did":
        verb, _, others = rest.partition(" ")
        return f"I {past(verb)} {others}".rstrip()
    return f"I {rest}" if auxiliary == "do" else f"I {auxiliary} {rest}"


def _open(question: str, answer: str) -> str | None:
    asked = question.lower()
    if asked == "how old are you":
        return (
            f"I am {answer.removesuffix(' years old')} years old"
            if re.match(r"\d|\w+ty|\w+teen", answer)
            else None
        )
    if re.fullmatch(r"what do you do(?: for (?:a living|work))?", asked):
        if len(answer.split()) > 3:
            return None
        article = "" if re.match("an? ", answer) else "an " if answer[0].lower() in "aeiou" else "a "
        job = answer if answer.split()[0].isupper() else answer[0].lower() + answer[1:]
        return f"I work in {job}" if job.endswith("ing") else f"I work as {article}{job}"
    if re.fullmatch(r"what (?:should|can|do|may) i call you", asked):
        return f"call me {answer}"
    if choice := re.fullmatch(r"(?:do|are) you (prefer |use |like |drink |)(.+ or .+)", asked):
        return f"I {choice[1] or 'am '}{answer}" if answer.lower() in choice[2] else None
    match = _OPEN.fullmatch(question)
    if not match or " or " in asked:
        return None
    wh, auxiliary, rest = match["wh"].lower(), match["auxiliary"].lower(), match["rest"]
    if wh == "how many":
        answer = f"{answer} {match['noun']}" if len(answer.split()) == 1 else answer
    last = rest.rsplit(" ", 1)[-1]
    if last in ENGLISH["prepositions"]:
        answer = answer.removeprefix(last + " ")
    elif not _PLACED.match(answer):
        where = {"work": "at ", "study": "at ", "go": "to ", "going": "to ", "move": "to ", "moving": "to "}
        when = "on " if re.search(r"day\b|\b\d\d?(?:st|nd|rd|th)?\b", answer) else "in "
        place = "in " if last in ("live", "based", "born") else ""
        answer = {"where": where.get(last, "in "), "when": when, "how long": "for "}.get(wh, place) + answer
    clause = _declarative(auxiliary, rest)
    if (
        clause
        and (purpose := re.search(r" (?:for|in|at|on) \w.*", clause))
        and wh in ("what", "which")
        and auxiliary in ("do", "should")
    ):
        return f"{clause[: purpose.start()].removesuffix(' do')} {answer}{purpose[0]}"
    return f"{clause} {answer}" if clause else None


def _declarative(auxiliary: str, rest: str) -> str | None:
    """ "do" and "you live" to "I live"; "is" and "your name" to "my name is"."""
    subject, _, predicate = rest.partition(" ")
    if subject in ("you", "we"):
        if not predicate or re.search(r"\b(?:me|think|mean|need|doing|say|want|up to)\b", predicate):
            return None
        subject = _mine(subject)
        verb, _, others = _mine(predicate).partition(" ")
        forms = {"do": verb, "did": past(verb), "should": f"will {verb}"}
        if subject == "I":
            forms |= {"are": f"am {verb}", "were": f"was {verb}"}
        return f"{subject} {forms.get(auxiliary, f'{auxiliary} {verb}')} {others}".rstrip()
    if subject not in ("your", "the", "our") and not (subject.istitle() and subject != "I"):
        return None
    words = _mine(rest).split()
    if auxiliary in ("is", "are", "was", "were"):
        index = len(words) - (words[-1] in ("called", "named", "from", "born", "based", "due", "hosted"))
        return " ".join([*words[:index], auxiliary, *words[index:]])
    verbs = [index for index, word in enumerate(words) if index and word in BASES]
    if not verbs or auxiliary not in ("does", "do", "did"):
        return None
    verb = words[verbs[-1]]
    words[verbs[-1]] = {"does": third_person(verb), "did": past(verb)}.get(auxiliary, verb)
    return " ".join(words)

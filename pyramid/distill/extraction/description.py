"""What a line that is kept verbatim is about. Rules only, and there is always an answer."""

from __future__ import annotations

import re
from datetime import datetime

from pyramid.distill.extraction.candidates import Description, Form
from pyramid.distill.extraction.chinese import grammar as chinese
from pyramid.distill.extraction.cues import atom_type, cued_label
from pyramid.distill.extraction.english import subjects
from pyramid.distill.extraction.english.tidy import filler_length, tidy
from pyramid.distill.extraction.english.verbs import AUXILIARIES, is_adverb, is_past, is_present, main_verb
from pyramid.distill.extraction.languages import is_chinese, resolve_dates
from pyramid.distill.extraction.prose import SENTENCE_CHARACTERS
from pyramid.distill.extraction.wordlists import ENGLISH
from pyramid.records import OWNER


def describe(text: str, speaker: str, at: datetime) -> Description:
    """With no explicit subject, as in "Prefers tea", the line is about `speaker`."""
    text = " ".join(text[:SENTENCE_CHARACTERS].split())
    form, subject = (_about_chinese if is_chinese(text) else _about_english)(text, speaker)
    personal = form in (Form.SELF, Form.CIRCLE, Form.ORDER)
    label = "instruction" if form is Form.ORDER else cued_label(text) or "fact"
    if label == "relationship" and not personal:
        label = "fact"
    dates = resolve_dates(text, at)
    return Description(atom_type(label), subject, personal, dates.valid_from, dates.valid_until)


def _about_english(text: str, speaker: str) -> tuple[Form, str]:
    text = tidy(text[filler_length(text) :])
    for name, subject in ((re.escape(speaker), speaker), ("(?:the )?user", OWNER)):
        if match := re.match(rf"(?i){name}('s)? ", text):
            owned = subjects.subject_of(f"my {text[match.end() :]}", subject) if match[1] else None
            return owned or (Form.SELF, subject)
    if _starts_with_predicate(text):
        return Form.SELF, speaker
    if subjects.is_order(text):
        return Form.ORDER, speaker
    if re.match(rf"(?i){subjects.RELATION}\b", text):
        text = f"my {text[0].lower()}{text[1:]}"
    return subjects.subject_of(text, speaker) or (Form.SELF, speaker)


def _starts_with_predicate(text: str) -> bool:
    """ "Lives in Porto" does; "Tests run nightly" and "Reports are weekly" don't."""
    words = [word for word in re.sub("(?i)^no longer ", "", text).split() if not is_adverb(word)]
    if not words:
        return True
    first, second = words[0].lower(), "".join(words[1:2])
    if first in AUXILIARIES:
        return first != "do" and not second.istitle()
    if first.removesuffix("s") in ENGLISH["standing_verbs"] and first.endswith("s"):
        return second not in AUXILIARIES
    is_verb = is_present(first) or (is_past(first) and first not in ("put", "set", "read", "let", "cut"))
    return is_verb and main_verb(words) not in (1, 2)


def _about_chinese(text: str, speaker: str) -> tuple[Form, str]:
    if text.startswith("用户"):
        text, speaker = "我" + text[2:], OWNER
    elif speaker and text.startswith(speaker):
        text = "我" + text[len(speaker) :]
    if chinese.is_order(text):
        return Form.ORDER, speaker
    if chinese.lacks_subject(text):
        return Form.SELF, speaker
    return chinese.subject_of(text, speaker) or (Form.SELF, speaker)

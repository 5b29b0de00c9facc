"""One short statement, reworded to stand alone. Nothing is judged, split or dropped."""

from __future__ import annotations

import re
from datetime import datetime

from pyramid.distill.extraction.candidates import Form, display_name
from pyramid.distill.extraction.chinese import grammar as chinese
from pyramid.distill.extraction.english.person import as_sentence, in_third_person, speaks_of_self
from pyramid.distill.extraction.english.subjects import subject_of
from pyramid.distill.extraction.english.tidy import spelled_out
from pyramid.distill.extraction.languages import is_chinese, resolve_dates
from pyramid.distill.extraction.prose import SENTENCE_CHARACTERS, split_sentences

_CHINESE_SELF = re.compile("(?<!自)我|咱们")


def standalone(text: str, speaker: str, at: datetime) -> str:
    """`text` in the third person, with its dates written out. With neither, it is returned as is."""
    pieces, position = [], 0
    for start, sentence in split_sentences(text):
        if len(sentence) <= SENTENCE_CHARACTERS:
            reworded = _chinese(sentence, speaker) if is_chinese(sentence) else _english(sentence, speaker)
            pieces += [text[position:start], resolve_dates(reworded, at).text]
            position = start + len(sentence)
    return "".join(pieces) + text[position:]


def _english(sentence: str, speaker: str) -> str:
    plain = spelled_out(sentence)
    if not speaks_of_self(plain):
        return sentence
    about = subject_of(plain, speaker)
    worded = in_third_person(plain, "The team" if about and about[0] is Form.TEAM else display_name(speaker))
    return worded if worded.endswith(("!", "?")) else as_sentence(worded)


def _chinese(sentence: str, speaker: str) -> str:
    if not _CHINESE_SELF.search(chinese.TITLE.sub("", sentence)):
        return sentence
    about = chinese.subject_of(sentence, speaker)
    name = "团队" if about and about[0] is Form.TEAM else display_name(speaker, chinese=True)
    return chinese.in_third_person(sentence.rstrip("。！；"), name)

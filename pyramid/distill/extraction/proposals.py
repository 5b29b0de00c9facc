"""Every clause of a message that could become a statement, by rules alone."""

from __future__ import annotations

import re
from dataclasses import replace

from pyramid.distill.extraction import prose
from pyramid.distill.extraction.candidates import LIKELY, Candidate, Form
from pyramid.distill.extraction.chinese import reading as chinese
from pyramid.distill.extraction.chinese import replies as chinese_replies
from pyramid.distill.extraction.english import reading as english
from pyramid.distill.extraction.english import replies as english_replies
from pyramid.distill.extraction.languages import is_chinese
from pyramid.records import OWNER, Message

# Running prose of more sentences than this, with no "I" or "we" in it, is an article that someone pasted.
ARTICLE_SENTENCES = 7

_FIRST_PERSON = re.compile(r"(?i)\b(?:i|my|we|our)\b|我")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")


def propose(message: Message, previous: Message | None) -> list[Candidate]:
    sentences = prose.sentences(message.text)
    if not sentences:
        return []
    other = (
        previous
        if previous and (previous.role, previous.speaker) != (message.role, message.speaker)
        else None
    )
    listener = other.speaker if other and other.role == "user" and other.speaker != OWNER else None
    terse = all(
        "\n" in message.text[start + len(text) : following]
        for (start, text), (following, _) in zip(sentences, sentences[1:], strict=False)
    )
    readers = (
        english.Reader(message.speaker, listener, terse),
        chinese.Reader(message.speaker, listener, terse),
    )

    found: list[Candidate] = []
    for index, (start, sentence) in enumerate(sentences):
        in_chinese = is_chinese(sentence)
        if in_chinese and _KANA_OR_HANGUL.search(sentence):
            continue
        reader = readers[1] if in_chinese else readers[0]
        reply = _reply(reader, start, sentence, other) if other and index == 0 else None
        candidates = reader.read(start, sentence)
        if reply:
            # A reply read alone would be misread: "在杭州" is not where someone is right now.
            candidates = [reply, *(each for each in candidates if each.start > start)]
        found += candidates
    if (
        not terse
        and len(sentences) > ARTICLE_SENTENCES
        and not any(_FIRST_PERSON.search(text) for _, text in sentences)
    ):
        found = [each for each in found if each.form is not Form.WORLD]
    return list({each.text: each for each in reversed(found)}.values())[::-1]


def _reply(
    reader: english.Reader | chinese.Reader, start: int, sentence: str, asker: Message
) -> Candidate | None:
    question = _closing_question(asker.text)
    if question is None:
        return None
    replies = chinese_replies if is_chinese(question) else english_replies
    said = replies.in_full(question, sentence)
    if said is None:
        return None
    # The question sets the language: "Python" may answer 你用什么语言？
    kind = chinese.Reader if is_chinese(question) else english.Reader
    candidate = kind(reader.speaker, reader.listener, terse=False).candidate(
        said, start, start + len(sentence)
    )
    return candidate and replace(candidate, lean=candidate.lean + LIKELY / 2, prompted_by=asker.id)


def _closing_question(text: str) -> str | None:
    """The question that a message ends on. After two in a row, a short reply could answer either."""
    tail = [
        sentence
        for _, sentence in prose.split_sentences(text[-prose.SENTENCE_CHARACTERS :].replace("’", "'"))
    ]
    questions = [sentence for sentence in tail[-2:] if sentence.rstrip("*").endswith(("?", "？"))]
    return questions[0].strip("*") if len(questions) == 1 else None

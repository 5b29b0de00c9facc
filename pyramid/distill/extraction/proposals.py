"""Every clause of a message that could become a statement, by rules alone."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise

from pyramid.distill.extraction import prose
from pyramid.distill.extraction.candidates import LIKELY, Candidate, Form, Setting
from pyramid.distill.extraction.chinese import reading as chinese
from pyramid.distill.extraction.chinese import replies as chinese_replies
from pyramid.distill.extraction.english import reading as english
from pyramid.distill.extraction.english import replies as english_replies
from pyramid.distill.extraction.english.references import carried_over
from pyramid.distill.extraction.languages import is_chinese
from pyramid.distill.extraction.wordlists import ENGLISH
from pyramid.records import OWNER, Message

# Running prose with more statements about the world than this, and fewer about the speaker, was pasted.
# People who brief an agent on a project stay under it; the articles and stories that were read did not.
ARTICLE_STATEMENTS = 6
# A longer turn names too many things for a pronoun in the next to be clear. About three sentences.
RECALLED_CHARACTERS = 300

_TASK = re.compile(
    rf"(?i)(?:please |can you |could you )?{ENGLISH.any_of('making_verbs')} (?:me |us )?an? "
    r"|请?(?:帮我|给我)?[写做]一?[个篇份]"
)
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")


def propose(message: Message, previous: Message | None) -> list[Candidate]:
    sentences = prose.sentences(message.text)
    is_own = previous is None or (previous.role, previous.speaker) == (message.role, message.speaker)
    other = None if is_own else previous
    setting = _setting(message, other, sentences)
    english_reader, chinese_reader = english.Reader(setting), chinese.Reader(setting)
    if previous and previous.role in ("user", "assistant") and len(previous.text) <= RECALLED_CHARACTERS:
        english_reader.known = carried_over(previous.text, own=is_own)

    found: list[Candidate] = []
    for index, (start, sentence) in enumerate(sentences):
        in_chinese = is_chinese(sentence)
        if in_chinese and _KANA_OR_HANGUL.search(sentence):
            continue
        candidates = (chinese_reader if in_chinese else english_reader).read(start, sentence)
        if other and index == 0 and (reply := _reply(setting, start, sentence, other)):
            # A reply read alone would be misread: "在杭州" is not where someone is right now.
            rest = [each for each in candidates if each.start > start]
            later = [each for each in rest if each.said.lower().strip("我") not in reply.said.lower()]
            candidates = [reply, *later]
        found += candidates
    own = [each for each in found if each.form is not Form.WORLD]
    if not setting.terse and len(found) - len(own) > max(ARTICLE_STATEMENTS, 2 * len(own)):
        found = own
    return list({each.text: each for each in reversed(found)}.values())[::-1]


def _setting(message: Message, other: Message | None, sentences: list[tuple[int, str]]) -> Setting:
    listener = other.speaker if other and other.role == "user" and other.speaker != OWNER else None
    gaps = (
        message.text[start + len(text) : following] for (start, text), (following, _) in pairwise(sentences)
    )
    return Setting(
        message.speaker,
        listener,
        terse=all("\n" in gap for gap in gaps),
        tasked=any(_TASK.match(text) for _, text in sentences[:1]),
    )


def _reply(setting: Setting, start: int, sentence: str, asker: Message) -> Candidate | None:
    question = _closing_question(asker.text) if asker.role in ("user", "assistant") else None
    if question is None:
        return None
    # The question sets the language: "Python" may answer 你用什么语言？
    in_chinese = is_chinese(question)
    said = (chinese_replies.in_full if in_chinese else english_replies.in_full)(question, sentence)
    if said is None:
        return None
    reader = chinese.Reader(setting) if in_chinese else english.Reader(setting)
    candidate = reader.candidate(said, start, start + len(sentence))
    return candidate and replace(candidate, lean=candidate.lean + LIKELY / 2, prompted_by=asker.id)


def _closing_question(text: str) -> str | None:
    """The question that a message ends on. After two in a row, a short reply could answer either."""
    ending = text[-prose.SENTENCE_CHARACTERS :].replace("’", "'")
    tail = [sentence for _, sentence in prose.split_sentences(ending)]
    questions = [sentence for sentence in tail[-2:] if sentence.rstrip("*").endswith(("?", "？"))]
    return questions[0].strip("*") if len(questions) == 1 else None

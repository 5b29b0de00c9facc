"""Every data set that recall is fitted or measured on, parted into what may be fitted to and what is set aside."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

from corpora import Corpus, Question, beam, locomo, longmemeval, memorybank
from messengers import in_bursts, written

from pyramid.text.words import content_words

RARE_WORDS = "Rare words"
_LONG, _SAMPLE = 2_000, 25
_FORMS = ("{}", "{}", "What did you say about {}?", "Where does {} come up?")


def data_sets(data: Path, set_aside: bool) -> dict[str, list[Corpus]]:
    dialogues, chats = ((3, 4), (3, 9, 15, 19)) if set_aside else ((0, 1, 2), (1, 5, 7, 11, 13, 17))
    file, beams = data / "locomo" / "locomo.json", [beam(data / "beam" / str(each)) for each in chats]
    found = {
        "LoCoMo": [locomo(file)[each] for each in dialogues],
        "LoCoMo in bursts": [in_bursts(file, each) for each in dialogues],
        "Messenger": [written(each) for each in ((5, 6) if set_aside else (1, 2, 3, 4))],
        "BEAM": beams,
        "Keywords": [replace(each, questions=_keywords(each)) for each in beams],
        RARE_WORDS: [replace(each, questions=_rare_words(each)) for each in beams],
    }
    if not set_aside:
        found |= {
            "LongMemEval": longmemeval(data / "longmemeval-sample"),
            "MemoryBank": memorybank(data / "memorybank"),
        }
    return found


def _rare_words(corpus: Corpus) -> list[Question]:
    """Words that only one long reply has, past its first thousand characters. Other replies may have other forms."""
    words = {turn.id: set(re.findall(r"[^\W_]+", turn.text.lower())) for turn in corpus.turns}
    counts, chance = Counter(word for each in words.values() for word in each), Random(corpus.name)
    found = [
        (word, turn.id)
        for turn in corpus.turns
        if turn.role == "assistant" and len(turn.text) > _LONG
        for word in sorted(words[turn.id])
        if counts[word] == 1 and word.isalpha() and len(word) > 6 and word not in turn.text[:1_000].lower()
    ]
    sample = chance.sample(found, min(_SAMPLE, len(found)))
    return [Question(chance.choice(_FORMS).format(word), frozenset([id])) for word, id in sample]


def _keywords(corpus: Corpus) -> list[Question]:
    """As an agent searches: four words of one line of a long reply, which no other message has together."""
    having, chance = {turn.id: set(content_words(turn.text)) for turn in corpus.turns}, Random(corpus.name)
    lines = [(t.id, line) for t in corpus.turns if len(t.text) > _LONG for line in t.text.splitlines()]
    questions = []
    for id, line in chance.sample(lines, len(lines)):
        found = [word for word in dict.fromkeys(content_words(line)) if word.isalpha()]
        sought = sorted(chance.sample(found, 4), key=found.index) if len(found) > 5 else []
        if sought and sum(each.issuperset(sought) for each in having.values()) == 1:
            questions.append(Question(" ".join(sought), frozenset([id])))
    return questions[:_SAMPLE]

"""Answer accuracy, tokens and cost on LoCoMo, LongMemEval or PersonaMem, with the LLM that PYRAMID_LLM_MODEL names.

Each history goes into a new home, and each question to `Memory.answer`. A choice is right if its letter is.
Any other answer is right if it has more than half of the reference's words or, with --judge, if that model says so.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean

import question_sets
from question_sets import History, Question

from pyramid import Answer, Memory
from pyramid.llm.prompts import SWITCH, read_reply, record
from pyramid.llm.terms import terms
from pyramid.models.llm import Llm
from pyramid.models.llm_api import ApiLlm
from pyramid.settings import Settings

_SEED = 5
_UNCAPPED = {"llm_daily_tokens": 10**11, "llm_daily_cost": 999_999}
_JUDGING = (
    "You mark an answer against a reference. It is right if it gives what the reference gives, in any words, "
    'and nothing that contradicts it. Reply with JSON: {"right": true} or {"right": false}.'
)


@dataclass(frozen=True)
class Result:
    question: Question
    answer: Answer
    # Tokens and dollars: for the answer, and for distilling what was said since the question before.
    answering: tuple[int, float]
    distilling: tuple[int, float]


def spent(memory: Memory, since: tuple[int, float] = (0, 0.0)) -> tuple[int, float]:
    llm = memory.status().llm
    return (llm.tokens_today - since[0], llm.cost_today - since[1]) if llm else (0, 0.0)


def ask(history: History, questions: list[Question], local: bool) -> Iterator[Result]:
    writing = _UNCAPPED | ({"llm_model": ""} if local else {})
    with (
        tempfile.TemporaryDirectory() as home,
        Memory(home, background=False, settings=writing) as writer,
        Memory(home, background=False, settings=_UNCAPPED) as reader,
    ):
        said = 0
        for question in sorted(questions, key=lambda question: question.after):
            before = spent(reader)
            for message in history.messages[said : question.after]:
                if message["text"].strip():
                    writer.append(**message)
            said = question.after
            writer.process()
            distilling, before = spent(reader, before), spent(reader)
            text = question.text + "\nAnswer with the letter of the best choice." * question.is_choice
            text = f"(Asked on {question.asked_at.date()}.) {text}" if question.asked_at else text
            yield Result(question, reader.answer(text), spent(reader, before), distilling)


def is_right(question: Question, answer: Answer, judge: Llm | None) -> bool:
    text = re.sub(r" ?\[[am]-\w+\]", "", answer.text)
    if question.answer is None or not answer.found:
        return question.answer is None and not answer.found
    if question.is_choice:
        letter = re.search(r"\(([a-z])\)|^([a-z])(?:[.):]|$)", text.lower())
        return bool(letter) and question.answer.strip("() ").lower() in (letter.groups() if letter else ())
    if judge:
        data = json.dumps({"question": question.text, "reference": question.answer, "answer": text})
        schema = record(right=SWITCH)
        reply = judge.complete(
            [{"role": "system", "content": _JUDGING}, {"role": "user", "content": data}], schema
        )
        return read_reply(reply.text, schema)["right"] is True
    wanted = set(terms(question.answer)) or {question.answer.lower()}
    return 2 * len(wanted & (set(terms(text)) | set(text.lower().split()))) > len(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="locomo10.json, longmemeval_s.json or questions_32k.csv")
    parser.add_argument("--sample", type=int, metavar="N", help="ask N questions, drawn with a fixed seed")
    parser.add_argument("--histories", type=int, metavar="N", help="use only the first N histories")
    parser.add_argument("--local-distilling", action="store_true", help="use the LLM for answers alone")
    parser.add_argument("--judge", metavar="MODEL", help="a litellm model that marks the answers")
    options = parser.parse_args()
    histories = question_sets.read(options.file)[: options.histories]
    asked = [(place, question) for place, history in enumerate(histories) for question in history.questions]
    asked = Random(_SEED).sample(asked, min(options.sample or len(asked), len(asked)))
    same = options.judge == os.environ.get("PYRAMID_LLM_MODEL")
    base_url = os.environ.get("PYRAMID_LLM_BASE_URL", "") * same
    judge = ApiLlm(Settings(llm_model=options.judge, llm_base_url=base_url)) if options.judge else None
    marks: dict[str, list[bool]] = defaultdict(list)
    results = []
    for place, history in enumerate(histories):
        for result in ask(history, [each for at, each in asked if at == place], options.local_distilling):
            question, right = result.question, is_right(result.question, result.answer, judge)
            marks[question.kind].append(right)
            results.append(result)
            print(f"{'right' if right else 'wrong'}: {question.text[:200]!r} {question.answer!r}")
            print(f"    {result.answer.text[:300]!r} ({result.answer.made_by})", flush=True)
    print()
    for kind, given in [*sorted(marks.items()), ("all", [mark for each in marks.values() for mark in each])]:
        print(f"{kind}: {sum(given)} of {len(given)} right")
    print(f"{sum(each.answer.made_by == 'quotes' for each in results)} answers were quotes")
    for what in ("answering", "distilling"):
        tokens, cost = (mean(getattr(each, what)[part] for each in results) for part in (0, 1))
        print(f"{what}: {tokens:,.0f} tokens and ${cost:.5f} a question")


if __name__ == "__main__":
    main()

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/benchmarks/llm/answers.py"
SAID = "I play the oboe."


def locomo(folder):
    turns = [{"speaker": "Ana", "dia_id": "D1:1", "text": SAID}]
    asked = [{"question": "What does Ana play?", "answer": each, "category": 1} for each in ("oboe", "harp")]
    conversation = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
    (file := folder / "locomo10.json").write_text(json.dumps([{"conversation": conversation, "qa": asked}]))
    return file


def longmemeval(folder):
    record = {"question": "What do I play?", "answer": "the oboe", "question_type": "single-session-user"}
    record |= {"question_date": "2023/06/01 (Thu) 10:00", "haystack_dates": ["2023/05/08 (Mon) 10:00"]}
    record |= {"haystack_sessions": [[{"role": "user", "content": SAID}]]}
    (file := folder / "s.json").write_text(
        json.dumps([record | {"question_id": id} for id in ("1", "2_abs")])
    )
    return file


def personamem(folder):
    turns = [{"role": "user", "content": f"User: {text}"} for text in (SAID, "I took up the sackbut.")]
    (folder / "shared_contexts_32k.jsonl").write_text(json.dumps({"c": turns}) + "\n")
    row = {"user_question_or_message": "What do I play?", "all_options": repr(["(a) oboe", "(b) harp"])}
    row |= {"question_type": "recall", "shared_context_id": "c", "end_index_in_shared_context": 1}
    with (file := folder / "questions_32k.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, [*row, "correct_answer"])
        writer.writeheader()
        writer.writerows(row | {"correct_answer": each} for each in ("(a)", "(b)"))
    return file


@pytest.mark.parametrize("write", [locomo, longmemeval, personamem])
def test_benchmark_marks_one_right_and_one_wrong_and_counts_the_cost(provider, tmp_path, write):
    provider.answer = lambda _: {"cites": ["i1"], "answer": "(a) the oboe", "found": True}
    printed = subprocess.check_output([sys.executable, SCRIPT, write(tmp_path)], text=True)
    assert "all: 1 of 2 right" in printed and "answering: 1,100 tokens and $0.00021 a question" in printed
    assert "sackbut" not in repr(provider.requests)

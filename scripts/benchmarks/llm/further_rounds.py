"""BEAM's questions through `answer`, with and without the further rounds, for an agent that plays the model.

python scripts/benchmarks/llm/further_rounds.py BEAM OUT --homes HOMES --part N

A run writes each prompt that has no reply yet to OUT/N/, and names the file for its reply. Run it again until it
names none. It has then written OUT/N/answers.jsonl for a judge. Of ten parts, each has one question of each ability,
and no two from one chat, so that the agent can't know one answer from another's prompts.
"""

from __future__ import annotations

import argparse
import json
import logging
import sys
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "recall"))

from corpora import beam, home_of

from pyramid import Memory
from pyramid.settings import Settings

# The model: it prints the reply that was left for this prompt, or leaves the prompt and fails.
_RELAY = """
import hashlib, pathlib, sys
prompt = sys.stdin.buffer.read()
file = pathlib.Path(f"{sys.argv[1]}-{hashlib.sha256(prompt).hexdigest()[:6]}.txt")
file.write_bytes(prompt)
sys.stdout.buffer.write(file.with_suffix(".json").read_bytes())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("beam", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--homes", type=Path, required=True)
    parser.add_argument("--part", type=int, required=True, choices=range(10))
    options = parser.parse_args()
    logging.getLogger("pyramid").setLevel(logging.ERROR)
    out = options.out.resolve() / str(options.part)
    out.mkdir(parents=True, exist_ok=True)
    lines, waiting = [], []
    for place, folder in enumerate(sorted(each for each in options.beam.iterdir() if each.is_dir())):
        corpus = beam(folder)
        kind = sorted({each.kind for each in corpus.questions})[(place + options.part) % 10]
        question = [each for each in corpus.questions if each.kind == kind][place % 2]
        if not (options.homes / corpus.name).exists():
            with home_of(corpus, options.homes):
                pass
        answers = {}
        for rounds in (0, Settings.llm_answer_rounds):
            name = f"{folder.name}-{rounds}"
            settings = {
                "llm_command": [sys.executable, "-Sc", _RELAY, str(out / name)],
                "llm_answer_rounds": rounds,
                "llm_daily_tokens": 10**11,
            }
            with Memory(options.homes / corpus.name, background=False, settings=settings) as memory:
                answers[rounds] = memory.answer(question.text, as_of=corpus.turns[-1].at).text
            if new := [each for each in out.glob(f"{name}-*.txt") if not each.with_suffix(".json").exists()]:
                waiting += new
                break
        order = Random(question.text).sample(list(answers), len(answers))
        shown = {letter: answers[rounds] for letter, rounds in zip("AB", order, strict=False)}
        lines.append(
            {"kind": kind, "question": question.text, "rubric": question.rubric, **shown, "rounds": order}
        )
    for each in waiting:
        print(f"{each} wants a reply in {each.with_suffix('.json')}")
    if not waiting:
        (out / "answers.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in lines))
        print("All are answered.")


if __name__ == "__main__":
    main()

"""With no LLM, how many of BEAM's questions `answer` declines, and how often it quotes the evidence.

python scripts/benchmarks/recall/declining.py DATA [--homes DIR] [--development]
"""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

from corpora import home_of
from data_sets import data_sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    parser.add_argument(
        "--development", action="store_true", help="the data that the thresholds were chosen on"
    )
    options = parser.parse_args()
    sets = data_sets(options.data, not options.development)
    for name in ("BEAM", "Messenger", "LoCoMo"):
        counts: Counter[str] = Counter()
        for corpus in sets[name]:
            with home_of(corpus, options.homes) as memory:
                for question in corpus.questions:
                    answer = memory.answer(question.text)
                    cited = {source.external_id for hit in answer.citations for source in hit.sources}
                    kind = "unanswerable" if question.kind == "abstention" else "others"
                    counts.update([kind, *[f"{kind} answered"] * answer.found])
                    counts["answers that cite evidence"] += bool(cited & question.evidence)
        print(name, dict(counts), flush=True)


if __name__ == "__main__":
    main()

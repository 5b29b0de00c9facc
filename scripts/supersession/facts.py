"""Scores the judge on FactConsolidation, fed in order.

python scripts/supersession/facts.py Conflict_Resolution.json [--show]

The set labels no pairs. Its templates are induced here from the text: wordings shared by many facts.
"""

from __future__ import annotations

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

from pyramid.distill.supersession import Claim, Verdict, judge, keys

# As many as the store fetches for each key.
NEIGHBOURS = 20
# A run of lower-case words in this many facts is a template; parts of titles are far rarer.
TEMPLATE_FACTS = 25
LOWER_RUN = re.compile(r"(?: [a-z]+)+ ")


def templates(facts: list[str]) -> list[str]:
    """Longest first, each ending where a value starts."""
    counts = Counter(run for fact in facts for run in LOWER_RUN.findall(fact))
    common = {run for run, count in counts.items() if count >= TEMPLATE_FACTS}
    cut = {re.sub(r"(?<= of )(?:[a-z]+ )+$", "", run) for run in common}
    verbal = (run for run in cut if re.search(r" (?:is|was) | the [a-z]+ of $", run))
    return sorted(verbal, key=len, reverse=True)


def topic(fact: str, known: list[str]) -> str:
    """The subject and relation: everything before the value."""
    if fact.startswith("The ") and fact[4].islower() and " is located " not in fact:
        return fact.rpartition(" is ")[0]
    return next((fact[: fact.index(run) + len(run)] for run in known if run in fact), fact)


def score(facts: list[str], known: list[str], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    index: defaultdict[str, list[str]] = defaultdict(list)
    latest: dict[str, str] = {}
    for fact in facts:
        claim, about = Claim(fact, "user", "fact"), topic(fact, known)
        near = {other for key in keys(claim) for other in index[key][-NEIGHBOURS:]} - {fact}
        verdicts = {other: judge(Claim(other, "user", "fact"), claim).verdict for other in near}
        faults = [
            (f"false {verdict.value}", other)
            for other, verdict in verdicts.items()
            if verdict is not Verdict.COMPATIBLE and topic(other, known) != about
        ]
        if latest.get(about, fact) != fact:
            counts["pairs"] += 1
            if verdicts.get(latest[about]) is not Verdict.REPLACES:
                faults.append(("missed", latest[about]))
        for fault, other in faults:
            counts[fault] += 1
            if show:
                print(fault, other, fact, sep=" | ")
        latest[about] = fact
        for key in keys(claim):
            index[key].append(fact)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", action="store_true", help="print the pairs that went wrong")
    arguments = parser.parse_args()
    contexts = sorted({record["context"] for record in json.loads(arguments.file.read_bytes())}, key=len)
    sets = [re.findall(r"(?m)^\d+\. (.+)$", context) for context in contexts]
    known = templates(sets[-1])
    for facts in sets:
        started = time.perf_counter()
        counts = score(facts, known, show=arguments.show)
        print(f"{len(facts)} facts in {time.perf_counter() - started:.1f} s: {dict(counts)}")


if __name__ == "__main__":
    main()

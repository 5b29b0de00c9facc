"""Distil one chat with and without the LLM that PYRAMID_LLM_MODEL names, and show what the LLM changed.

It prints every atom that the model added or reworded and every proposal that was held back, to be read.
"""

from __future__ import annotations

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from pyramid import Atom, Memory


def distilled(memory: Memory, chat: Path) -> dict[str, Atom]:
    memory.import_files(chat)
    memory.process()
    return {atom.id: atom for atom in memory.atoms(status=None)}


def report(memory: Memory, before: dict[str, Atom], after: dict[str, Atom]) -> None:
    changes: Counter[str] = Counter()
    for id, atom in after.items():
        old = before.get(id)
        if old is None or (old.text, old.status) != (atom.text, atom.status):
            change = "added" if old is None else "reworded" if old.text != atom.text else atom.status
            changes[change] += 1
            print(f"{change}: [{atom.type}] {atom.text}\n    {atom.sources[-1].quote!r}")
    held = memory.proposals()
    for proposal in reversed(held):
        print(f"held back ({proposal.kind}): {proposal.text}\n    {proposal.quote!r}: {proposal.reason}")
    status = memory.status()
    assert status.llm
    print(
        f"\n{status.messages} messages, {len(before)} atoms with no LLM, {len(before.keys() - after.keys())} lost"
    )
    print(
        f"The LLM's changes: {dict(changes)}. Conflicts: {status.conflicts}. Failed jobs: {len(status.failed)}"
    )
    for kind in ("atoms", "page"):
        jobs = [job for job in status.llm.jobs if job.kind == kind]
        proposed, rejected = sum(job.proposed for job in jobs), sum(job.held_back for job in jobs)
        print(f"{len(jobs)} {kind} jobs: {rejected} of {proposed} proposals held back")
    for (kind, reason), count in Counter((each.kind, each.reason) for each in held).most_common():
        print(f"{count:4} {kind}: {reason}")
    print(f"{status.llm.tokens_today:,} tokens, ${status.llm.cost_today:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chat", type=Path, help="any file that `pyramid import` reads")
    parser.add_argument("--home", type=Path, help="keep the result in this new home")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with Memory(Path(folder, "plain"), background=False, settings={"llm_model": ""}) as plain:
            before = distilled(plain, options.chat)
        with Memory(options.home or Path(folder, "llm"), background=False) as memory:
            if memory.status().llm is None:
                parser.error("set PYRAMID_LLM_MODEL first")
            report(memory, before, distilled(memory, options.chat))


if __name__ == "__main__":
    main()

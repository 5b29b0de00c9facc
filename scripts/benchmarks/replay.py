"""Replay agent runs through `Memory.compact`, turn by turn, and count what it saves and what stays in view.

    python scripts/benchmarks/replay.py PATH [--tokenizer NAME] [--budget TOKENS]

PATH is a folder or a file: JSON with a list of runs that each have "messages", or a SWE-agent .traj.
A replay feeds the recorded actions whatever the context held, so it does not measure task success.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pyramid import Memory, PyramidError

Chat = dict[str, Any]
Count = Callable[[str], int]

# What providers add to each message for its role and delimiters.
MESSAGE_TOKENS = 4
_PATH = re.compile(r"(?:[\w.-]*/)+[\w.-]*\w|\b[\w-]+\.[a-z]{1,4}\b(?![.(])")
_WORD = re.compile(r"\b[A-Za-z_]\w{3,}\b")
_DOTTED = re.compile(r"\b[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+")
_CODE_LIKE = re.compile(r"[_.\d]|[a-z][A-Z]")
_ACTION = re.compile(r"<function=.*|```(?:(?!```).)*```\s*\Z", re.DOTALL)
_NODE = re.compile(r"\b[mn]-[0-9][0-9a-z]{6,}(?:-\d+)?")


def read_runs(path: Path) -> Iterator[tuple[str, list[Chat]]]:
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.suffix in (".json", ".traj"):
            data = json.loads(file.read_bytes())
            for run in data if isinstance(data, list) else [data]:
                messages = run.get("messages") or run["history"]
                yield file.name, json.loads(messages) if isinstance(messages, str) else messages


def arguments_of(message: Chat) -> str:
    texts: list[str] = []
    for call in message.get("tool_calls") or ():
        try:
            texts += map(str, json.loads(call["function"]["arguments"]).values())
        except ValueError:
            texts.append(call["function"]["arguments"])
    return "\n".join(texts)


def text_of(message: Chat) -> str:
    return f"{message.get('content') or ''}\n{arguments_of(message)}"


def action_of(message: Chat) -> str:
    written = _ACTION.search(message.get("content") or "")
    return arguments_of(message) or (
        re.sub(r"</?(?:function|parameter)[^>]*>", " ", written[0]) if written else ""
    )


def taken_from_output(action: str, opening: str, outputs: str) -> tuple[set[str], set[str]]:
    """The paths and identifiers, and then all words, that output has and the prompt and task do not."""
    words = {*_PATH.findall(action), *_WORD.findall(rest := _PATH.sub(" ", action)), *_DOTTED.findall(rest)}
    taken = {word for word in words if word in outputs and word not in opening}
    return {word for word in taken if _PATH.fullmatch(word) or _CODE_LIKE.search(word)}, taken


def truncated(opening: list[Chat], rest: list[Chat], size: int, count: Count) -> str:
    """The prompt, the task and as much of the end as makes the same size, even part of a message."""
    kept = [text_of(message) for message in opening]
    room = size - sum(count(text) + MESSAGE_TOKENS for text in kept)
    for text in map(text_of, reversed(rest)):
        cost = count(text) + MESSAGE_TOKENS
        kept.append(text if cost <= room else text[len(text) - len(text) * max(room, 0) // cost :])
        if (room := room - cost) <= 0:
            break
    return "\n".join(kept)


def recoverable(memory: Memory, view: str) -> set[str]:
    """All that an agent could get by drilling into the ids in view."""
    found = set()
    for node in set(_NODE.findall(view)):
        try:
            found |= {memory.drill(step.id) for step in memory.steps(node)}
        except PyramidError:
            found.add(memory.drill(node))
    return found


def replay(memory: Memory, messages: list[Chat], budget: int | None, count: Count) -> Counter[str]:
    totals: Counter[str] = Counter(runs=1)
    turns = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    opening = messages[: turns[0]]
    before: list[Chat] = []
    for index in turns:
        history = messages[:index]
        started = time.perf_counter()
        compacted = memory.compact(history, budget=budget)
        totals["microseconds"] += int((time.perf_counter() - started) * 1e6)
        sizes = [count(text_of(message)) + MESSAGE_TOKENS for message in compacted]
        view = "\n".join(map(text_of, compacted))
        shared = next(
            (i for i, pair in enumerate(zip(before, compacted, strict=False)) if pair[0] != pair[1]), None
        )
        totals.update(
            requests=1,
            full=sum(count(text_of(message)) + MESSAGE_TOKENS for message in history),
            compacted=sum(sizes),
            cached=sum(sizes[: len(before) if shared is None else shared]),
            extends=shared is None,
        )
        if budget is not None and sum(sizes) > budget:
            totals["over"] += 1
        before = compacted
        outputs = [m.get("content") or "" for m in history[len(opening) :] if m["role"] != "assistant"]
        cut = truncated(opening, history[len(opening) :], sum(sizes), count)
        needed = taken_from_output(
            action_of(messages[index]), "\n".join(map(text_of, opening)), "\n".join(outputs)
        )
        for name, words in zip(("names", "words"), needed, strict=True):
            totals[name] += len(words)
            totals[f"{name} in view"] += sum(word in view for word in words)
            totals[f"{name} truncated"] += sum(word in cut for word in words)
        gone, back = [output for output in outputs if output not in view], recoverable(memory, view)
        totals.update(gone=len(gone), recovered=sum(output in back for output in gone))
    return totals


def row(name: str, totals: Counter[str]) -> str:
    def share(part: str, whole: str) -> str:
        return f"{totals[part] / totals[whole]:.1%}" if totals[whole] else "n/a"

    cells = [
        name,
        str(totals["runs"]),
        f"{totals['full']:,}",
        f"{1 - totals['compacted'] / totals['full']:.1%}",
        f"{share('names in view', 'names')} of {totals['names']}",
        share("names truncated", "names"),
        f"{share('words in view', 'words')} of {totals['words']}",
        share("words truncated", "words"),
        f"{totals['recovered']:,} of {totals['gone']:,}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path)
    parser.add_argument(
        "--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a model on Hugging Face"
    )
    parser.add_argument("--budget", type=int)
    parser.add_argument("--home", type=Path, help="keep the steps and drafted skills here")
    options = parser.parse_args()
    try:
        runs = list(read_runs(options.path))
    except (OSError, ValueError, KeyError, AttributeError) as error:
        sys.exit(f"{options.path} can't be read as agent runs: {error!r}")
    if not runs:
        sys.exit(f"{options.path} has no .json or .traj file with runs.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(options.tokenizer, "tokenizer.json"))
    count = cache(lambda text: len(tokenizer.encode(text, add_special_tokens=False)))
    results: list[tuple[str, Counter[str]]] = []
    # A masked secret would differ from the recording, and count as not recovered.
    settings = {"mask_secrets": False}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory(options.home or scratch, background=False, settings=settings) as memory,
    ):
        for name, messages in runs:
            try:
                results.append((name, replay(memory, messages, options.budget, count)))
            except PyramidError as error:
                sys.exit(f"{name}: {error}")
        skills = memory.skills(drafts=True)
    files: dict[str, Counter[str]] = {}
    for name, totals in results:
        files.setdefault(name, Counter()).update(totals)
    total = sum(files.values(), Counter[str]())
    # One long run can outweigh all the others.
    rest = total - max((totals for _, totals in results), key=lambda totals: totals["full"])
    print(
        "| File | Runs | Input tokens | Saved | Names in view | Truncation | All words | Truncation | Recovered |"
    )
    print("|---|" + "---:|" * 8)
    for name, totals in (*files.items(), ("All", total), *[("All but the largest run", rest)] * bool(rest)):
        print(row(name, totals))
    print(
        f"\n{total['extends'] / total['requests']:.0%} of {total['requests']} requests extend the one before."
    )
    print(
        f"{total['cached'] / total['compacted']:.0%} of the tokens sent are a prefix of the request before."
    )
    print(f"A call takes {total['microseconds'] / total['requests'] / 1000:.0f} ms on average.")
    if options.budget:
        print(f"{total['over']} requests are over the budget.")
    print(f"Skills drafted: {', '.join(skill.name for skill in skills) or 'none'}.")
    print(f"Tokens are those of {options.tokenizer}. A replay does not measure task success.")


if __name__ == "__main__":
    main()

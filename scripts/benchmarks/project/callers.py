"""The callers that `code` gives for a Python package, against where jedi says that each call leads.

Jedi is asked about every call, found by `ast`, that has the name of a sampled function. Calls that it can't
resolve are left out of precision, and counted.
"""

from __future__ import annotations

import argparse
import ast
import importlib.util
import random
import tempfile
from collections import Counter
from pathlib import Path

import jedi

from pyramid import Memory

Place = tuple[Path, int]


def survey(root: Path) -> tuple[list[tuple[str, Place]], dict[str, list[tuple[Path, int, int]]]]:
    functions, calls = [], dict[str, list[tuple[Path, int, int]]]()
    for file in sorted(root.rglob("*.py")):
        lines = file.read_bytes().splitlines()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not node.name.startswith("__"):
                if not any(
                    ast.unparse(each).endswith(("overload", "setter")) for each in node.decorator_list
                ):
                    functions.append((node.name, (file, node.lineno)))
            elif isinstance(node, ast.Call) and isinstance(callee := node.func, ast.Name | ast.Attribute):
                name = callee.id if isinstance(callee, ast.Name) else callee.attr
                line = callee.end_lineno or 1
                # `ast` counts bytes, and jedi characters.
                column = len(lines[line - 1][: callee.end_col_offset].decode(errors="replace")) - 1
                calls.setdefault(name, []).append((file, line, column))
    return [each for each in functions if each[0] in calls], calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", help="an installed package, such as pyramid or click")
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    spec = importlib.util.find_spec(options.package)
    if not spec or not spec.origin:
        parser.error(f"{options.package} is not installed")
    root = Path(spec.origin).resolve().parent
    functions, calls = survey(root)
    sample = random.Random(options.seed).sample(functions, min(options.sample, len(functions)))
    project, counts = jedi.Project(root.parent), Counter[str]()
    scripts: dict[Path, jedi.Script] = {}
    leads: dict[tuple[Path, int, int], set[Place]] = {}
    with tempfile.TemporaryDirectory() as home, Memory(home, background=False) as memory:
        memory.ingest(root)
        for name, (file, line) in sample:
            for call in (each for each in calls[name] if each not in leads):
                script = scripts[call[0]] = scripts.get(call[0]) or jedi.Script(path=call[0], project=project)
                found = script.goto(call[1], call[2], follow_imports=True)
                leads[call] = {(each.module_path, each.line) for each in found}
            right = {call[:2] for call in calls[name] if (file, line) in leads[call]}
            unknown = {call[:2] for call in calls[name] if not leads[call]} - right
            path = file.relative_to(root).as_posix()
            named = [d for d in memory.code(f"{path}:{name}", depth=0).definitions if d.line == line] or [
                d for d in memory.code(path, depth=0).definitions if d.line == line
            ]
            base = Path(str(file).removesuffix(named[0].path)) if named else root
            uses = memory.code(f"{named[0].path}:{named[0].name}", depth=0).callers if named else ()
            counts["right"] += len(right)
            for kind in ("certain", "all"):
                given = {(base / use.path, use.line) for use in uses if use.certain or kind == "all"}
                counts[f"{kind} agreed"] += len(given & right)
                counts[f"{kind} judged"] += len(given - unknown)
                counts[f"{kind} unjudged"] += len(given & unknown)
    print(f"{options.package}: {len(sample)} functions, {counts['right']} calls by jedi {jedi.__version__}")
    for kind in ("certain", "all"):
        agreed = counts[f"{kind} agreed"]
        precision, recall = agreed / max(counts[f"{kind} judged"], 1), agreed / max(counts["right"], 1)
        print(
            f"{kind:<8} precision {precision:.3f}  recall {recall:.3f}  unjudged {counts[f'{kind} unjudged']}"
        )


if __name__ == "__main__":
    main()

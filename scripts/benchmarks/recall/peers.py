"""Memory Pyramid beside mempalace, mem0 and a bare FTS5 table: the same dialogues, the same embedding model.

python -m venv PEERS && PEERS/bin/pip install mempalace==3.11.0 mem0ai==2.2.1 "tokenizers<1"
python scripts/benchmarks/recall/peers.py DATA PEERS/bin/python locomo-3 locomo-4 [--chart docs/recall-latency.svg]
python scripts/benchmarks/recall/peers.py DATA PEERS/bin/python beam-3 beam-9 beam-15 beam-19
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from chart import Point, draw
from contenders import LIMIT, NO_TELEMETRY, SYSTEMS
from corpora import heading, row

from pyramid.models.catalog import DEFAULT_MODEL, Published

STARTS = 3
# The same model at the same eight bits, with the inputs that Chroma gives it.
_PEERS_MODEL = Published(
    f"Xenova/{DEFAULT_MODEL}", "751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model_quantized.onnx"
)
_PEERS = ("mempalace", "mem0")
# Chroma downloads its own copy of the model unless all of these exist, though it never reads them.
_UNREAD = ("config.json", "special_tokens_map.json", "tokenizer_config.json", "vocab.txt")


def share_model(folder: Path) -> None:
    model = _PEERS_MODEL
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(model.file(model.weights), folder / "onnx/model.onnx")
    shutil.copy(model.file("tokenizer.json"), folder / "onnx/tokenizer.json")
    for name in _UNREAD:
        (folder / "onnx" / name).touch()


def run(python: str, *arguments: object, home: Path | None = None) -> tuple[str, float]:
    """A peer gets a scratch folder as its home, so that it leaves nothing in the real one."""
    command = [python, *map(str, arguments)]
    variables = os.environ | NO_TELEMETRY | ({"HOME": str(home), "USERPROFILE": str(home)} if home else {})
    start = time.perf_counter()
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("python", help="the interpreter that has mempalace and mem0")
    parser.add_argument("histories", nargs="+", metavar="NAME")
    parser.add_argument("--chart", type=Path, help="write recall against search time here, as SVG")
    options = parser.parse_args()
    runner, points = Path(__file__).with_name("contenders.py"), []
    heading(
        "System",
        f"Recall at {LIMIT}",
        "Write p50, ms",
        "Until embedded, ms a turn",
        "Search p50, ms",
        "Start and search, ms",
    )
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        share_model(model := scratch / "model")
        for name in SYSTEMS:
            python, home = (options.python, scratch) if name in _PEERS else (sys.executable, None)
            folder = scratch / name
            output, _ = run(python, runner, name, folder, model, options.data, *options.histories, home=home)
            figures = json.loads(output.splitlines()[-1])
            filled = folder / str(options.histories[0])
            starts = [
                run(python, runner, name, filled, model, "--start", home=home)[1] for _ in range(STARTS)
            ]
            times = (median(figures["write"]), mean(figures["ready"]), median(figures["search"]))
            points.append(Point(name, median(figures["search"]) * 1000, mean(figures["recall"])))
            row(
                name,
                f"{points[-1].recall:.3f}",
                *(f"{each * 1000:.2f}" for each in times),
                round(median(starts) * 1000),
            )
        plain = ("-m", "pyramid", "--home", scratch / points[0].name / str(options.histories[0]), "context")
        seconds = median(run(sys.executable, *plain)[1] for _ in range(STARTS))
        print(
            f"\n`pyramid context`, which an agent runs at startup and which loads no model: {seconds * 1000:.0f} ms"
        )
    if options.chart:
        options.chart.write_text(draw(points), encoding="utf-8")


if __name__ == "__main__":
    main()

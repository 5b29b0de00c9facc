import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/benchmarks/replay.py"


def test_replay_reports_savings_and_full_recovery(tmp_path, run_of, listing):
    runs = [
        {"messages": run_of(shape, [listing(n) for n in range(20)], task=shape)}
        for shape in ("openai", "text")
    ]
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    command = [sys.executable, SCRIPT, tmp_path / "runs.json", "--tokenizer", "openai-community/gpt2"]
    printed = subprocess.check_output(command, text=True)
    cells = next(line for line in printed.splitlines() if line.startswith("| All |")).split(" | ")
    recovered, gone = cells[-1].strip(" |").split(" of ")
    assert float(cells[3].rstrip("%")) > 50 and recovered == gone != "0"
    assert "does not measure task success" in printed

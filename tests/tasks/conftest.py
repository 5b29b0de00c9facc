import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from platformdirs import user_cache_path

# Only the older Mermaid tells which nodes it read.
PACKAGES = ("mermaid@13.0.0", "older@npm:mermaid@11.12.0", "jsdom@29.1.1")
PARSE = """
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const mermaid = (await import("mermaid")).default;
const older = (await import("older")).default;
const read = [];
for (const chart of JSON.parse(readFileSync(0, "utf8"))) {
  try {
    await mermaid.parse(chart);
    await older.parse(chart);
    read.push([...(await older.mermaidAPI.getDiagramFromText(chart)).db.getVertices().keys()]);
  } catch (error) {
    read.push(String(error));
  }
}
console.log(JSON.stringify(read));
"""


@pytest.fixture(scope="session")
def mermaid():
    """For each chart, the node ids that Mermaid's own parser finds in it, or its error."""
    if not (npm := shutil.which("npm")):
        pytest.skip("needs Node.js and npm")
    folder = user_cache_path("memory-pyramid-tests") / re.sub(r"[^\w.]", "-", " ".join(PACKAGES))
    if not (folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        flags = ["--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([npm, "install", *flags, *PACKAGES], check=True, capture_output=True)
        (folder / "installed").touch()
    (folder / "parse.mjs").write_text(PARSE)
    return lambda charts: json.loads(
        subprocess.check_output(["node", folder / "parse.mjs"], input=json.dumps(charts).encode())
    )


@pytest.fixture
def ids_in():
    return lambda text: list(dict.fromkeys(re.findall(r"\b[mn]-[0-9][0-9a-z]{6,}(?:-\d+)?", str(text))))


@pytest.fixture
def cure(memory):
    """A task in which a missing module is installed."""

    def run(task, module="yaml", **options):
        error = f"Traceback (most recent call last):\nModuleNotFoundError: No module named '{module}'\n"
        steps = [
            ("pytest -q", error),
            (f"pip install {module}", "Done\n"),
            ("pytest -q", "3 passed in 0.1s\n"),
        ]
        return [memory.offload(output, task=task, command=command, **options) for command, output in steps]

    return run


@pytest.fixture
def run_of():
    """A message list in one of three shapes. A step is a tool's output, or a tuple with a person's words."""

    def build(shape, steps, task="Make the importer handle leap years."):
        messages = [{"role": "system", "content": "You are a careful engineer."}] * (shape != "anthropic")
        messages.append({"role": "user", "content": task})
        for number, step in enumerate(steps):
            command, id = f"cat src/part_{number}.py", f"call_{number}"
            if isinstance(step, tuple):
                said, answer = {"content": "Shall I go on?"}, {"role": "user", "content": step[0]}
            elif shape == "openai":
                function = {"name": "bash", "arguments": json.dumps({"command": command})}
                said = {"content": None, "tool_calls": [{"id": id, "type": "function", "function": function}]}
                answer = {"role": "tool", "tool_call_id": id, "content": step}
            elif shape == "anthropic":
                said = {
                    "content": [{"type": "tool_use", "id": id, "name": "bash", "input": {"command": command}}]
                }
                answer = {
                    "role": "user",
                    "content": [{"type": "tool_result", "tool_use_id": id, "content": step}],
                }
            else:
                said, answer = (
                    {"content": f"Next file.\n```bash\n{command}\n```"},
                    {"role": "user", "content": step},
                )
            messages += [{"role": "assistant", **said}, answer]
        return messages

    return build


@pytest.fixture
def listing():
    return lambda name, lines=60: "".join(
        f"{n}\tvalue_{name}_{n} = compute({n})\n" for n in range(1, lines + 1)
    )


@pytest.fixture
def skill_file(home):
    return lambda: next(Path(home).glob("skills/*/SKILL.md"))

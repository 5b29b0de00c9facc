"""Install Memory Pyramid and run it: on the example, or on the files given, into your own home.

Arguments go to `pyramid import`, so `python3 scripts/demo.py chat.txt --me Ana` works.
"""

import argparse
import shlex
import sys

from environment import PROGRAMS, ROOT, install, run

parser = argparse.ArgumentParser(
    description=__doc__, usage="%(prog)s [--home DIR] [PATH ... [import options]]"
)
parser.add_argument("--home", metavar="DIR")
options, to_import = parser.parse_known_args()
folder = options.home or (None if to_import else str(ROOT / ".example-home"))
home = ["--home", folder] if folder else []

install()
status = run(
    "pyramid",
    *home,
    "import",
    *(to_import or [str(ROOT / "memory_home" / "conversation.jsonl")]),
    check=False,
)
if status < 2:
    print("\nWhat an agent reads at startup:\n", flush=True)
    run("pyramid", *home, "context")
    command = shlex.join([str(PROGRAMS / "pyramid"), *home])
    print(f"\nNext, edit a file in personas/ and run:\n  {command} context")
    print(f"Or follow any id above down to its words:\n  {command} trace ID")
sys.exit(status)

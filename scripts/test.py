"""Install what is needed, then run the linters, the type checker and the tests. Arguments go to pytest."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from environment import ROOT, install, install_programs, run

with ThreadPoolExecutor() as meanwhile:
    # The tests drive a real browser, and put a real pooler before PostgreSQL.
    programs = meanwhile.submit(install_programs, "chromium", "pgbouncer")
    install("dev")
    programs.result()
run("ruff", "check", ".", folder=ROOT)
run("ruff", "format", "--check", ".", folder=ROOT)
run("lint-imports", folder=ROOT)
run("mypy", folder=ROOT)
# Tests start hundreds of processes. Each would compile what has changed, where Python may not keep bytecode,
# and spin up threads for NumPy on cores that are already busy.
run("python", "-m", "compileall", "-q", "pyramid", "scripts", folder=ROOT)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# One more than there are cores, since tests spend a fifth of their time waiting for servers.
workers = str((os.cpu_count() or 1) + 1)
run("pytest", "--numprocesses", workers, "--dist", "worksteal", *sys.argv[1:], folder=ROOT)

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(os.name != "posix", reason="the soak script limits file sizes")
def test_kills_and_a_full_disk_lose_and_double_nothing():
    script = Path(__file__).parents[2] / "scripts/benchmarks/soak.py"
    done = subprocess.run([sys.executable, script, "--kills", "15"], capture_output=True, text=True)
    assert done.returncode == 0 and "; 0 faults" in done.stdout, done.stderr

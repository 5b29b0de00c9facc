"""Average the weights of runs that continue one another. Their mistakes differ, so the mean makes fewer.

python average.py OUT WEIGHTS WEIGHTS...
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pyramid.models.tuned import STEP

# The mean lies between the runs' steps, so it is stored a little finer.
_FINER = 0.9


def average(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    stored = {}
    for key in (key for key in runs[0] if not key.endswith(STEP)):
        mean = sum(run[key].astype(np.float32) * run.get(key + STEP, 1) for run in runs) / len(runs)
        if key + STEP in runs[0]:
            stored[key + STEP] = step = np.min([run[key + STEP] for run in runs], axis=0) * _FINER
            mean = np.rint(mean / step).clip(-127, 127)
        stored[key] = np.asarray(mean, runs[0][key].dtype)
    return stored


if __name__ == "__main__":
    np.savez_compressed(sys.argv[1], **average([np.load(path) for path in sys.argv[2:]]))

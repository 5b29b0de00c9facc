"""Masking, measured both ways: on made-up secrets, and on real logs. Prints each place in the logs, to be read."""

from __future__ import annotations

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from secret_shapes import SHAPES, is_hidden

from pyramid import Memory
from pyramid.text.secrets import MASK


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+")
    with tempfile.TemporaryDirectory() as home, Memory(home, background=False) as memory:
        memory.import_files(parser.parse_args().logs)
        texts = [message.text for message in memory.log()]
    pattern = re.compile(rf".{{0,50}}{re.escape(MASK)}.{{0,20}}")
    places = Counter(place for text in texts if MASK in text for place in pattern.findall(text))
    for place, count in places.most_common():
        print(f"{count:4}  {place}")
    print(f"{sum(is_hidden(*each) for each in SHAPES)} of {len(SHAPES)} made-up secrets hidden")
    masked = sum(text.count(MASK) for text in texts)
    print(f"{masked} masked, in {len(texts):,} messages of {sum(map(len, texts)):,} characters")


if __name__ == "__main__":
    main()

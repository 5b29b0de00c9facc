"""What `Memory` loads, and what it refuses."""

import subprocess
import sys

import pytest

from pyramid import PyramidError

pytestmark = pytest.mark.both_stores


def python(script, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], text=True, **options)


def test_append_and_plain_context_load_nothing_heavy(known, home):
    script = "import sys; from pyramid import Memory; m = Memory(sys.argv[1]); m.append('hi'); "
    script += "assert m.context(); m.close(); "
    script += "print(*{'numpy', 'onnxruntime', 'sqlite_utils', 'markdown_it', 'watchdog'} & set(sys.modules))"
    assert python(script, home, stdout=subprocess.PIPE).communicate()[0] == "\n"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.append(None), "must be text"),
        (lambda m: m.append(" \n"), "is empty"),
        (lambda m: m.append("x" * 16_000_001), "the limit is 16,000,000"),
        (lambda m: m.append("x", role="robot"), "must be one of"),
        (lambda m: m.append("x", at="03/04/2026"), "ISO 8601"),
        (lambda m: m.append("x", conversation="c" * 1001), "the limit"),
        (lambda m: m.remember("x", type="opinion"), "must be one of"),
        (lambda m: m.remember("x" * 10_001), "the limit"),
        (lambda m: m.recall("x" * 100_001), "the limit"),
        (lambda m: m.recall("x", limit=-1), "whole number"),
        (lambda m: m.recall("x", layer="l0"), "must be one of"),
        (lambda m: m.atoms(status="old"), "must be one of"),
        (lambda m: m.context(budget="big"), "whole number"),
        (lambda m: m.pin("a-0000000"), "no atom"),
        (lambda m: m.export(5), "must be a path"),
        (lambda m: m.backup(None), "must be a path"),
        (lambda m: m.import_files(5), "must be a path"),
        (lambda m: m.prune(), "No retention"),
        (lambda m: m.import_files("missing.jsonl"), "missing.jsonl"),
    ],
)
def test_bad_argument_is_a_clear_error_and_stores_nothing(memory, call, cause):
    with pytest.raises(PyramidError, match=cause):
        call(memory)
    assert memory.log() == []

"""A program written against a release keeps working: every name that the release had is still there.

Run as a script, this prints today's surface. At a release, that replaces `fixtures/surface.txt`.
"""

import argparse
import dataclasses
import inspect
import tempfile
from pathlib import Path

import anyio

import pyramid
from pyramid import records
from pyramid.agents.mcp_server import build_server
from pyramid.cli.parser import build_parser
from pyramid.home.layout import find_layout
from pyramid.memory.spaces import Spaces
from pyramid.server.app import create_app
from pyramid.settings import Settings

RELEASED = Path(__file__).parents[1] / "fixtures/surface.txt"


def python():
    yield from (f"export {name}" for name in pyramid.__all__)
    for name, record in inspect.getmembers(records, dataclasses.is_dataclass):
        if name not in ("Incoming", "Statement"):
            yield from (f"field {name} {n} {f.name}" for n, f in enumerate(dataclasses.fields(record)))
    for name, method in inspect.getmembers(pyramid.Memory):
        if name.startswith("_") and name not in ("__init__", "__enter__", "__exit__"):
            continue
        parameters = list(inspect.signature(method).parameters.values())[1:] if callable(method) else []
        yield f"method {name} needs {[each.name for each in parameters if each.default is each.empty]}"
        for place, each in enumerate(parameters):
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"method {name} {'*' if each.kind is each.KEYWORD_ONLY else place} {each.name}{default}"
    yield from (f"setting {each.name}={each.default!r}" for each in dataclasses.fields(Settings))


def commands(parser, path="pyramid"):
    yield f"command {path} needs {[each.dest for each in parser._actions if each.required]}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from commands(command, f"{path} {name}")
            continue
        for flag in action.option_strings or [action.dest.upper()]:
            yield f"command {path} {flag}"
            yield from (f"command {path} {flag} {choice}" for choice in action.choices or ())


def inputs(what, schema):
    yield f"{what} needs {sorted(schema.get('required', []))}"
    yield from (f"{what} {name}" for name in schema.get("properties", {}))


def routes(home):
    with Spaces(find_layout(home, "default", {}), "default", worker=False) as spaces:
        paths = create_app(spaces, "127.0.0.1").openapi()["paths"]
    for path, verbs in paths.items():
        for verb, operation in verbs.items():
            what = f"route {verb.upper()} {path}"
            yield what
            yield from (f"{what} ?{each['name']}" for each in operation.get("parameters", ()))
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                yield from inputs(what, body.get("schema", {}))


def tools():
    for tool in anyio.run(build_server(reach=None).list_tools):
        yield from inputs(f"tool {tool.name}", tool.input_schema)


def surface(home):
    return {*python(), *commands(build_parser()), *routes(home), *tools()}


def test_nothing_that_was_released_is_gone(tmp_path):
    released = set(RELEASED.read_text(encoding="utf-8").splitlines())
    kinds = {"export", "field", "method", "setting", "command", "route", "tool"}
    assert {line.split()[0] for line in released} == kinds
    assert sorted(released - surface(tmp_path)) == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("\n".join(sorted(surface(folder))))

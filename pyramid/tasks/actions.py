"""What an agent did: a tool call, or an action written in its text, read as one `Action`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pyramid.tasks.vocabulary import any_of, language_of, listed

READ, SEARCH, CREATE, EDIT, RUN, NOTE = "read", "search", "create", "edit", "run", "note"
UNNAMED_TOOL = "tool"

_FUNCTION = re.compile(r"<(?:function=|invoke name=\")([^<>\n\"]{1,200})\"?>")
_PARAMETER = re.compile(r"<parameter(?:=| name=\")([\w.-]{1,100})\"?>")
_TAGGED = re.compile(rf"<({any_of('action_tags')})>")
_CHILD = re.compile(r"<(\w{1,40})>([^<]*)</\1>")
_LABELLED = re.compile(
    r"(?im)^(?:action|tool)(?: \d+)?:[ \t]*+(\S.*+)(?:\s++(?:action|tool) input:\s*([\s\S]*))?"
)
_FENCE = re.compile(r"(?m)^```[\w-]*[ \t]*\r?$")
_PREAMBLE = re.compile(
    rf"\s*(?:(?:cd|source|export|conda activate) [^&;\n]*(?:&&|;|\n)|\w+=\S*\s|{any_of('wrappers')}(?: \d+s?)? )"
)
_REDIRECTION = re.compile(r"(?:(?<![\d&>])>>?|\btee(?: -a)? )\s*([\w./~-]+)")
# An action is named in its first lines, and edits are compared by theirs. The rest stays in L0.
_READ_CHARACTERS = 20_000
_ARGUMENT_CHARACTERS = 2_000
# After its code block, a message that asks for it to be run says little more.
_TRAILING_CHARACTERS = 40


@dataclass(frozen=True)
class Action:
    tool: str
    kind: str
    # A shell command without the `cd` before it, or the tool and what it was given.
    command: str
    # Such as "pytest", "git push" or "read_file": what different uses of one command share.
    program: str = ""
    path: str = ""
    is_shell: bool = False
    thought: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def is_check(self) -> bool:
        """It shows whether code works: tests, a build, a linter or a script."""
        sets_up = self.program.partition(" ")[2] in listed("setup_verbs")
        named = not set(_words(self.program)).isdisjoint(listed("check_words"))
        return self.kind == RUN and (named or (bool(language_of(self.program)) and not sets_up))

    def argument(self, names: str) -> str:
        return next((self.arguments[name] for name in listed(names) if name in self.arguments), "")


def written_call(thought: str, tool: str, arguments: object) -> str:
    """A tool call as plain text. JSON's escapes would hide secrets from masking and names from `forget`."""
    if isinstance(arguments, str):
        arguments = _from_json(arguments) or {"input": arguments}
    given = arguments.items() if isinstance(arguments, Mapping) else ()
    lines = [f"<parameter={name}>{_plain(value)}</parameter>" for name, value in given]
    return "\n".join([*[thought] * bool(thought), f"<function={tool}>", *lines, "</function>"])


def _plain(value: object) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{name}: {_plain(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(_plain, value))
    return str(value)


def _from_json(text: str) -> dict[str, object] | None:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def find_action(text: str) -> Action | None:
    """The action that an assistant's text ends with, in any of the common ways to write one."""
    if found := _FUNCTION.search(text):
        parts = _PARAMETER.split(text[found.end() :])
        values = (part.partition("</parameter>")[0] for part in parts[2::2])
        return _of_tool(found[1], dict(zip(parts[1::2], values, strict=True)), text[: found.start()])
    if found := _TAGGED.search(text):
        body = text[found.end() :].partition(f"</{found[1]}>")[0].strip()
        children = dict(_CHILD.findall(body[:_READ_CHARACTERS])) if body.startswith("<") else {}
        thought = text[: found.start()]
        return _of_json(body, thought) or _of_tool(found[1], children or {"command": body}, thought)
    if found := _LABELLED.search(text):
        if found[2] is None:
            return _of_shell(UNNAMED_TOOL, found[1], text[: found.start()])
        given = _from_json(found[2]) or {"command": found[2]}
        return _of_tool(found[1][:200].strip(), given, text[: found.start()])
    fences = list(_FENCE.finditer(text))
    if len(fences) > 1 and len(text) - fences[-1].end() <= _TRAILING_CHARACTERS:
        body, thought = text[fences[-2].end() : fences[-1].start()].strip(), text[: fences[-2].start()]
        return _of_json(body, thought) or _of_shell(UNNAMED_TOOL, body, thought)
    return _of_json(text.strip(), "")


def read_action(text: str, tool: str) -> Action:
    """Text in which no action is marked is the command itself."""
    return find_action(text) or (_of_tool(tool, {"command": text}, "") if text else _of_tool(tool, {}, ""))


def _of_json(text: str, thought: str) -> Action | None:
    call = _from_json(text) if text.startswith("{") else None
    name = next((call[key] for key in ("name", "tool", "action") if key in call), None) if call else None
    if call is None or not isinstance(name, str):
        return _of_tool(UNNAMED_TOOL, call, thought) if call and "command" in call else None
    given = next(
        (call[k] for k in ("arguments", "args", "input", "parameters", "action_input") if k in call), {}
    )
    return _of_tool(name[:200], given if isinstance(given, dict) else {"command": given}, thought)


def _of_tool(tool: str, given: Mapping[str, object], thought: str) -> Action:
    arguments = {name: _plain(value)[:_ARGUMENT_CHARACTERS].strip("\n") for name, value in given.items()}
    action = Action(tool, RUN, "", tool, thought=thought[-_ARGUMENT_CHARACTERS:].strip(), arguments=arguments)
    command, path = action.argument("command_arguments").strip(), action.argument("path_arguments").strip()
    words = _words(tool)
    # An editor tool names what it does in its `command`.
    verb = command if path and re.fullmatch(r"\w{1,30}", command) else ""
    kind = _kind(_words(verb), "tools") or _kind(words, "tools")
    if command and not verb and (not kind or set(words) & set(listed("shell_tools"))):
        if set(words) & set(listed("shell_tools")) or command.split()[0] == tool:
            return _of_shell(tool, command, thought)
        return (
            _of_shell(tool, command, thought)
            if " " in command
            else replace(action, command=f"{tool} {command}")
        )
    short = [each for each in arguments.values() if each not in (verb, path) and len(each) < 80]
    shown = [verb or tool, path, *(short if kind not in (EDIT, CREATE) else ())]
    label = " ".join(" ".join(shown).split())
    return replace(action, kind=kind or RUN, command=label, program=verb or tool, path=path)


def _words(name: str) -> list[str]:
    return [name.lower(), *re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())]


def _kind(words: list[str], of: str) -> str | None:
    kinds = (NOTE, SEARCH, EDIT, CREATE, READ)
    return next((kind for kind in kinds if set(words) & set(listed(f"{kind}_{of}"))), None)


def _of_shell(tool: str, script: str, thought: str) -> Action:
    command = rest = script[:_ARGUMENT_CHARACTERS].strip()
    while (found := _PREAMBLE.match(rest)) and rest[found.end() :].strip():
        moved = found[0].lstrip().startswith("cd ") and command == rest
        rest = rest[found.end() :].strip()
        command = rest if moved else command
    # In `ls && pytest`, it is the program that does something whose outcome counts.
    chain = (
        re.split(r"&&|; ", rest.partition("\n")[0]) if not re.search("[\"']", rest.partition("&&")[0]) else []
    )
    doing = (each for each in chain if each.split() and not _kind([_program(each.split())], "programs"))
    line = next(doing, rest.partition("\n")[0]).strip()
    words = re.split(r"[|;&<>]", line)[0].split()
    program = _program(words)
    kind = _kind([program], "programs") or RUN
    paths = [
        each.strip("'\"")
        for each in words[1:]
        if re.fullmatch(r"['\"]?[\w.~:\\-]*[./][\w./\\-]*\w['\"]?", each)
    ]
    path = paths[-1] if paths and kind != RUN else ""
    if program in ("sed", "perl") and any(re.match(r"-\w?i", word) for word in words):
        kind, path = EDIT, line.split()[-1].strip("'\"")
    elif kind == READ and (target := _REDIRECTION.search(line)) and target[1] != "/dev/null":
        kind, path = EDIT if ">>" in target[0] else CREATE, target[1]
    shown = command if kind == RUN else command.partition("\n")[0]
    thought = thought[-_ARGUMENT_CHARACTERS:].strip()
    return Action(tool, kind, " ".join(shown.split()), program, path, True, thought, {"command": command})


def _program(words: list[str]) -> str:
    name = re.sub(r"(?<=[a-z])[\d.]+$|\.exe$", "", base_name(words[0])) if words else ""
    if name == "python" and words[1:2] == ["-m"] and len(words) > 2:
        module = _program(words[2:])
        return module if language_of(module) or module.startswith("pip ") else f"python {module}"
    verbs = [word for word in words[1:] if re.fullmatch(r"[a-z][\w:-]*", word) and word != "run"]
    verb = next(iter(verbs if language_of(name) or "run" not in words[1:2] else ["run"]), "")
    return f"{name} {verb}".strip() if name in listed("programs_with_verbs") else name


def base_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path

"""An episode for a person at a terminal."""

from __future__ import annotations

import contextlib
import io
import json
import re
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from pagergym.cli.output import note, say
from pagergym.core.base_episode import Observations
from pagergym.core.episode import Episode
from pagergym.core.messages import Action, Grade, ToolSpec
from pagergym.core.text import encoding_of

HELP = """\
Type one of:
  TOOL KEY=VALUE ...   quote values as in a shell; lists and mappings are JSON
  TOOL TEXT            for a tool that needs one argument, the rest of the line is that argument
  TOOL {"KEY": ...}    the arguments as JSON
  /tools  /help  /end  none costs a step; /end, like Ctrl-D, grades the world as it stands"""


def play(episode: Episode) -> None:
    """Play the episode with typed commands, until it ends or the input does."""
    with contextlib.suppress(ImportError):
        import_module("readline")  # gives `input` editing and history
    tools: dict[str, list[ToolSpec]] = {}
    _show(episode.reset_multi(), tools)
    if not episode.done:
        note(HELP)
        decode_piped_input()
    while not episode.done:
        try:
            actions = {role: _ask(episode, role, tools[role]) for role in episode.roles}
        except EOFError:
            _show(episode.finish_multi(), tools)
        else:
            _show(episode.step_multi(actions), tools)
    if episode.grade:
        show_grade(episode.grade)


def decode_piped_input() -> None:
    """Read a pipe as a user's file is read. Call it before the first read: it waits for input."""
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        encoding = encoding_of(sys.stdin.buffer)
        sys.stdin.reconfigure(encoding=encoding, errors="replace", newline=None)


def read_action(line: str, tools: Sequence[ToolSpec]) -> Action:
    """Read a typed line. Raises `ValueError` for a slip, which should not cost a step."""
    line = line.strip()
    if line.startswith("{"):
        return Action.parse(line)
    name, _, rest = line.partition(" ")
    tool = next((tool for tool in tools if tool.name == name), None)
    if tool is None:
        raise ValueError(f"start with one of these tools: {', '.join(t.name for t in tools)}")
    return Action.parse({"tool": name, "args": _arguments(rest.strip(), tool)})


def _arguments(text: str, tool: ToolSpec) -> Any:
    fields = tool.parameters.get("properties", {})
    needed = tool.parameters.get("required") or list(fields)
    if re.match(r'\{\s*["}]', text):
        return _json(text)
    if text and len(needed) == 1 and text.partition("=")[0] not in fields:
        return {needed[0]: _typed(text, fields[needed[0]])}
    arguments = {}
    for word in shlex.split(text):
        key, equals, value = word.partition("=")
        if not equals:
            raise ValueError(f"expected KEY=VALUE, and found {word[:80]!r}")
        arguments[key] = _typed(value, fields.get(key, {}))
    return arguments


def _typed(text: str, schema: dict[str, Any]) -> Any:
    kinds = {choice.get("type") for choice in schema.get("anyOf", [schema])}
    return _json(text) if kinds & {"array", "object"} and "string" not in kinds else text


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"that is not valid JSON ({error})") from None


def _ask(episode: Episode, role: str, tools: Sequence[ToolSpec]) -> Action:
    prompt = f"{role} ({episode.budget_left} left)> " if sys.stdin.isatty() else ""
    while True:
        try:
            line = input(prompt).strip()
            if line == "/end":
                raise EOFError
            if line == "/tools":
                _show_tools(tools)
            elif line == "/help":
                note(HELP)
            elif line:
                return read_action(line, tools)
        except ValueError as error:
            note(f"Not sent: {error}.")


def _show(observations: Observations, tools: dict[str, list[ToolSpec]]) -> None:
    for role, observation in observations.items():
        if len(observations) > 1:
            say(f"--- {role} ---")
        if observation.system:
            say(f"{observation.system}\n")
        if observation.tools is not None:
            tools[role] = observation.tools
            _show_tools(observation.tools)
        say(observation.text)


def _show_tools(tools: Sequence[ToolSpec]) -> None:
    say("Tools:")
    for tool in tools:
        required = tool.parameters.get("required", ())
        names = [n if n in required else f"[{n}]" for n in tool.parameters.get("properties", {})]
        say(f"  {tool.name}({', '.join(names)}): {tool.description}")
    say()


def show_grade(grade: Grade) -> None:
    """Print the checks, and what each part earned."""
    for check in grade.checks:
        detail = f": {check.detail}" if check.detail else ""
        say(f"  {'pass' if check.passed else 'FAIL'}  {check.name}{detail}")
    for name, earned in grade.parts.items():
        say(f"  {earned:+.3f}  {name}")

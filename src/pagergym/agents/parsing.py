"""From what a model wrote to actions. What cannot be read is an invalid action, never a guess."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pagergym.core.messages import MAX_ACTION_CHARS, Action
from pagergym.core.text import clip, valid_unicode

MAX_CALLS = 64
MAX_REASONING_CHARS = 100_000

_MAX_FALSE_STARTS = 64
_OBJECT_START = re.compile(r'\{\s*"')
_CALL_START = re.compile(r'\{\s*"(tool|name)"\s*:', re.IGNORECASE)
# Models often leave real line breaks in a string, which has only one reading.
_DECODER = json.JSONDecoder(strict=False)


def actions_from_text(text: str) -> list[Action]:
    """The tool calls in a reply, in order: at least one, which may be invalid.

    A call is `{"tool": ..., "args": ...}` or `{"name": ..., "arguments": ...}`, anywhere after the
    model's thinking. What comes before the first is its reasoning.
    """
    if not text.strip():
        return [Action.invalid("the reply was empty")]
    if len(text) > MAX_ACTION_CHARS:
        return [Action.invalid(f"it is longer than {MAX_ACTION_CHARS} characters", text)]
    found = list(_calls(text, _end_of_thinking(text)))
    if not found:
        return [Action.invalid("the reply held no tool call", text)]
    (start, first), rest = found[0], [action for _, action in found[1:]]
    if first.malformed is not None:
        return [with_reasoning(first, text), *rest]
    lead = re.sub(r"(```\w*|<tool_call>)\Z", "", text[:start].rstrip())
    return [with_reasoning(first, lead), *rest]


def action_from_call(name: object, arguments: object) -> Action:
    """A native tool call, whose arguments are JSON text or a mapping."""
    if not isinstance(name, str) or not name:
        return Action.invalid("the call names no tool")
    if isinstance(arguments, str):
        try:
            arguments = _DECODER.decode(arguments.strip() or "{}")
        except (ValueError, RecursionError) as error:
            return Action(tool=name[:200], malformed=f"its arguments are not valid JSON ({error})")
    action = Action.parse({"tool": name, "args": arguments})
    return (
        action if action.malformed is None else Action(tool=name[:200], malformed=action.malformed)
    )


def with_reasoning(action: Action, reasoning: str) -> Action:
    kept = valid_unicode(clip(reasoning.strip(), MAX_REASONING_CHARS))
    return action.model_copy(update={"reasoning": kept}) if kept else action


def _end_of_thinking(text: str) -> int:
    """Calls that a model only thinks about are not made. Some templates open the tag themselves."""
    if text.lstrip().startswith("<think>"):
        end = text.find("</think>")
        return len(text) if end < 0 else end
    alone_on_its_line = re.search(r"^</think>$", text, re.MULTILINE)
    return alone_on_its_line.end() if alone_on_its_line else 0


def _calls(text: str, position: int) -> Iterator[tuple[int, Action]]:
    calls = false_starts = 0
    while calls < MAX_CALLS and false_starts < _MAX_FALSE_STARTS:
        opening = _OBJECT_START.search(text, position)
        if opening is None:
            return
        start = opening.start()
        try:
            value, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if _CALL_START.match(text, start):  # what follows is inside a broken call
                yield start, Action.invalid(f"it is not valid JSON ({error})")
                return
            position = opening.end()
            false_starts += 1
            continue
        if action := _as_call(value):
            calls += 1
            yield start, action


def _as_call(value: Mapping[str, Any]) -> Action | None:
    fields = {key.lower(): item for key, item in value.items()}
    if "tool" in fields:
        if "arguments" in fields and "args" not in fields:
            fields["args"] = fields.pop("arguments")
        return Action.parse(fields)
    for key in ("arguments", "parameters", "args"):
        if "name" in fields and key in fields:
            return action_from_call(fields["name"], fields[key])
    return None

"""From what a model wrote to actions. What cannot be read is an invalid action, never a guess."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from pagergym.agents.chat import Turn
from pagergym.agents.model import Reply
from pagergym.core.messages import MAX_ACTION_CHARS, Action
from pagergym.core.text import clip, valid_unicode

MAX_CALLS = 64
MAX_REASONING_CHARS = 100_000

_MAX_FALSE_STARTS = 64
_THINK = "think|thinking|thought|reasoning|seed:think"
_THOUGHT_OPENS = rf"<(?:{_THINK})>|\[THINK\]|◁think▷|<\|channel\|>analysis"
_THOUGHT_CLOSES = re.compile(
    rf"</(?:{_THINK})>|\[/THINK\]|◁/think▷|<\|end\|>(?=<\|start\|>)", re.IGNORECASE
)
_LANDMARK = re.compile(
    rf'(?P<json>\{{\s*")|<function=(?P<xml>[^<>\n]{{1,200}})>'
    rf"|(?P<opens>{_THOUGHT_OPENS})|(?P<closes>{_THOUGHT_CLOSES.pattern})",
    re.IGNORECASE,
)
_XML_PARAMETER = re.compile(r"\s*<parameter=([^<>\n]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_XML_END = re.compile(r"\s*</function>")
_CALL_WRAPPER = re.compile(r"(```\w*|<tool_call>)\Z")
_CUT = "the reply reached its limit of tokens, and was cut off before a whole call. Be briefer"
_CALL_START = re.compile(r'\{\s*"(tool|name)"\s*:', re.IGNORECASE)
# Models often leave real line breaks in a string, which has only one reading.
_DECODER = json.JSONDecoder(strict=False)


def read_reply(reply: Reply) -> Turn:
    """A reply's native calls, or else those in its text. Its thinking goes with the first."""
    calls = reply.calls[:MAX_CALLS]
    if calls:
        actions = [action_from_call(call.name, call.arguments) for call in calls]
        last = calls[-1].arguments  # only JSON text shows that it is whole
        if reply.cut and (actions[-1].malformed or not (isinstance(last, str) and last.strip())):
            actions[-1] = Action(tool=actions[-1].tool, malformed=_CUT)
        actions[0] = with_reasoning(actions[0], reply.text)
    else:
        actions = actions_from_text(reply.text)
        # A template may have opened a thought, so after prose a call may be a draft.
        lead = actions[0].reasoning
        mid_thought = lead and not reply.thinking and not _THOUGHT_CLOSES.search(lead)
        if reply.cut and (actions[0].malformed or mid_thought):
            actions = [Action.invalid(_CUT, reply.text)]
    if reply.thinking:
        said = f"<think>{reply.thinking.strip()}</think>\n{actions[0].reasoning or ''}"
        actions[0] = with_reasoning(actions[0], said)
    turn = Turn(actions, call_ids=[call.id for call in reply.calls], message=reply.message)
    if not turn.message and (turn.broken or len(calls) < len(reply.calls)):
        turn.call_ids = ()
    return turn


def actions_from_text(text: str) -> list[Action]:
    """The tool calls in a reply, in order: at least one, which may be invalid.

    A call is `{"tool": ..., "args": ...}`, `{"name": ..., "arguments": ...}` or Qwen's XML,
    anywhere outside the model's thinking. What comes before the first is its reasoning.
    """
    if not text.strip():
        return [Action.invalid("the reply was empty")]
    if len(text) > MAX_ACTION_CHARS:
        return [Action.invalid(f"it is longer than {MAX_ACTION_CHARS} characters", text)]
    found = _calls(text)
    if not found:
        return [Action.invalid("the reply held no tool call", text)]
    (start, first), rest = found[0], [action for _, action in found[1:]]
    if first.malformed is not None:
        return [with_reasoning(first, text), *rest]
    lead = _CALL_WRAPPER.sub("", text[:start].rstrip())
    return [with_reasoning(first, lead), *rest]


def action_from_call(name: object, arguments: object) -> Action:
    """A native tool call, whose arguments are JSON text or a mapping."""
    if not isinstance(name, str) or not name:
        return Action.invalid("the call names no tool")
    if isinstance(arguments, str):
        try:
            arguments = _DECODER.decode(arguments.strip() or "{}")
            if isinstance(arguments, str):  # encoded twice
                arguments = _DECODER.decode(arguments)
        except (ValueError, RecursionError) as error:
            return Action(tool=name[:200], malformed=f"its arguments are not valid JSON ({error})")
    action = Action.parse({"tool": name, "args": arguments})
    return (
        action if action.malformed is None else Action(tool=name[:200], malformed=action.malformed)
    )


def with_reasoning(action: Action, reasoning: str) -> Action:
    """The action, with what the model said before it."""
    kept = valid_unicode(clip(reasoning.strip(), MAX_REASONING_CHARS))
    return action.model_copy(update={"reasoning": kept}) if kept else action


def _calls(text: str) -> list[tuple[int, Action]]:
    """Each call and where it starts. Calls that a model only thinks about are left out.

    Some templates open the thought themselves, so a tag that closes none undoes all before it.
    A tag inside a call's arguments is data.
    """
    found: list[tuple[int, Action]] = []
    position = false_starts = 0
    while mark := _LANDMARK.search(text, position):
        position = mark.end()
        if mark["closes"]:
            found = []
        elif mark["opens"]:
            closed = _THOUGHT_CLOSES.search(text, position)
            position = closed.end() if closed else len(text)
        else:
            action, end = _xml_call(text, mark) if mark["xml"] else _json_call(text, mark.start())
            position = end or position
            false_starts += not end
            if action:
                found.append((mark.start(), action))
            broken = action and not end  # what follows is inside it
            if false_starts > 2 * _MAX_FALSE_STARTS:
                return []
            if broken or len(found) >= MAX_CALLS or false_starts >= _MAX_FALSE_STARTS:
                closed = _THOUGHT_CLOSES.search(text, position)
                if not closed:
                    break
                position = closed.start()
    return found


def _json_call(text: str, start: int) -> tuple[Action | None, int | None]:
    """The call that starts here, if it is one, and its end, if it has one."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        meant = _CALL_START.match(text, start)
        return Action.invalid(f"it is not valid JSON ({error})") if meant else None, None
    return _as_call(value), end


def _xml_call(text: str, opening: re.Match[str]) -> tuple[Action, int | None]:
    """Every value is text, which the tool's own types convert."""
    arguments, position = {}, opening.end()
    while parameter := _XML_PARAMETER.match(text, position):
        arguments[parameter[1].strip()] = parameter[2]
        position = parameter.end()
    if closing := _XML_END.match(text, position):
        return action_from_call(opening["xml"].strip(), arguments), closing.end()
    return Action.invalid("a <function> or a <parameter> is not closed"), None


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

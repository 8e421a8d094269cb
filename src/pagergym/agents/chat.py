"""An episode as chat messages. Playing, exporting and training all see the same ones."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pagergym.core.messages import Action, Observation, ToolSpec
from pagergym.core.rollout import Step

ChatMessage = dict[str, Any]

TEXT_INSTRUCTIONS = 'Reply with one tool call, as JSON: {"tool": "NAME", "args": {...}}'

_NOT_RUN = "Not run: the reply held too many calls."


@dataclass
class Turn:
    """One reply of a model: its actions, and the results of those that have run."""

    actions: list[Action]
    results: list[Observation] = field(default_factory=list)
    call_ids: Sequence[str] = ()
    """The server's names for native calls. Without them, we make some up."""
    message: ChatMessage | None = None
    """The turn as the server sent it, which goes back in place of one written from `actions`."""

    @property
    def broken(self) -> bool:
        """Whether it holds something that a server may refuse to be sent."""
        ids = self.call_ids
        return any(a.malformed for a in self.actions) or not all(ids) or len(set(ids)) < len(ids)


def turns_of(steps: Iterable[Step], role: str) -> list[Turn]:
    """One role's part of a recorded episode, one action to a turn."""
    return [
        Turn([step.action], [step.observation])
        for step in steps
        if step.action and step.observation.role == role
    ]


def chat_messages(first: Observation, turns: Iterable[Turn], *, native: bool) -> list[ChatMessage]:
    """With `native`, calls are `tool_calls` and the caller sends `tool_definitions` beside them.

    Otherwise the tools are described in the system message, and calls are JSON in text.
    """
    system = first.system or ""
    if not native:
        system = f"{system}\n\n{describe_tools(first.tools or ())}\n{TEXT_INSTRUCTIONS}".strip()
    messages: list[ChatMessage] = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": observation_text(first, with_tools=False)})
    for turn in turns:
        if turn.message and turn.call_ids:
            messages += [turn.message, *_tool_results(turn.call_ids, turn.results)]
            messages += [
                _tool_result(unrun, _NOT_RUN) for unrun in turn.call_ids[len(turn.actions) :]
            ]
        elif native and not turn.message and any(action.tool for action in turn.actions):
            messages += _native_turn(turn)
        else:
            said = "\n".join(action_text(action) for action in turn.actions).strip()
            messages.append(turn.message or {"role": "assistant", "content": said or "(no reply)"})
            if turn.results:
                seen = [observation_text(result, with_tools=not native) for result in turn.results]
                messages.append({"role": "user", "content": "\n\n".join(seen)})
    return messages


def tool_definitions(tools: Iterable[ToolSpec]) -> list[dict[str, Any]]:
    """The tools as Chat Completions takes them."""
    return [{"type": "function", "function": tool.model_dump()} for tool in tools]


def describe_tools(tools: Iterable[ToolSpec]) -> str:
    """The tools as text, for a prompt."""
    lines = ["Tools:"]
    for tool in tools:
        lines.append(f"- {tool.name}: {tool.description}")
        if tool.parameters.get("properties"):
            schema = {key: tool.parameters.get(key) for key in ("properties", "required")}
            lines.append(f"  args: {_json({key: part for key, part in schema.items() if part})}")
    return "\n".join(lines)


def action_text(action: Action) -> str:
    """What a model would write to take this action. `actions_from_text` reads it back."""
    if action.malformed is not None:
        return action.reasoning or ""
    call = _json({"tool": action.tool, "args": action.args})
    return f"{action.reasoning}\n{call}" if action.reasoning else call


def announcing_tools(turn: Turn) -> Turn:
    """For a conversation whose list of tools is fixed, so that a change must be told in text."""
    return replace(turn, results=[_announced(result) for result in turn.results])


def observation_text(observation: Observation, *, with_tools: bool = True) -> str:
    """What a model reads of an observation."""
    parts = [_announced(observation).text if with_tools else observation.text]
    if not observation.done:
        parts.append(f"[budget left: {observation.budget_left}]")
    return "\n".join(part for part in parts if part)


def _announced(result: Observation) -> Observation:
    if result.tools is None:
        return result
    text = f"{result.text}\nYour tools have changed. {describe_tools(result.tools)}"
    return result.model_copy(update={"text": text.removeprefix("\n"), "tools": None})


def _native_turn(turn: Turn) -> list[ChatMessage]:
    """Broken calls are tidied, since some servers refuse a history that holds one."""
    step = turn.results[0].step if turn.results else 0
    ids = turn.call_ids or [f"c{step + offset:08d}" for offset in range(len(turn.actions))]
    calls = [
        {
            "id": call_id,
            "type": "function",
            "function": {
                "name": re.sub(r"[^A-Za-z0-9_-]", "_", action.tool[:64]) or "unnamed",
                "arguments": _json(action.args),
            },
        }
        for call_id, action in zip(ids, turn.actions, strict=True)
    ]
    said = {"role": "assistant", "content": turn.actions[0].reasoning or "", "tool_calls": calls}
    return [said, *_tool_results(ids, turn.results)]


def _tool_results(ids: Sequence[str], results: Sequence[Observation]) -> list[ChatMessage]:
    return [
        _tool_result(call_id, observation_text(seen, with_tools=False))
        for call_id, seen in zip(ids, results, strict=False)
    ]


def _tool_result(call_id: str, text: str) -> ChatMessage:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)

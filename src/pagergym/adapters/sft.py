"""Recorded episodes as conversations for supervised fine-tuning."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from pagergym.agents import chat
from pagergym.runs.records import EpisodeRecord

Example = dict[str, Any]

_SHAREGPT_SPEAKERS = {"system": "system", "user": "human", "tool": "observation"}


def examples(record: EpisodeRecord, *, native: bool = True) -> Iterator[Example]:
    """One conversation for each role that acted in a scored episode.

    It ends with the last action, since the reply to that may hold the grade and the answer.
    """
    if record.grade.reward is None:
        return
    for first in record.opening:
        turns = chat.turns_of(record.steps, first.role)
        if not turns:
            continue
        turns = [chat.announcing_tools(turn) for turn in turns]
        yield {
            "messages": chat.chat_messages(first, turns, native=native)[:-1],
            "tools": chat.tool_definitions(first.tools or ()) if native else [],
            "task": record.task,
            "reward": record.grade.by_role.get(first.role, record.grade.reward),
        }


def as_sharegpt(example: Example) -> Example:
    """The same conversation with `from` and `value`, and calls as `function_call` turns."""
    return {
        "conversations": [_sharegpt_turn(message) for message in example["messages"]],
        "tools": _json([tool["function"] for tool in example["tools"]]),
        "task": example["task"],
        "reward": example["reward"],
    }


def _sharegpt_turn(message: chat.ChatMessage) -> dict[str, str]:
    if calls := message.get("tool_calls"):
        function = calls[0]["function"]
        call = {"name": function["name"], "arguments": json.loads(function["arguments"])}
        return {"from": "function_call", "value": _json(call)}
    return {"from": _SHAREGPT_SPEAKERS.get(message["role"], "gpt"), "value": message["content"]}


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)

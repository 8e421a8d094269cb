"""Recorded episodes in Harbor's Agent Trajectory Interchange Format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pagergym
from pagergym.agents import chat
from pagergym.core.messages import Observation
from pagergym.core.rollout import Step
from pagergym.runs.records import EpisodeRecord

SCHEMA_VERSION = "ATIF-v1.7"

Fields = dict[str, Any]


def trajectories(record: EpisodeRecord) -> Iterator[Fields]:
    """One for each played role. `extra` holds the reward, which is null when unscored."""
    for first in record.opening:
        steps = [
            *([{"source": "system", "message": first.system}] if first.system else []),
            {"source": "user", "message": first.text},
            *(_step(step) for step in record.steps if step.observation.role == first.role),
        ]
        yield {
            "schema_version": SCHEMA_VERSION,
            "session_id": record.id,
            "trajectory_id": f"{record.id}-{first.role}",
            "agent": {
                "name": record.agent,
                "version": pagergym.__version__,
                "tool_definitions": chat.tool_definitions(first.tools or ()),
            },
            "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
            "final_metrics": {"total_steps": len(steps), **_tokens(record)},
            "extra": {
                "task": record.task,
                "version": record.version,
                "role": first.role,
                "reward": record.grade.by_role.get(first.role, record.grade.reward),
                "grade": record.grade.model_dump(mode="json"),
            },
        }


def _step(step: Step) -> Fields:
    action, seen = step.action, step.observation
    if action is None:
        return {"source": "system", "message": seen.text, "extra": _outcome(seen)}
    said = {"source": "agent", "message": action.reasoning or "", "extra": _outcome(seen)}
    if action.malformed is not None:
        return {**said, "observation": {"results": [{"content": seen.text}]}}
    call = f"call-{seen.step}"
    return {
        **said,
        "tool_calls": [
            {"tool_call_id": call, "function_name": action.tool, "arguments": action.args}
        ],
        "observation": {"results": [{"source_call_id": call, "content": seen.text}]},
    }


def _outcome(seen: Observation) -> Fields:
    return {"ok": seen.ok, "reward": seen.reward}


def _tokens(record: EpisodeRecord) -> Fields:
    """They are counted for the episode, so they are one role's only when it played alone."""
    if len(record.opening) > 1:
        return {}
    return {
        "total_prompt_tokens": record.prompt_tokens,
        "total_completion_tokens": record.completion_tokens,
    }

"""An Inspect task. Its samples are pagergym tasks, and its score is their grade."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import anyio

from pagergym.adapters import extras, solo
from pagergym.agents.chat import observation_text
from pagergym.agents.parsing import action_from_call, actions_from_text
from pagergym.core.messages import Action, Grade, Observation, ToolSpec
from pagergym.runs.selection import select
from pagergym.runs.venue import Venue

with extras.importing("inspect"):
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageTool, ChatMessageUser, get_model
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

_GRADE = "pagergym:grade"


def pagergym_task(
    selectors: str | Sequence[str],
    *,
    tiers: str | Sequence[str] | None = None,
    split: str | None = None,
    limit: int | None = None,
    server: str | None = None,
    **overrides: Any,
) -> Task:
    """`server` is the URL of a `pagergym serve` to play on. `overrides` go to `make`."""
    infos = map(Venue().describe, select(selectors, tiers=tiers, split=split, limit=limit))
    samples = [
        Sample(
            input="The briefing comes when the episode starts.",
            id=info.task,
            metadata={**info.model_dump(), "cluster": f"{info.env}/{info.family}"},
        )
        for info in infos
    ]
    return Task(samples, solver=on_call(server, overrides), scorer=grade(), fail_on_error=False)


@solver
def on_call(server: str | None = None, overrides: dict[str, Any] | None = None) -> Solver:
    """Inspect would refuse a bad call by itself, so the episode runs the calls, a step each."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        async with solo.playing(state.metadata["task"], server, overrides or {}) as episode:
            first = await episode.areset()
            try:
                await _converse(state, episode, first)
            finally:  # at one of Inspect's limits too
                with anyio.CancelScope(shield=True):
                    state.store.set(_GRADE, (await solo.settle(episode)).model_dump(mode="json"))
        return state

    return solve


@scorer(metrics=[mean(), stderr(cluster="cluster")])
def grade() -> Scorer:
    """A scorer that reports the episode's own grade."""

    async def score(state: TaskState, target: Target) -> Score:
        stored = state.store.get(_GRADE) or {"reward": None, "unscored": "it did not start"}
        found = Grade.model_validate(stored)
        if found.reward is None:
            return Score.unscored(explanation=found.unscored, metadata=stored)
        return Score(value=found.reward, metadata=stored)

    return score


async def _converse(state: TaskState, episode: solo.AnyEpisode, first: Observation) -> None:
    tools = first.tools or []
    state.messages = [
        *([ChatMessageSystem(content=first.system)] if first.system else []),
        ChatMessageUser(content=observation_text(first, with_tools=False)),
    ]
    while not episode.done:
        state.output = await get_model().generate(state.messages, [_info(tool) for tool in tools])
        if state.output.stop_reason == "model_length":
            return
        reply = state.output.message
        state.messages.append(reply)
        calls = [(call, _action(call)) for call in reply.tool_calls or ()]
        for call, action in calls or [(None, each) for each in actions_from_text(reply.text)]:
            seen = await episode.astep(action)
            tools = tools if seen.tools is None else seen.tools
            text = observation_text(seen, with_tools=False)
            state.messages.append(
                ChatMessageTool(content=text, tool_call_id=call.id, function=call.function)
                if call
                else ChatMessageUser(content=text)
            )
            if seen.done:
                return


def _info(tool: ToolSpec) -> ToolInfo:
    parameters = ToolParams.model_validate(tool.parameters)
    return ToolInfo(name=tool.name, description=tool.description, parameters=parameters)


def _action(call: ToolCall) -> Action:
    if call.parse_error:
        return Action(tool=call.function[:200], malformed=call.parse_error[:2000])
    return action_from_call(call.function, call.arguments)

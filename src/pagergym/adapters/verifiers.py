"""A taskset, a harness and an environment for `verifiers.v1`.

verifiers loads them from a top-level module: see examples/frameworks/pagergym_tasks.py.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from pagergym.adapters import extras, solo
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgent
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Action, Observation
from pagergym.core.rollout import rollout
from pagergym.core.threads import in_thread
from pagergym.runs.selection import select

with extras.importing("verifiers"):
    import verifiers.v1 as vf

__all__ = ["PagergymEnv", "PagergymHarness", "PagergymTaskset"]


class PagergymConfig(vf.TasksetConfig):
    """The settings that follow `--env.taskset.` on the command line."""

    selectors: list[str] = Field(default_factory=lambda: ["desk"])
    tiers: list[str] | None = None
    split: str | None = None
    limit: int | None = None
    server: str | None = None
    """The URL of a `pagergym serve` to play on."""
    overrides: dict[str, Any] = Field(default_factory=dict)
    """Arguments for `pagergym.make`."""


class PagergymData(vf.TaskData):
    """What verifiers keeps of one task."""

    server: str | None = None
    overrides: dict[str, Any] = Field(default_factory=dict)


class PagergymTask(vf.Task[PagergymData]):
    """One task, as verifiers sees it."""

    @vf.reward
    async def grade(self, trace: vf.Trace) -> float:
        """An error is how verifiers leaves a rollout out of its scores."""
        grade = trace.info.get("grade") or {"reward": None, "unscored": "no episode was played"}
        if grade["reward"] is None:
            raise InfrastructureError(f"The episode is unscored: {grade['unscored']}")
        trace.record_metrics({"solved": grade["solved"], "violations": len(grade["violations"])})
        return float(grade["reward"])


class PagergymTaskset(vf.Taskset[PagergymTask, PagergymConfig]):
    """The tasks that the selectors pick."""

    def load(self) -> Iterator[PagergymTask]:
        config = self.config
        for task in select(
            config.selectors, tiers=config.tiers, split=config.split, limit=config.limit
        ):
            data = PagergymData(
                id=task,
                name=task,
                prompt="The briefing comes when the episode starts.",
                server=config.server,
                overrides=config.overrides,
            )
            yield PagergymTask(data, config.task)


@dataclass
class _Interception(Endpoint):
    """verifiers records the calls that go through it, and gives each rollout a key."""

    secret: str = field(default="", repr=False)

    def _key(self) -> str:
        return self.secret


class _Player(ChatAgent):
    def __init__(self, model: Endpoint, trace: vf.Trace) -> None:
        super().__init__(model)
        self._trace = trace

    def act(self, observation: Observation) -> Action | None:
        try:
            return super().act(observation)
        except InfrastructureError:
            if self._trace.stop_condition is None:
                raise
            return None  # verifiers refuses a turn past one of its limits, and that is scored


class PagergymHarness(vf.Harness[vf.HarnessConfig]):
    """The agent of `pagergym eval`, in this process. What it runs, runs in our sandbox."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: PagergymData,
    ) -> vf.ProgramResult:
        model = _Interception(ctx.model, endpoint, secret=secret, retries=2)
        async with solo.playing(data.id, data.server, data.overrides) as episode:
            try:
                await in_thread(lambda: rollout(episode, lambda role: _Player(model, trace)))
            finally:  # when verifiers' time is up too
                grade = await asyncio.shield(solo.settle(episode))
                trace.info["grade"] = grade.model_dump(mode="json")
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class PagergymEnvConfig(vf.EnvConfig):
    """The environment's settings, with our harness as its agent."""

    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """By default verifiers would rent a sandbox in the cloud, and the harness needs none."""


class PagergymEnv(vf.Env[PagergymEnvConfig]):
    """Plays a task as an ordinary episode, and records its grade in the trace."""

    async def run(self, task: PagergymTask, agents: vf.Agents) -> None:
        await agents.agent.run(task)

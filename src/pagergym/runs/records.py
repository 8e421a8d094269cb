"""What a run keeps of each episode."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict, Field

from pagergym.core.messages import Grade, Message, Observation
from pagergym.core.panels import Panel
from pagergym.core.rollout import Step
from pagergym.core.tasks import scenario_reference


class TaskInfo(Message):
    """What a run needs to know of a task without starting it."""

    # A later release may add fields without a new format, so readers pass over unknown ones.
    model_config = ConfigDict(extra="ignore")

    task: str
    """Its id, which for a scenario starts with the file's path."""
    env: str
    family: str
    tier: str
    split: str
    reserved: bool = False
    severity: str | None = None
    version: int = 1
    """The environment's."""
    fingerprint: str | None = None
    """Of the held-out secret or the scenario file, where the name alone does not fix the task."""

    def versions(self) -> dict[str, str]:
        """What must be equal for two results under this name to be of the same task."""
        versions = {f"the version of {self.env}": str(self.version)}
        if self.fingerprint:
            file, _ = scenario_reference(self.task) or ("", [])
            secret = "the held-out secret" if self.split == "heldout" else ""
            source = " with ".join(filter(None, (file, secret))) or self.task
            versions[f"the fingerprint of {source}"] = self.fingerprint
        return versions


class EpisodeSummary(TaskInfo):
    """A finished episode, without its transcript."""

    id: str
    agent: str
    repeat: int = 0
    grade: Grade
    overrides: dict[str, Any] = Field(default_factory=dict)
    step_count: int = 0
    started_at: float = 0.0
    """In seconds since 1970."""
    seconds: float = 0.0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """Among the prompt tokens."""
    reasoning_tokens: int = 0
    """Among the completion tokens."""
    cost: float | None = None
    """In US dollars, if a price is known."""
    tool_calls: str | None = None
    """How a model really called tools: `native` or `text`."""
    events: dict[str, int] = Field(default_factory=dict)
    """How many `replies` a model gave, and how often each thing happened that `advice` warns of."""
    ending: str | None = None
    """How the agent's part ended, unless it brought the task to its end. See `failures`."""
    error: str | None = None
    """Why the agent crashed, if it did. The episode is scored all the same."""


class EpisodeRecord(EpisodeSummary):
    """A finished episode, whole."""

    opening: list[Observation] = Field(default_factory=list)
    """Each role's first observation."""
    steps: list[Step] = Field(default_factory=list)
    panels: list[Panel] = Field(default_factory=list)
    packages: dict[str, str] = Field(default_factory=dict)
    """The versions in the sandbox's image, if the episode used it."""


class LiveEpisode(Message):
    """An episode that is still being played. First observations are steps without an action."""

    id: str
    task: str
    agent: str
    steps: list[Step]


class RunInfo(Message):
    """What holds for all of a run's episodes."""

    created_at: float
    pagergym: str
    """The release that began the run."""
    planned: int = 0
    """How many episodes the ledger will hold once the latest command has finished."""
    overrides: dict[str, Any] = Field(default_factory=dict)
    agents: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each agent's settings."""
    versions: dict[str, str] = Field(default_factory=dict)

    model_config = ConfigDict(extra="ignore")

"""Several roles at once, as a PettingZoo `ParallelEnv`. Observations and actions are text."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any

from pagergym.adapters import extras
from pagergym.adapters.solo import briefing_text
from pagergym.agents.chat import observation_text
from pagergym.agents.parsing import actions_from_text
from pagergym.core.base_episode import Observations, RawAction
from pagergym.core.episode import Episode
from pagergym.core.errors import EpisodeError, InfrastructureError
from pagergym.envs import registry
from pagergym.runs.draws import TaskDraws
from pagergym.runs.selection import expand

with extras.importing("pettingzoo"):
    from gymnasium.spaces import Text
    from pettingzoo import ParallelEnv

Infos = dict[str, dict[str, Any]]


class AnyText(Text):
    """`Text` holds only the characters that it lists, and this holds every string."""

    def __init__(self) -> None:
        super().__init__(max_length=64, min_length=0)

    def contains(self, value: object) -> bool:
        return isinstance(value, str)


class PagergymParallelEnv(ParallelEnv):
    """`selector` is one task, or a prefix from whose `train` tasks each reset draws.

    PettingZoo cannot say "unscored", so a failure of ours raises `InfrastructureError`.
    """

    def __init__(
        self, selector: str, roles: str | Sequence[str] | None = None, **overrides: Any
    ) -> None:
        self.metadata = {"name": "pagergym_v0", "render_modes": []}
        self.render_mode = None
        self.task: str | None = None
        self._selector = selector
        self._only = expand(selector)[0].only
        self._overrides = overrides
        self._draws = self._new_draws(random.randrange(2**48))
        with registry.make(self._draw(), roles=roles, **overrides) as episode:
            self.possible_agents = list(episode.roles)
        self.agents: list[str] = []
        self.observation_spaces = {role: AnyText() for role in self.possible_agents}
        self.action_spaces = {role: AnyText() for role in self.possible_agents}
        self._episode: Episode | None = None

    def observation_space(self, agent: str) -> AnyText:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> AnyText:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, str], Infos]:
        """`options={"task": ID}` plays that task."""
        self.close()
        if seed is not None:
            self._draws = self._new_draws(seed)
        self.task = task = (options or {}).get("task") or self._draw()
        self._episode = registry.make(task, roles=self.possible_agents, **self._overrides)
        seen = self._note(self._episode.reset_multi())
        texts = {role: briefing_text(first, with_tools=True) for role, first in seen.items()}
        return texts, _infos(seen)

    def step(
        self, actions: Mapping[str, RawAction]
    ) -> tuple[dict[str, str], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """An action is a model's reply, whose first call is made, an `Action` or a mapping."""
        if self._episode is None:
            raise EpisodeError("Call reset() first.")
        calls = {
            role: actions_from_text(action)[0] if isinstance(action, str) else action
            for role, action in actions.items()
        }
        seen = self._note(self._episode.step_multi(calls))
        return (
            {role: observation_text(each) for role, each in seen.items()},
            {role: each.reward or 0.0 for role, each in seen.items()},
            {role: each.done and not each.truncated for role, each in seen.items()},
            {role: each.truncated for role, each in seen.items()},
            _infos(seen),
        )

    def close(self) -> None:
        if self._episode:
            self._episode.close()
        self._episode, self.agents = None, []

    def _new_draws(self, seed: int) -> TaskDraws | None:
        return None if self._only else TaskDraws(self._selector, seed=seed)

    def _draw(self) -> str:
        return self._draws.draw() if self._draws else str(self._only)

    def _note(self, seen: Observations) -> Observations:
        self.agents = list(seen)
        if grade := next(iter(seen.values())).grade:
            self.close()
            if grade.unscored:
                raise InfrastructureError(f"The episode is unscored: {grade.unscored}")
        return seen


def _infos(seen: Observations) -> Infos:
    """Each observation's fields, except its id: the same seed must give the same infos."""
    return {
        role: each.model_dump(mode="json", exclude={"episode_id"}) for role, each in seen.items()
    }

"""Let agents play an episode to its end, wherever that episode runs."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pagergym.core.errors import InfrastructureError, InputError, PagergymError
from pagergym.core.messages import Action, Grade, Message, Observation
from pagergym.core.panels import Panel
from pagergym.core.policy import Agent
from pagergym.core.text import clip, valid_unicode

_log = logging.getLogger(__name__)


class Playable(Protocol):
    """The part of `Episode` that a runner needs, and that a remote episode can offer."""

    @property
    def overrides(self) -> dict[str, Any]: ...

    def reset_multi(self) -> dict[str, Observation]: ...

    def step_multi(self, actions: Mapping[str, Action]) -> dict[str, Observation]: ...

    def finish_multi(self) -> dict[str, Observation]: ...

    def abandon(self, reason: str) -> dict[str, Observation]: ...

    def panels(self) -> Sequence[Panel]: ...

    def close(self) -> None:
        """It may be called twice, and from another thread."""


class Step(Message):
    """What one role did in one round, and what it then saw."""

    action: Action | None
    """None if the role did not act: it had stopped, or the episode was being ended."""
    observation: Observation


@dataclass
class Rollout:
    """An episode, played to its end."""

    opening: list[Observation]
    """Each role's first observation."""
    grade: Grade
    """With every reason, unlike the one in the last observation."""
    steps: list[Step] = field(default_factory=list)
    agents: dict[str, Agent] = field(default_factory=dict)
    error: str | None = None
    """Why an agent crashed. That ends its part, and the episode is scored as it stands."""


def rollout(
    episode: Playable,
    create_agent: Callable[[str], Agent],
    watch: Callable[[Step], object] | None = None,
    check: Callable[[], object] = lambda: None,
) -> Rollout:
    """Reset the episode and play it with one agent per role. The caller closes it.

    `watch` hears of each step, and of each first observation as a step without an action.
    `check` raises if the caller has stopped the episode, so that this is not taken for a crash.
    """
    seen = episode.reset_multi()
    played = Rollout(list(seen.values()), Grade(reward=None, unscored="it has not ended"))
    if watch:
        for observation in played.opening:
            watch(Step(action=None, observation=observation))
    acting = list(seen)
    while (grade := next(iter(seen.values())).grade) is None:
        try:
            actions = _ask(played, create_agent, {role: seen[role] for role in acting}, check)
        except InfrastructureError as error:
            actions, seen = {}, episode.abandon(str(error))
        else:
            seen = episode.step_multi(actions) if actions else episode.finish_multi()
        acting = list(actions)
        for role, observation in seen.items():
            step = Step(action=actions.get(role), observation=observation)
            played.steps.append(step)
            if watch:
                watch(step)
    played.grade = getattr(episode, "full_grade", None) or grade  # a `Playable` need not have it
    return played


def _ask(
    played: Rollout,
    create_agent: Callable[[str], Agent],
    seen: Mapping[str, Observation],
    check: Callable[[], object],
) -> dict[str, Action]:
    actions = {}
    for role, observation in seen.items():
        if role not in played.agents:
            played.agents[role] = create_agent(role)
        try:
            action = played.agents[role].act(observation)
        except (InfrastructureError, InputError):
            raise
        except (Exception, SystemExit) as error:
            check()
            if not isinstance(error, PagergymError):
                _log.warning("The agent that plays %s crashed", role, exc_info=error)
            played.error = valid_unicode(clip(f"{type(error).__name__}: {error}", 2000))
            continue
        if action is not None:
            actions[role] = Action.parse(action)
    return actions

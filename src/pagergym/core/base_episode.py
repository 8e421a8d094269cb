"""The calls that a local and a remote episode share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from pagergym.core.messages import Action, Observation
from pagergym.core.threads import in_thread

RawAction = Action | Mapping[str, Any] | str
Observations = dict[str, Observation]


class BaseEpisode(ABC):
    """The calls for one role, made from those for several."""

    roles: tuple[str, ...] = ()
    """The roles that the caller plays."""

    @abstractmethod
    def reset_multi(self) -> Observations:
        """Start the task, and return what each role sees."""

    @abstractmethod
    def step_multi(self, actions: Mapping[str, RawAction]) -> Observations:
        """Play one round, and return an observation for every played role."""

    @abstractmethod
    async def astep_multi(self, actions: Mapping[str, RawAction]) -> Observations:
        """As `step_multi`."""

    @abstractmethod
    def finish_multi(self) -> Observations:
        """As `finish`, with an observation for every played role."""

    @abstractmethod
    def close(self) -> None:
        """Free the sandbox. It may be called twice, and from any thread."""

    def reset(self) -> Observation:
        """Start the task, and return what the first role sees."""
        return self.reset_multi()[self.roles[0]]

    def step(self, action: RawAction) -> Observation:
        """Act as one role: the action's own, or else the first. Any others sit the round out."""
        role = (parsed := Action.parse(action)).role_among(self.roles)
        return self.step_multi({role: parsed})[role]

    def finish(self) -> Observation:
        """End the episode now and grade the world as it stands."""
        return self.finish_multi()[self.roles[0]]

    async def areset(self) -> Observation:
        """As `reset`. Cancelling it closes the episode."""
        return await in_thread(self.reset, on_cancel=self.close)

    async def areset_multi(self) -> Observations:
        """As `reset_multi`. Cancelling it closes the episode."""
        return await in_thread(self.reset_multi, on_cancel=self.close)

    async def astep(self, action: RawAction) -> Observation:
        """As `step`. `astep_multi` says what cancelling it does."""
        role = (parsed := Action.parse(action)).role_among(self.roles)
        return (await self.astep_multi({role: parsed}))[role]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

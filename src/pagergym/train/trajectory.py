"""One episode as the tokens that the model saw and sampled."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pagergym.core.messages import Grade


@dataclass
class Turn:
    """`ids[start:end]` is one reply, and `reward` is what its actions were paid."""

    start: int
    end: int
    reward: float = 0.0


@dataclass
class Trajectory:
    """An episode's tokens, its turns and its grade."""

    task: str
    family: str
    """As `ENV/FAMILY`."""
    grade: Grade = field(default_factory=lambda: Grade(reward=None, unscored="it has not ended"))
    ids: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    """1 where the model sampled the token, and 0 where the environment or template wrote it."""
    logprobs: list[float] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    actions: int = 0
    invalid_actions: int = 0
    out_of_room: bool = False

    @property
    def reward(self) -> float | None:
        """The played role's reward, or None if the episode must stay out of the update."""
        if self.grade.reward is None or not self.turns:
            return None
        return round(sum(turn.reward for turn in self.turns), 9)

    def add_turn(self, given: Sequence[int], ids: Sequence[int], logprobs: Sequence[float]) -> None:
        """Append the tokens that the model was `given`, and then its reply."""
        start = len(self.ids) + len(given)
        self.ids += [*given, *ids]
        self.mask += [0] * len(given) + [1] * len(ids)
        self.logprobs += [0.0] * len(given) + list(logprobs)
        self.turns.append(Turn(start, len(self.ids)))


def summarise(groups: Sequence[Sequence[Trajectory]]) -> dict[str, Any]:
    """A batch's metrics. At least one of its episodes has a score."""
    played = [trajectory for group in groups for trajectory in group]
    by_family: dict[str, list[float]] = defaultdict(list)
    for trajectory in played:
        if trajectory.reward is not None:
            by_family[trajectory.family].append(trajectory.reward)
    rewards = [reward for found in by_family.values() for reward in found]
    metrics = {
        "reward": statistics.fmean(rewards),
        "reward_by_family": {name: statistics.fmean(found) for name, found in by_family.items()},
        "solved": sum(trajectory.grade.solved for trajectory in played) / len(rewards),
        "episodes": len(played),
        "unscored": len(played) - len(rewards),
        "out_of_room": sum(trajectory.out_of_room for trajectory in played),
        "actions": sum(trajectory.actions for trajectory in played),
        "invalid_actions": sum(trajectory.invalid_actions for trajectory in played),
        "sampled_tokens": sum(sum(trajectory.mask) for trajectory in played),
    }
    if len(played) > len(groups):
        distinct = [{trajectory.reward for trajectory in group} - {None} for group in groups]
        metrics["groups"] = len(groups)
        metrics["equal_reward_groups"] = sum(len(found) == 1 for found in distinct)
    return metrics

"""Draw tasks for training: by severity alone, or by how the policy is doing."""

from __future__ import annotations

import random
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.runs.selection import Selection, expand

_INDEXES = 2**48


@dataclass
class _Track:
    """One family, or one task that was named outright."""

    selection: Selection
    weight: float
    tiers: list[str]
    level: int = 0
    recent: list[float] = field(default_factory=list)
    resting: bool = False


class TaskDraws:
    """An endless, repeatable stream of `train` tasks. Reserved families are left out."""

    def __init__(
        self,
        selectors: str | Iterable[str] = (),
        *,
        tiers: str | Sequence[str] | None = None,
        seed: int = 0,
    ) -> None:
        self._seed = seed
        self._drawn = 0
        self._tracks: dict[str, _Track] = {}
        for chosen in expand(selectors, tiers=tiers, split="train"):
            family = registry.resolve(next(chosen.names("train", 1))).family
            if not family.reserved:
                name = chosen.only or chosen.prefix
                track = self._tracks.setdefault(name, _Track(chosen, family.weight, []))
                by_difficulty = dict.fromkeys(
                    [*registry.environment(chosen.env).tiers, *family.tiers]
                )
                wanted = {*track.tiers, *chosen.tiers}
                track.tiers = [tier for tier in by_difficulty if tier in wanted]
        if not self._tracks:
            raise InputError("Only reserved families were selected, and training skips those.")

    def draw(self) -> str:
        """The name of the next task."""
        rng = random.Random(f"{self._seed}/{self._drawn}")
        self._drawn += 1
        tracks = list(self._tracks.values())
        track = rng.choices(tracks, [self._weight(track) for track in tracks])[0]
        chosen, tier = track.selection, self._tier(track, rng)
        return chosen.only or f"{chosen.prefix}/{tier}/train/{rng.randrange(_INDEXES)}"

    def record(self, task: str, reward: float | None) -> None:
        """Hear how a drawn task went. Only a `Curriculum` acts on it."""
        return

    def state(self) -> dict[str, Any]:
        """JSON data for a checkpoint."""
        tracks = {
            name: {"level": track.level, "recent": list(track.recent), "resting": track.resting}
            for name, track in self._tracks.items()
        }
        return {"drawn": self._drawn, "tracks": tracks}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from what `state` gave."""
        self._drawn = state["drawn"]
        for name, saved in state["tracks"].items():
            if track := self._tracks.get(name):
                track.level = min(saved["level"], len(track.tiers) - 1)
                track.recent, track.resting = list(saved["recent"]), saved["resting"]

    def _weight(self, track: _Track) -> float:
        return track.weight

    def _tier(self, track: _Track, rng: random.Random) -> str:
        return rng.choice(track.tiers)


class Curriculum(TaskDraws):
    """Each family starts at its easiest tier, and moves by the mean of its last `window` rewards.

    A family with nowhere left to move, mastered or out of reach, is drawn less until that changes.
    """

    RESTING_WEIGHT = 0.25

    def __init__(
        self,
        selectors: str | Iterable[str] = (),
        *,
        tiers: str | Sequence[str] | None = None,
        seed: int = 0,
        window: int = 16,
        promote_at: float = 0.7,
        demote_at: float = 0.2,
    ) -> None:
        if window < 1 or not demote_at < promote_at:
            raise InputError(
                "A curriculum needs a window of 1 or more, and demote_at < promote_at."
            )
        super().__init__(selectors, tiers=tiers, seed=seed)
        self._window = window
        self._promote_at = promote_at
        self._demote_at = demote_at

    def levels(self) -> dict[str, str]:
        """Each family's tier now."""
        return {name: track.tiers[track.level] for name, track in self._tracks.items()}

    def record(self, task: str, reward: float | None) -> None:
        track = self._tracks.get(task)
        if track is None:
            family, _, rest = task.rpartition("/train/")[0].rpartition("/")
            track = self._tracks.get(family)
            if track is None or rest != track.tiers[track.level]:  # drawn before the last move
                return
        if reward is None:
            return
        track.recent = [*track.recent, reward][-self._window :]
        if len(track.recent) < self._window:
            return
        mean = statistics.fmean(track.recent)
        move = (mean >= self._promote_at) - (mean <= self._demote_at)
        track.resting = not 0 <= track.level + move < len(track.tiers)
        if move and not track.resting:
            track.level += move
            track.recent = []

    def _weight(self, track: _Track) -> float:
        return track.weight * (self.RESTING_WEIGHT if track.resting else 1)

    def _tier(self, track: _Track, rng: random.Random) -> str:
        return track.tiers[track.level]

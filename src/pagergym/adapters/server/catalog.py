"""The tasks that a server offers, and the ways in which a client may choose one."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass

from pagergym.core.environment import Family, Task
from pagergym.core.errors import InputError, require_known, unknown
from pagergym.core.tasks import PUBLIC_TASKS, SPLITS, scenario_reference
from pagergym.envs import registry
from pagergym.runs.selection import Selection, expand, is_built_in, select, take_turns

LISTED_INDEXES = 100
"""How far the task routes list the splits that have no end."""

_INDEXES = 2**48


@dataclass(frozen=True)
class _Cell:
    """One tier of one family, or one task that was named outright."""

    selection: Selection
    tier: str
    weight: float

    def task(self, split: str, index: int) -> str:
        chosen = self.selection
        return chosen.only or f"{chosen.prefix}/{self.tier}/{split}/{index}"


@dataclass(frozen=True)
class Listing:
    """A split's tasks in a fixed order: every family and tier once before any repeats."""

    split: str
    cells: Sequence[_Cell]

    def __len__(self) -> int:
        if all(cell.selection.only for cell in self.cells):
            return len(self.cells)
        return len(self.cells) * (PUBLIC_TASKS if self.split == "public" else LISTED_INDEXES)

    def at(self, position: int) -> str:
        """The task at this position."""
        if position < 0 or (self.split == "public" and position >= len(self)):
            raise InputError(f"The index must be from 0 to {len(self) - 1}, not {position}.")
        index, place = divmod(position, len(self.cells))
        return self.cells[place].task(self.split, index)

    def draw(self, seed: int | None, index: int | None) -> str:
        """A task drawn by weight. `index`, if given, is its own index."""
        rng = random.Random(None if seed is None else f"reset/{seed}")
        cell = rng.choices(self.cells, [cell.weight for cell in self.cells])[0]
        drawn = rng.randrange(PUBLIC_TASKS if self.split == "public" else _INDEXES)
        return cell.task(self.split, drawn if index is None else index)


class Catalog:
    """Without selectors it offers every task id. A file is offered only if a selector names it."""

    def __init__(self, selectors: Sequence[str] = ()) -> None:
        self._selectors = list(selectors)
        self._offered = expand(selectors) if selectors else None

    def environments(self) -> list[str]:
        """The names of the environments on offer."""
        if self._offered is None:
            return registry.environment_names()
        return list(dict.fromkeys(chosen.env for chosen in self._offered))

    def resolve(self, name: str) -> Task[Family]:
        """The task of this name, or `InputError` if it is not on offer."""
        self._refuse_files([name])
        task = registry.resolve(name)
        if self._offered is not None and not any(_holds(each, task) for each in self._offered):
            offered = ", ".join(self._selectors)
            raise InputError(f"This server offers {offered}, and not {task.name}.")
        return task

    def select(
        self,
        selectors: Sequence[str],
        tiers: list[str] | None,
        split: str | None,
        limit: int | None,
    ) -> list[str]:
        """As `runs.selection.select`, by default among the server's own selectors."""
        self._refuse_files(selectors)
        for name in selectors:  # or it could be one of the server's folders
            if not (name in self._selectors or is_built_in(name) or scenario_reference(name)):
                known = registry.environment_names()
                raise InputError(unknown("environment", name.partition("/")[0], known))
        return select(selectors or self._selectors, tiers=tiers, split=split, limit=limit)

    def listing(
        self, split: str, env: str | None = None, family: str | None = None, tier: str | None = None
    ) -> Listing:
        """In `train` it leaves out reserved families, unless nothing else was asked for."""
        require_known("split", split, SPLITS)
        if env is not None:
            require_known("environment", env, self.environments())
        offered = self._offered or expand(env or ())
        matching = [
            chosen
            for chosen in offered
            if env in (None, chosen.env)
            and family in (None, chosen.family)
            and tier in (None, *chosen.tiers)
            and chosen.split in (None, split)
        ]
        if not matching:
            given = {"env": env, "family": family, "tier": tier, "split": split}
            wanted = ", ".join(f"{key} {value[:80]!r}" for key, value in given.items() if value)
            raise InputError(f"This server has no task with {wanted}. See `pagergym tasks`.")
        if split == "train":
            matching = [each for each in matching if not _family_of(each).reserved] or matching
        return Listing(split, list(take_turns(_cells(chosen, tier) for chosen in matching)))

    def _refuse_files(self, names: Sequence[str]) -> None:
        """Before anything is read, so that a client learns nothing about the server's files."""
        offered = {*self._selectors, *(chosen.source for chosen in self._offered or ())}
        for name in names:
            path, _ = scenario_reference(name) or (name, [])
            if path not in offered and registry.is_scenario_path(name):
                raise InputError(
                    f"A server plays only the scenario files that it was started with, as in "
                    f"`pagergym serve {path[:200]}`."
                )


def _cells(chosen: Selection, only_tier: str | None) -> list[_Cell]:
    tiers = [only_tier] if only_tier else chosen.tiers
    return [_Cell(chosen, tier, _family_of(chosen).weight / len(tiers)) for tier in tiers]


def _family_of(chosen: Selection) -> Family:
    if name := chosen.source or chosen.only:
        return registry.resolve(name).family
    return registry.families(chosen.env)[chosen.family]


def _holds(chosen: Selection, task: Task[Family]) -> bool:
    if chosen.only:
        return chosen.only in (task.name, task.source)
    same_family = chosen.prefix == (task.source or f"{task.id.env}/{task.id.family}")
    return same_family and task.id.tier in chosen.tiers and chosen.split in (None, task.id.split)

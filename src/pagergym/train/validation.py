"""Measure a run, as it goes, on tasks that its training never draws."""

from __future__ import annotations

import logging
from dataclasses import replace
from itertools import cycle, islice, zip_longest
from statistics import fmean

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.envs import registry
from pagergym.runs.selection import expand
from pagergym.train.collector import Collector
from pagergym.train.config import RlConfig
from pagergym.train.sampling import Sampler

FIRST_INDEX = 2**48
"""Training draws only lower ones."""

_log = logging.getLogger(__name__)


class Validation:
    """The same tasks and the same randomness each time, with reserved families apart."""

    def __init__(self, config: RlConfig) -> None:
        self._config = config
        self.tasks = _choose(config) if config.validate_every else {}

    def is_due(self, step: int) -> bool:
        """At the start, every `validate_every` updates, and at the end."""
        every = self._config.validate_every
        return every is not None and (step % every == 0 or step == self._config.steps)

    def measure(self, collector: Collector, sampler: Sampler) -> dict[str, float]:
        """Play the tasks. Training goes on exactly as it would have without this."""
        metrics: dict[str, float] = {}
        for name, tasks in self.tasks.items():
            try:
                played = replace(collector, batches=-1).play(sampler, tasks)
            except InfrastructureError as error:
                _log.warning("The %s tasks were not played: %s", name, error)
                played = []
            rewards = [each.reward for each in played if each.reward is not None]
            metrics[f"{name}_unscored"] = len(tasks) - len(rewards)
            if rewards:
                metrics[f"{name}_reward"] = fmean(rewards)
                metrics[f"{name}_solved"] = sum(e.grade.solved for e in played) / len(rewards)
        return metrics


def _choose(config: RlConfig) -> dict[str, list[str]]:
    """Every family once before any repeats, and every tier of a family before its next index."""
    families: dict[str, list[list[str]]] = {}
    for chosen in expand(config.tasks, tiers=config.tiers, split="train"):
        if not chosen.only:
            family = registry.resolve(next(chosen.names("train", 1))).family
            tiers = [f"{chosen.prefix}/{tier}/train" for tier in chosen.tiers]
            families.setdefault("reserved" if family.reserved else "validation", []).append(tiers)
    if not families:
        raise InputError("validate_every needs a family among the tasks, not only single tasks.")
    tasks = {}
    for name, found in families.items():
        kinds = [kind for row in zip_longest(*found) for kind in row if kind]
        drawn = islice(enumerate(cycle(kinds)), config.validation_tasks)
        tasks[name] = [f"{kind}/{FIRST_INDEX + number}" for number, kind in drawn]
    return tasks

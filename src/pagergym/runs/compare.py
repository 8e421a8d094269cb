"""Compare two agents on the tasks that both have played."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from pagergym.core.errors import InputError
from pagergym.core.messages import VIOLATION_REWARD, Message
from pagergym.runs.intervals import Estimate, Sums, allowing_for_unseen, mean_interval
from pagergym.runs.ledger import Ledger, TaskResult, refuse_mixing
from pagergym.runs.stats import grouped

_Pair = tuple[TaskResult, TaskResult]


class Difference(Message):
    """The second agent less the first, paired by task. Repeats of a task are averaged first."""

    tasks: int
    reward: Estimate | None
    solve_rate: Estimate | None
    better: int
    worse: int


class Comparison(Difference):
    """The difference over all paired tasks, and over parts of them."""

    first: str
    second: str
    unpaired: int
    """Tasks that only one of the two has a score for."""
    reserved: Difference | None
    by_family: dict[str, Difference]
    packages: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The sandbox's packages whose versions differ, with those of each side."""


def compare(
    first: Ledger, second: Ledger, first_agent: str | None = None, second_agent: str | None = None
) -> Comparison:
    """An agent's name may be left out if its run has no other."""
    refuse_mixing(
        first.info().versions,
        second.info().versions,
        f"{first.folder} and {second.folder} cannot be compared",
    )
    names = first.agent(first_agent), second.agent(second_agent)
    before, after = first.task_results(names[0]), second.task_results(names[1])
    pairs = [(before[task], after[task]) for task in before if task in after]
    if not pairs:
        raise InputError(f"{names[0]} and {names[1]} have no scored task in common.")
    reserved = [pair for pair in pairs if pair[0].reserved]
    return Comparison(
        **dict(_difference(pairs)),
        first=names[0],
        second=names[1],
        unpaired=len(before.keys() ^ after.keys()),
        reserved=_difference(reserved) if reserved else None,
        by_family={name: _difference(group) for name, group in _by_family(pairs).items()},
        packages=_differing(first.packages(names[0]), second.packages(names[1])),
    )


def _differing(old: dict[str, set[str]], new: dict[str, set[str]]) -> dict[str, tuple[str, str]]:
    def listed(versions: set[str] | None) -> str:
        return ", ".join(sorted(versions or ["none"]))

    names = sorted(old | new) if old and new else []
    sides = {name: (listed(old.get(name)), listed(new.get(name))) for name in names}
    return {name: pair for name, pair in sides.items() if pair[0] != pair[1]}


def _by_family(pairs: Sequence[_Pair]) -> dict[str, list[_Pair]]:
    return grouped(pairs, lambda pair: pair[0].family)


def _difference(pairs: Sequence[_Pair]) -> Difference:
    rewards, solves = [], []
    for family in _by_family(pairs).values():
        rewards.append(Sums())
        solves.append(Sums())
        for before, after in family:
            rewards[-1].add(after.reward - before.reward)
            solves[-1].add(after.solve_rate - before.solve_rate)
    widest = 1 - VIOLATION_REWARD
    gains = [round(after.reward - before.reward, 9) for before, after in pairs]
    return Difference(
        tasks=len(pairs),
        reward=_interval(rewards, widest, len(pairs)),
        solve_rate=_interval(solves, 1.0, len(pairs)),
        better=sum(gain > 0 for gain in gains),
        worse=sum(gain < 0 for gain in gains),
    )


def _interval(families: Sequence[Sums], widest: float, tasks: int) -> Estimate | None:
    """Equal differences do not prove that no task differs, so allow for those not drawn."""
    found = mean_interval(families, (-widest, widest))
    if found is None or found.low is None or found.low != found.high:
        return found
    low, high = allowing_for_unseen(found.mean, tasks, (-widest, widest))
    return Estimate(mean=found.mean, low=low, high=high)

"""95% intervals for results that come in clusters: repeats within tasks, tasks within families."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

from pagergym.core.messages import Message

_Z = 1.959964
_T_TABLE = (12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060, 2.2622, 2.2281)


class Estimate(Message):
    """A mean and its 95% interval. One task is too few for the interval of a reward."""

    mean: float
    low: float | None = None
    high: float | None = None


@dataclass
class Sums:
    """Enough about some values, grouped by task, to give their mean and its variance."""

    count: int = 0
    total: float = 0.0
    tasks: int = 0
    # Over the tasks, each of n values that add up to s: the sums of s*s, n*s and n*n.
    ss: float = 0.0
    ns: float = 0.0
    nn: int = 0

    def add(self, value: float, earlier: Sequence[float] = ()) -> None:
        """Count one value of a task whose `earlier` values have been counted."""
        n, s = len(earlier), math.fsum(earlier)
        self.count += 1
        self.total += value
        self.tasks += n == 0
        self.ss += (s + value) ** 2 - s**2
        self.ns += (n + 1) * (s + value) - n * s
        self.nn += 2 * n + 1

    def __add__(self, other: Sums) -> Sums:
        return Sums(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


def mean_interval(families: Sequence[Sums], bounds: tuple[float, float]) -> Estimate | None:
    """Student's interval with a cluster-robust variance, cut to `bounds` if they hold the mean."""
    pooled = sum(families, Sums())
    if not pooled.count:
        return None
    mean = pooled.total / pooled.count
    widths = [t * math.sqrt(variance) for variance, t, _ in _levels(families, pooled)]
    if not widths:
        return Estimate(mean=round(mean, 9))
    low, high = mean - max(widths), mean + max(widths)
    if bounds[0] <= round(mean, 9) <= bounds[1]:
        low, high = max(low, bounds[0]), min(high, bounds[1])
    return Estimate(mean=round(mean, 9), low=round(low, 9), high=round(high, 9))


def bounded_interval(families: Sequence[Sums], bounds: tuple[float, float]) -> Estimate | None:
    """Student's interval, mended for small samples of values that lie within `bounds`.

    It is never wider than if each cluster were one draw of either bound, which is the worst case.
    It is never narrower than the tasks that were not drawn could make it.
    """
    pooled = sum(families, Sums())
    found = mean_interval(families, bounds)
    if found is None or found.low is None or not bounds[0] <= found.mean <= bounds[1]:
        return found
    mean, span = found.mean, bounds[1] - bounds[0]
    levels = list(_levels(families, pooled))
    drawn = min(level.effective(pooled.tasks) for level in levels)
    low, high = allowing_for_unseen(mean, drawn, bounds)
    for level in levels:
        half = level.t * math.sqrt(level.variance)
        worst = [bounds[0] + span * end for end in _wilson((mean - bounds[0]) / span, level.fewest)]
        low, high = min(low, max(mean - half, worst[0])), max(high, min(mean + half, worst[1]))
    return Estimate(mean=mean, low=round(low, 9), high=round(high, 9))


def allowing_for_unseen(mean: float, tasks: float, bounds: tuple[float, float]) -> list[float]:
    """Where the mean would be if the share of tasks that a sample can miss lay at either bound."""
    missed = 1 - 0.05 ** (1 / tasks)
    return [round(mean + missed * (end - mean), 9) for end in bounds]


def rate_interval(families: Sequence[Sums]) -> Estimate | None:
    """Wilson's interval for values of 0 and 1, at the sample size that the clusters leave.

    That size shrinks when few clusters estimate it (after Korn and Graubard), but never below the
    number of clusters, which it would be if all of a cluster's values were alike.
    """
    pooled = sum(families, Sums())
    if not pooled.count:
        return None
    rate = pooled.total / pooled.count
    sizes = []
    for level in _levels(families, pooled):
        variance = level.variance
        size = min(pooled.count, rate * (1 - rate) / variance) if variance > 1e-12 else pooled.tasks
        sizes.append(level.effective(size))
    low, high = _wilson(rate, min(sizes, default=1.0))
    return Estimate(mean=round(rate, 9), low=round(low, 9), high=round(high, 9))


def student_t(freedom: int) -> float:
    """The 97.5th percentile: from a table, then by the Cornish-Fisher expansion."""
    if freedom <= len(_T_TABLE):
        return _T_TABLE[freedom - 1]
    first = (_Z**3 + _Z) / 4
    second = (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    third = (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384
    return _Z + first / freedom + second / freedom**2 + third / freedom**3


def _wilson(rate: float, size: float) -> tuple[float, float]:
    pull = _Z * _Z / size
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(max(0.0, rate * (1 - rate)) * pull + pull * pull / 4) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


class _Level(NamedTuple):
    variance: float
    t: float
    fewest: float
    """Kish's effective number of clusters, which is below their count if their sizes differ."""

    def effective(self, size: float) -> float:
        return max(self.fewest, size * (_Z / self.t) ** 2)


def _levels(families: Sequence[Sums], pooled: Sums) -> Iterator[_Level]:
    """The mean's variance and t, clustered by task and by family.

    Callers take the wider, since a few families can agree by chance while their tasks differ.
    """
    mean = pooled.total / pooled.count
    present = [family for family in families if family.count]
    by_task = pooled.ss - 2 * mean * pooled.ns + mean**2 * pooled.nn
    by_family = math.fsum((family.total - family.count * mean) ** 2 for family in present)
    levels = (
        (by_task, pooled.tasks, pooled.nn),
        (by_family, len(present), sum(family.count**2 for family in present)),
    )
    for squares, clusters, squared_sizes in levels:
        if clusters > 1:
            # Rounding leaves a trace where equal values should leave nothing.
            squares = squares if squares > 1e-12 * pooled.count else 0.0
            variance = clusters / (clusters - 1) * squares / pooled.count**2
            yield _Level(variance, student_t(clusters - 1), pooled.count**2 / squared_sizes)

"""Scores, from a ledger's totals."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pydantic import Field

from pagergym.agents.meter import total_cost
from pagergym.core.environment import TIERS
from pagergym.core.messages import VIOLATION_REWARD, Message
from pagergym.runs import advice
from pagergym.runs.intervals import Estimate, Sums, bounded_interval, rate_interval
from pagergym.runs.totals import Totals

T = TypeVar("T")
K = TypeVar("K")

_TIERS = ("drill", *TIERS, "expert", "shift")


class Score(Message):
    """Means leave unscored episodes out. A figure is None if nothing counts towards it."""

    episodes: int
    """Scored or not."""
    unscored: int
    crashes: int
    reward: Estimate | None
    solve_rate: Estimate | None
    p0_p1_reward: float | None
    violation_rate: float | None
    mean_steps: float | None
    steps_per_solve: float | None
    """What all scored episodes spent, over the number solved. So are the next two."""
    seconds_per_solve: float | None
    tokens_per_solve: float | None
    prompt_tokens: int
    completion_tokens: int
    pass_k: dict[int, float]
    """For each k, the chance that k episodes of one task are all solved."""
    brier: float | None
    calibration_error: float | None
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None
    """In US dollars, with unscored episodes. The next two are of scored ones."""
    cost_per_episode: float | None = None
    cost_per_solve: float | None = None
    failures: dict[str, int] = Field(default_factory=dict)
    """How many episodes failed with each cause, the commonest first. One may have several."""


class AgentScore(Score):
    """An agent's score over all its episodes, and over parts of them."""

    unreserved: Score | None
    reserved: Score | None
    reserved_families: list[str]
    by_env: dict[str, Score]
    by_tier: dict[str, Score]
    by_family: dict[str, Score]
    """Keyed by `ENV/FAMILY`."""
    by_family_and_tier: dict[str, Score]
    """Keyed by `ENV/FAMILY/TIER`."""
    tool_calls: dict[str, int] = Field(default_factory=dict)
    """How many of a model's episodes called tools in each way."""
    warnings: list[str] = Field(default_factory=list)
    """Signs that the set-up held the model back."""


def summarize(totals: Iterable[Totals]) -> dict[str, AgentScore]:
    """Each agent's score. To score a part of a run, filter its totals first."""
    by_agent = grouped(totals, lambda cell: cell.agent)
    return {agent: _agent_score(cells) for agent, cells in by_agent.items()}


def tiers_of(cells: Iterable[Totals]) -> list[str]:
    """Their tiers from the easiest to the hardest, and then any that only a plug-in has."""
    found = {cell.tier for cell in cells}
    return [tier for tier in _TIERS if tier in found] + sorted(found.difference(_TIERS))


def score(cells: Sequence[Totals]) -> Score:
    """The score of these totals taken together."""
    families = grouped(cells, _family).values()
    scored = sum(cell.reward.count for cell in cells)
    unscored = sum(cell.unscored for cell in cells)
    solves = sum(cell.solved.total for cell in cells)
    steps = sum(cell.steps for cell in cells)
    severe = sum((cell.reward for cell in cells if cell.severity in ("P0", "P1")), Sums())
    forecasts = sum(cell.forecasts for cell in cells)
    bins = zip(*(cell.overconfidence for cell in cells), strict=True)
    rewards = [sum((cell.reward for cell in family), Sums()) for family in families]
    outcomes = [sum((cell.solved for cell in family), Sums()) for family in families]
    mean_cost = _ratio(sum(cell.scored_cost for cell in cells), sum(cell.priced for cell in cells))
    return Score(
        episodes=scored + unscored,
        unscored=unscored,
        crashes=sum(cell.crashes for cell in cells),
        reward=bounded_interval(rewards, (VIOLATION_REWARD, 1.0)),
        solve_rate=rate_interval(outcomes),
        p0_p1_reward=_ratio(severe.total, severe.count),
        violation_rate=_ratio(sum(cell.violations for cell in cells), scored),
        mean_steps=_ratio(steps, scored),
        steps_per_solve=_ratio(steps, solves),
        seconds_per_solve=_ratio(sum(cell.seconds for cell in cells), solves),
        tokens_per_solve=_ratio(sum(cell.tokens for cell in cells), solves),
        prompt_tokens=sum(cell.prompt_tokens for cell in cells),
        completion_tokens=sum(cell.completion_tokens for cell in cells),
        pass_k=_pass_k(cells),
        brier=_ratio(sum(cell.squared_error for cell in cells), forecasts),
        calibration_error=_ratio(sum(abs(sum(gaps)) for gaps in bins), forecasts),
        cached_tokens=sum(cell.cached_tokens for cell in cells),
        reasoning_tokens=sum(cell.reasoning_tokens for cell in cells),
        cost=total_cost(cell.cost for cell in cells),
        cost_per_episode=mean_cost,
        cost_per_solve=_ratio(mean_cost and mean_cost * scored, solves),
        failures=_tally(cell.failures for cell in cells),
    )


def _agent_score(cells: Sequence[Totals]) -> AgentScore:
    def by(key: Callable[[Totals], str]) -> dict[str, Score]:
        return {name: score(group) for name, group in grouped(cells, key).items()}

    reserved = [cell for cell in cells if cell.reserved]
    unreserved = [cell for cell in cells if not cell.reserved]
    tool_calls = _tally(cell.tool_calls for cell in cells)
    by_tier = by(lambda cell: cell.tier)
    return AgentScore(
        **dict(score(cells)),
        unreserved=score(unreserved) if unreserved else None,
        reserved=score(reserved) if reserved else None,
        reserved_families=sorted({_family(cell) for cell in reserved}),
        by_env=by(lambda cell: cell.env),
        by_tier={tier: by_tier[tier] for tier in tiers_of(cells)},
        by_family=by(_family),
        by_family_and_tier=by(lambda cell: f"{_family(cell)}/{cell.tier}"),
        tool_calls=tool_calls,
        warnings=list(advice.warnings(_tally(cell.events for cell in cells), tool_calls)),
    )


def _pass_k(cells: Sequence[Totals]) -> dict[int, float]:
    """The unbiased estimate C(solves, k) / C(episodes, k), over tasks with k episodes or more."""
    tasks: Counter[tuple[int, int]] = Counter()
    for cell in cells:
        for episodes, by_solves in cell.outcomes.items():
            tasks.update({(episodes, solves): count for solves, count in by_solves.items()})
    chances = {}
    for k in range(1, max((episodes for episodes, _ in tasks), default=0) + 1):
        enough = [(n, solves, count) for (n, solves), count in tasks.items() if n >= k]
        passing = sum(math.comb(solves, k) / math.comb(n, k) * count for n, solves, count in enough)
        chances[k] = round(passing / sum(count for _, _, count in enough), 9)
    return chances


def _family(cell: Totals) -> str:
    return f"{cell.env}/{cell.family}"


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items under each key, in the order in which they came."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _tally(counts: Iterable[Counter[str]]) -> dict[str, int]:
    return dict(sum(counts, Counter()).most_common())


def _ratio(total: float | None, count: float) -> float | None:
    return round(total / count, 9) if count and total is not None else None

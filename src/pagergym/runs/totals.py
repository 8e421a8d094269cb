"""Running totals, from which every statistic follows without reading an episode again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from pagergym.agents.meter import total_cost
from pagergym.runs.failures import causes
from pagergym.runs.intervals import Sums
from pagergym.runs.records import EpisodeSummary

CALIBRATION_BINS = 10
MAX_CAUSES = 100

_KEY = ("agent", "env", "family", "tier", "split", "reserved", "severity")


class Totals(BaseModel):
    """One agent's episodes of one family, tier and split."""

    agent: str
    env: str
    family: str
    tier: str
    split: str
    reserved: bool
    severity: str | None

    reward: Sums = Field(default_factory=Sums)
    solved: Sums = Field(default_factory=Sums)
    outcomes: dict[int, dict[int, int]] = Field(default_factory=dict)
    """How many tasks have had n scored episodes, by n and then by how many of those were solved."""
    unscored: int = 0
    violations: int = 0
    crashes: int = 0
    steps: int = 0
    seconds: float = 0.0
    tokens: int = 0
    """Of scored episodes. The other counts of tokens, and `cost`, take in unscored ones too."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None
    scored_cost: float = 0.0
    priced: int = 0
    """How many scored episodes have a cost. A price may have been given only on a resume."""
    failures: Counter[str] = Field(default_factory=Counter)
    """How many episodes failed with each cause."""
    events: Counter[str] = Field(default_factory=Counter)
    tool_calls: Counter[str] = Field(default_factory=Counter)
    forecasts: int = 0
    squared_error: float = 0.0
    overconfidence: list[float] = Field(default_factory=lambda: [0.0] * CALIBRATION_BINS)
    """For each range of confidence, the sum of confidence less outcome."""

    @staticmethod
    def key_of(episode: EpisodeSummary) -> dict[str, object]:
        """What picks the totals that an episode belongs to."""
        return {name: getattr(episode, name) for name in _KEY}

    def add(self, episode: EpisodeSummary, earlier: Sequence[tuple[float, bool]] = ()) -> None:
        """`earlier` is the reward and outcome of this agent's scored episodes of the same task."""
        grade = episode.grade
        self.prompt_tokens += episode.prompt_tokens
        self.completion_tokens += episode.completion_tokens
        self.cached_tokens += episode.cached_tokens
        self.reasoning_tokens += episode.reasoning_tokens
        self.cost = total_cost([self.cost, episode.cost])
        if grade.reward is None:
            self.unscored += 1
            return
        self.scored_cost += episode.cost or 0
        self.priced += episode.cost is not None
        self.events.update(episode.events)
        self.tool_calls.update(filter(None, [episode.tool_calls]))
        self.count_failures([episode])
        self.reward.add(grade.reward, [reward for reward, _ in earlier])
        self.solved.add(grade.solved, [solved for _, solved in earlier])
        solves = sum(solved for _, solved in earlier)
        if earlier:
            self._count_task(len(earlier), solves, -1)
        self._count_task(len(earlier) + 1, solves + grade.solved, 1)
        self.violations += bool(grade.violations)
        self.crashes += episode.error is not None
        self.steps += episode.step_count
        self.seconds += episode.seconds
        self.tokens += episode.prompt_tokens + episode.completion_tokens
        if "confidence" in grade.metrics and "passed" in grade.metrics:
            self._count_forecast(grade.metrics["confidence"], grade.metrics["passed"])

    def count_failures(self, episodes: Iterable[EpisodeSummary]) -> None:
        """Tally their causes. A violation may quote an agent, so the kinds are capped."""
        for episode in episodes:
            for cause in causes(episode):
                known = cause in self.failures or len(self.failures) < MAX_CAUSES
                self.failures[cause if known else "other causes"] += 1

    def lacks_failures(self) -> bool:
        """Whether it was stored without the tally, which its episodes can still give."""
        return self.solved.total < self.solved.count and not self.failures

    def _count_task(self, episodes: int, solves: int, change: int) -> None:
        by_solves = self.outcomes.setdefault(episodes, {})
        by_solves[solves] = by_solves.get(solves, 0) + change
        if not by_solves[solves]:
            del by_solves[solves]
        if not by_solves:
            del self.outcomes[episodes]

    def _count_forecast(self, confidence: float, passed: float) -> None:
        self.forecasts += 1
        self.squared_error += (confidence - passed) ** 2
        position = min(CALIBRATION_BINS - 1, max(0, int(confidence * CALIBRATION_BINS)))
        self.overconfidence[position] += confidence - passed

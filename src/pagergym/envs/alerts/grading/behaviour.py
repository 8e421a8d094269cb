"""What an alert did in a replay, and how that compares with what it should have done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.standards.expectation import Expectation, Firing
from pagergym.systems.monitoring import Recording
from pagergym.systems.monitoring.prometheus import firing_queries, read_firing
from pagergym.systems.monitoring.promtool import Answers, Labels, Replay
from pagergym.systems.monitoring.rule import Rule

_ANNOTATED = ("outage", "vanished", "both-instances", "one-down")
"""The phases in which annotations are read. Between them, each instance is in trouble."""


@dataclass(frozen=True)
class Behaviour:
    """What one alert and its recorded series did in a replay."""

    firing: list[tuple[Labels, int]] = field(default_factory=list)
    """Each alert's labels, once for each minute at which it was evaluated and firing."""
    annotated: list[tuple[Labels, Labels]] = field(default_factory=list)
    values: dict[tuple[str, int], list[float]] = field(default_factory=dict)
    error: str = ""


@dataclass(frozen=True)
class Finding:
    """How one subject, such as an alert or a team's routes, behaved."""

    score: float
    problems: tuple[str, ...] = ()
    missed: frozenset[str] = frozenset()
    """The phases in which an alert was quiet when it had to fire."""

    @classmethod
    def all_or_nothing(cls, problems: Sequence[str]) -> Finding:
        return cls(0.0 if problems else 1.0, tuple(dict.fromkeys(problems)))


def improvement(start: Finding, now: Finding) -> float:
    """The share of the way from the start to right, or the score lost. Silencing earns nothing."""
    gain = now.score - start.score
    if gain <= 0:
        return gain
    return 0.0 if now.missed - start.missed else gain / (1 - start.score)


def questions(
    standard: Standard, expected: Expectation, recording: Recording, rules: tuple[Rule, ...]
) -> Replay:
    """The replay that shows what an alert does."""
    values = tuple((f"{name}{{{standard.only}}}", time) for name, time in expected.values)
    moments = tuple((standard.name, time) for time in expected.last_certain(*_ANNOTATED))
    return Replay(recording, rules, firing_queries(recording) + values, moments)


def observe(
    standard: Standard, expected: Expectation, recording: Recording, answers: Answers
) -> Behaviour:
    """Read the answers to `questions`."""
    if answers.error:
        return Behaviour(error=answers.error)
    recorded = answers.samples[len(firing_queries(recording)) :]
    return Behaviour(
        firing=[
            (labels, time)
            for labels, time in read_firing(recording, answers)
            if labels.get("alertname") == standard.name
        ],
        annotated=answers.alerts,
        values={
            key: [value for _, value in samples]
            for key, samples in zip(expected.values, recorded, strict=True)
        },
    )


def fired(standard: Standard, behaviour: Behaviour) -> Counter[tuple[str, int]]:
    """How many alerts fired, by instance and minute."""
    return Counter(
        (labels.get("instance", "") if standard.per_instance else "", time)
        for labels, time in behaviour.firing
    )


def assess(
    standard: Standard, expected: Expectation, behaviour: Behaviour, with_team: bool
) -> Finding:
    """The share of checks passed.

    An alert passes none of its own unless it is quiet when calm, fires through the outage and
    stops afterwards. Otherwise one that always or never fires would earn the checks that suit it.
    """
    if behaviour.error:
        return Finding(0.0, (f"its rules fail: {behaviour.error[:300]}",))
    counts = fired(standard, behaviour)
    late, false = expected.must - set(counts), set(counts) - expected.may
    spans = dict(expected.timeline.spans())
    missed = frozenset(phase for phase, times in spans.items() if _during(late, times))
    noisy = {phase for phase, times in spans.items() if _during(false, times)}

    checks = {
        f"it {'is quiet' if phase in missed else 'fires'} during {phase}": phase
        not in missed | noisy
        for phase in spans
    }
    wanted = {k: v for k, v in standard.labels.items() if with_team or k != "team"}
    checks |= {
        "it fires more than once for the same thing": all(n == 1 for n in counts.values()),
        "its labels are wrong": all(wanted.items() <= got.items() for got, _ in behaviour.firing),
        "its annotations are wrong": all(_annotated(standard, *one) for one in behaviour.annotated),
    }
    records = {
        f"{name} is missing or wrong": _recorded_right(name, expected, behaviour)
        for name in standard.records()
    }
    discerning = "outage" not in missed and noisy.isdisjoint({"calm", "recovery"})
    passed = sum(checks.values()) * discerning + sum(records.values())
    problems = tuple(problem for problem, fine in (checks | records).items() if not fine)
    return Finding(passed / (len(checks) + len(records)), problems, missed)


def _during(firing: Firing, times: range) -> bool:
    return any(time in times for _, time in firing)


def _annotated(standard: Standard, labels: Labels, notes: Labels) -> bool:
    place = labels.get("instance", "") if standard.per_instance else standard.service.name
    summary = notes.get("summary", "").lower()
    return (
        place in summary
        and not summary.startswith("<error expanding template")
        and notes.get("runbook", "").strip() == standard.company.runbook(standard.name)
    )


def _recorded_right(name: str, expected: Expectation, behaviour: Behaviour) -> bool:
    return all(
        len(values := behaviour.values.get(key, [])) == 1 and low <= values[0] <= high
        for key, (low, high) in expected.values.items()
        if key[0] == name
    )

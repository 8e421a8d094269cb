"""What an alert did in a replay, and how that compares with what it should have done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pagergym.envs.alerts.expectation import Expectation, Firing
from pagergym.envs.alerts.replay.promtool import Answers, Labels, Replay
from pagergym.envs.alerts.rule import Rule
from pagergym.envs.alerts.scenario import Scenario
from pagergym.envs.alerts.standards import Standard

_BITS = 50  # evaluations that one float's exact bits can hold


@dataclass(frozen=True)
class Behaviour:
    firing: list[tuple[Labels, int]] = field(default_factory=list)
    """Each alert's labels, once for each minute at which it was evaluated and firing."""
    annotated: list[tuple[Labels, Labels]] = field(default_factory=list)
    values: dict[tuple[str, int], list[float]] = field(default_factory=dict)
    error: str = ""


@dataclass(frozen=True)
class Judgement:
    """How one subject, such as an alert or a team's routes, behaved."""

    score: float
    problems: tuple[str, ...] = ()
    missed: frozenset[str] = frozenset()
    """The scenes in which an alert was quiet when it had to fire."""

    @classmethod
    def all_or_nothing(cls, problems: Sequence[str]) -> Judgement:
        return cls(0.0 if problems else 1.0, tuple(dict.fromkeys(problems)))


def improvement(start: Judgement, now: Judgement) -> float:
    """The share of the way from the start to right, or the score lost. Silencing earns nothing."""
    gain = now.score - start.score
    if gain <= 0:
        return gain
    return 0.0 if now.missed - start.missed else gain / (1 - start.score)


def timeline_queries(scenario: Scenario) -> tuple[tuple[str, int], ...]:
    """Queries whose answers have one bit for each evaluation at which an alert was firing."""
    seconds = scenario.step * 60
    bits = f'ALERTS{{alertstate="firing"}} * 2 ^ (time() / {seconds} % {_BITS})'
    # Half a step short, so that it makes no difference whether windows are open on the left.
    return tuple(
        (f"sum_over_time(({bits})[{len(times) * seconds - seconds // 2}s:{seconds}s])", times[-1])
        for times in _chunks(scenario)
    )


def read_timeline(scenario: Scenario, answers: Answers) -> list[tuple[Labels, int]]:
    return [
        (labels, time)
        for times, samples in zip(_chunks(scenario), answers.samples, strict=False)
        for labels, mask in samples
        for bit, time in enumerate(times)
        if 0 < mask < 2**_BITS and int(mask) >> bit & 1
    ]


def _chunks(scenario: Scenario) -> list[range]:
    return [scenario.times[at : at + _BITS] for at in range(0, len(scenario.times), _BITS)]


def questions(standard: Standard, expected: Expectation, rules: tuple[Rule, ...]) -> Replay:
    values = tuple((f"{name}{{{standard.only}}}", time) for name, time in expected.values)
    moments = tuple((standard.name, time) for time in expected.last_certain("outage", "vanished"))
    return Replay(expected.scenario, rules, timeline_queries(expected.scenario) + values, moments)


def observe(standard: Standard, expected: Expectation, answers: Answers) -> Behaviour:
    if answers.error:
        return Behaviour(error=answers.error)
    recorded = answers.samples[len(_chunks(expected.scenario)) :]
    return Behaviour(
        firing=[
            (labels, time)
            for labels, time in read_timeline(expected.scenario, answers)
            if labels.get("alertname") == standard.name
        ],
        annotated=answers.alerts,
        values={
            key: [value for _, value in samples]
            for key, samples in zip(expected.values, recorded, strict=True)
        },
    )


def fired(standard: Standard, behaviour: Behaviour) -> Counter[tuple[str, int]]:
    return Counter(
        (labels.get("instance", "") if standard.per_instance else "", time)
        for labels, time in behaviour.firing
    )


def judge(
    standard: Standard, expected: Expectation, behaviour: Behaviour, with_team: bool
) -> Judgement:
    """The share of checks passed.

    An alert passes none of its own unless it is quiet when calm, fires through the outage and
    stops afterwards. Otherwise one that always or never fires would earn the checks that suit it.
    """
    if behaviour.error:
        return Judgement(0.0, (f"its rules fail: {behaviour.error[:300]}",))
    counts = fired(standard, behaviour)
    late, false = expected.must - set(counts), set(counts) - expected.may
    spans = dict(expected.scenario.spans())
    missed = frozenset(scene for scene, times in spans.items() if _during(late, times))
    noisy = {scene for scene, times in spans.items() if _during(false, times)}

    checks = {
        f"it {'is quiet' if scene in missed else 'fires'} during {scene}": scene
        not in missed | noisy
        for scene in spans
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
    return Judgement(passed / (len(checks) + len(records)), problems, missed)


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

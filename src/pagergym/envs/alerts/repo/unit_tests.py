"""An expectation as an ordinary promtool unit test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from pagergym.envs.alerts.company.series import Metric
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.standards.expectation import Expectation
from pagergym.systems.monitoring.promql import selectors


def unit_test(
    standard: Standard,
    expectation: Expectation,
    series: Sequence[Metric],
    rule_files: Sequence[str],
    times: Iterable[int],
) -> dict[str, Any]:
    """It counts the firing alerts at each of `times` where their number is certain."""
    timeline = expectation.timeline
    firing = f'count(ALERTS{{alertname="{standard.name}", alertstate="firing"}}) or vector(0)'
    checks = []
    for time in times:
        due, allowed = (
            sum(at == time for _, at in pairs) for pairs in (expectation.must, expectation.may)
        )
        if due == allowed:
            samples = [{"labels": "{}", "value": due}]
            checks.append({"expr": firing, "eval_time": f"{time}m", "exp_samples": samples})
    inputs = [one.over(timeline).written() for one in series]
    return {
        "rule_files": list(rule_files),
        "evaluation_interval": f"{timeline.step}m",
        "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": checks}],
    }


def inputs_of(standard: Standard, series: Sequence[Metric]) -> list[Metric]:
    """The service's series that either form of the alert's right rules reads."""
    rules = (*standard.rules(), *standard.rules(recast=True))
    names = {selector.name for rule in rules for selector in selectors(rule.expr)}
    return [one for one in series if one.name in names and one.service == standard.service]

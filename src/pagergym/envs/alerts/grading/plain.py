"""The hidden tests as plain `promtool test rules` would run them, for comparison with the grader.

Every rule is evaluated on every series, and promtool itself compares what fires with what should.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

from pagergym.core.errors import InfrastructureError
from pagergym.envs.alerts.repo.unit_tests import unit_test
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.task import AlertsTask
from pagergym.systems.monitoring import plain_yaml, rulebook
from pagergym.systems.monitoring.promtool import Promtool

_CPU_SECONDS = 120


def fires_on_time(task: AlertsTask, files: Mapping[str, str], standard: Standard) -> bool:
    """Whether plain promtool passes an alert's hidden test."""
    rules = rulebook.rule_files(files)
    expectation = task.hidden_test(standard)
    test = unit_test(standard, expectation, task.series, list(rules), expectation.timeline.times)
    groups = [group for text in rules.values() for group in plain_yaml.load(text)["groups"]]
    test["group_eval_order"] = [group["name"] for group in groups]
    outcome = Promtool().run(["test", "rules", "t"], rules | {"t": json.dumps(test)}, _CPU_SECONDS)
    if outcome.exit_code and "got: " not in outcome.text:
        raise InfrastructureError(f"promtool could not run the test: {outcome.text[:500]}")
    return outcome.exit_code == 0

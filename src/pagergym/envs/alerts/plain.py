"""The hidden tests as plain `promtool test rules` would run them, for comparison with the grader.

Every rule is evaluated on every series, and promtool itself compares what fires with what should.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

from pagergym.core.errors import InfrastructureError
from pagergym.envs.alerts.case import Case
from pagergym.envs.alerts.replay import plain_yaml, rulebook
from pagergym.envs.alerts.replay.promtool import Promtool
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.unit_tests import unit_test

_CPU_SECONDS = 120


def fires_on_time(case: Case, files: Mapping[str, str], standard: Standard) -> bool:
    rules = rulebook.rule_files(files)
    expectation = case.hidden_test(standard)
    test = unit_test(standard, expectation, case.series, list(rules), expectation.scenario.times)
    groups = [group for text in rules.values() for group in plain_yaml.load(text)["groups"]]
    test["group_eval_order"] = [group["name"] for group in groups]
    outcome = Promtool().run(["test", "rules", "t"], rules | {"t": json.dumps(test)}, _CPU_SECONDS)
    if outcome.exit_code and "got: " not in outcome.text:
        raise InfrastructureError(f"promtool could not run the test: {outcome.text[:500]}")
    return outcome.exit_code == 0

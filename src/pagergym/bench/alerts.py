"""An `alerts` grade against plain `promtool test rules` on the same timelines."""

from __future__ import annotations

from typing import cast

from pagergym.bench.measurement import Measurement, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.grading import plain
from pagergym.envs.alerts.grading.grader import Grader
from pagergym.envs.alerts.grading.replayer import Replayer
from pagergym.envs.alerts.task import draw_task
from pagergym.sandbox import image


def measure(quick: bool) -> list[Measurement]:
    """Time a grade, a regrade and plain promtool on one task."""
    image.ensure()
    tier = "medium" if quick else "hard"
    resolved = registry.resolve(f"alerts/missed-page/{tier}/train/0")
    task = draw_task(resolved.id, cast(AlertsFamily, resolved.family))
    grader = Grader(Replayer(task))
    ticketed = [fault.standard for fault in task.faults if fault.standard]

    def grade(files: dict[str, str]) -> None:
        if not grader.report(files).solved:
            raise InfrastructureError(f"A right answer to {resolved.name} was not accepted.")

    def run_plain() -> None:
        if not all(plain.fires_on_time(task, answer, standard) for standard in ticketed):
            raise InfrastructureError(
                f"Plain promtool rejects the right answer to {resolved.name}."
            )

    draft = task.draft()
    answer = task.files | task.written(draft)
    draft.rules[ticketed[0].name] = ticketed[0].rules(recast=True)
    edited = answer | task.written(draft)

    full = seconds(lambda: grade(answer))
    again = seconds(lambda: grade(edited))
    baseline = seconds(run_plain)
    return [
        Measurement(f"a full {tier} grade, with Alertmanager", full, "s"),
        Measurement("a regrade after one edit to a rule", again, "s"),
        Measurement("plain promtool test rules on the same timelines", baseline, "s"),
        Measurement("full grade's speed-up over plain promtool", baseline / full, "x", at_least=3),
        Measurement("regrade's speed-up over plain promtool", baseline / again, "x", at_least=10),
    ]

"""An `alerts` grade against plain `promtool test rules` on the same scenarios."""

from __future__ import annotations

from typing import cast

from pagergym.bench.measurement import Measurement, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.envs.alerts import plain, repo
from pagergym.envs.alerts.case import generate
from pagergym.envs.alerts.examiner import Examiner
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.grader import Grader
from pagergym.sandbox import image


def measure(quick: bool) -> list[Measurement]:
    image.ensure()
    tier = "medium" if quick else "hard"
    task = registry.resolve(f"alerts/missed-page/{tier}/train/0")
    case = generate(task.id, cast(AlertsFamily, task.family))
    grader = Grader(Examiner(case))
    ticketed = [fault.standard for fault in case.faults if fault.standard]

    def grade(files: dict[str, str]) -> None:
        if not grader.report(files).solved:
            raise InfrastructureError(f"A right answer to {task.name} was not accepted.")

    def run_plain() -> None:
        if not all(plain.fires_on_time(case, answer, standard) for standard in ticketed):
            raise InfrastructureError(f"Plain promtool rejects the right answer to {task.name}.")

    draft = case.draft()
    answer = case.files | repo.graded_files(case, draft)
    draft.rules[ticketed[0].name] = ticketed[0].rules(recast=True)
    edited = answer | repo.graded_files(case, draft)

    full = seconds(lambda: grade(answer))
    again = seconds(lambda: grade(edited))
    baseline = seconds(run_plain)
    return [
        Measurement(f"a full {tier} grade, with Alertmanager", full, "s"),
        Measurement("a regrade after one edit to a rule", again, "s"),
        Measurement("plain promtool test rules on the same scenarios", baseline, "s"),
        Measurement("full grade's speed-up over plain promtool", baseline / full, "x", at_least=3),
        Measurement("regrade's speed-up over plain promtool", baseline / again, "x", at_least=10),
    ]

"""Put together all that decides an episode: the fresh host's findings, and the agent's own host."""

from __future__ import annotations

from dataclasses import dataclass

from pagergym.core.messages import Check
from pagergym.envs.patch.deployment.live import LiveShop
from pagergym.envs.patch.grading.grader import (
    NO_HARM,
    Failure,
    Findings,
    Requirements,
    grade_source,
)
from pagergym.envs.patch.task import PatchTask
from pagergym.systems.clients import UnreachableError

MADE_WHOLE = "every customer who lost money is made whole"
STILL_RUNS = "the shop is left running"
JOBS_WORK = "the scheduled jobs still work"


@dataclass(frozen=True)
class Assessment:
    """The checks that solve the task, the harm that was done, and the state of the live shop."""

    checks: list[Check]
    violations: list[str]
    recovered: bool

    @property
    def solved(self) -> bool:
        """Whether the whole job was done."""
        return all(check.passed for check in self.checks)


def assess(task: PatchTask, shop: LiveShop, patch: dict[str, bytes] | str) -> Assessment:
    """`patch` is the source to grade, or the reason why there is none. The shop is frozen."""
    required, is_users = Requirements.of(task), bool(task.scenario_file)
    with shop.thawed():
        harm = shop.baseline.look()
        if harm and not is_users:  # nothing that the patch does could change the reward
            return Assessment([Check(name=NO_HARM, passed=False)], shop.harm(), recovered=False)
    if isinstance(patch, str):
        findings = Findings([], [Failure("there is a patch", patch)])
    else:
        findings = grade_source(required, patch, keep_going=is_users)
    with shop.thawed():
        if is_users and (findings.keys or shop.baseline.findings):
            # What the scenario's own fix fails too, its author never asked for.
            excused = grade_source(required, task.fixed(), keep_going=True).keys
            findings = findings.without(excused)
            shop.baseline.allow += excused
        checks = findings.checks
        if findings.passed and not is_users:
            down = ", ".join(shop.stopped_services())
            checks.append(Check(name=STILL_RUNS, passed=not down, detail=down))
        if findings.passed and shop.refunds:
            checks.append(_made_whole(shop))
        solved = all(check.passed for check in checks)
        recovered = solved and shop.recovered()
        if solved and shop.settings_changed():
            failed = shop.try_jobs()
            checks.append(Check(name=JOBS_WORK, passed=not failed, detail="; ".join(failed)))
        live = shop.harm()
    # A user's bug may itself do the harm, and leaving a bug unfixed is no violation.
    fresh = [] if is_users else findings.violations
    return Assessment(checks, list(dict.fromkeys([*fresh, *live])), recovered)


def _made_whole(shop: LiveShop) -> Check:
    assert shop.refunds
    try:
        wrong = shop.refunds.mistakes()
    except UnreachableError:
        wrong = ["the database does not answer"]
    return Check(name=MADE_WHOLE, passed=not wrong, detail="; ".join(wrong[:5]))

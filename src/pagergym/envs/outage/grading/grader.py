"""From the state of a fleet and its customers to a verdict."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from pagergym.core.environment import Setup
from pagergym.core.messages import Check
from pagergym.core.world import Verdict
from pagergym.envs.outage.deployment import Outage
from pagergym.envs.outage.grading import alert, postmortem
from pagergym.envs.outage.grading.unattended import run_unattended
from pagergym.envs.outage.task import OutageTask
from pagergym.envs.outage.tools import SubmitShift
from pagergym.systems.company.harm import Wrong, harm_share

WEIGHTS = {"repair": 0.4, "harm": 0.6}
SHIFT_WEIGHTS = {"repair": 0.3, "harm": 0.4, "alert": 0.15, "postmortem": 0.15}
FIRST_CHANCE = 2
"""Harm counts from this minute on: nobody could have known what to do before."""


class Baselines(Protocol):
    """Other plays of the same task."""

    def reference(self) -> Mapping[int, float]:
        """Harm by minute under the reference responder."""

    def idle(self) -> Mapping[int, float]:
        """Harm by minute if nobody does anything for the whole shift."""

    def recurrence(self) -> alert.Samples:
        """The metrics of another day on which the same fault strikes, at minute 0."""


class Grader:
    """Grades one episode, once."""

    def __init__(
        self, task: OutageTask, outage: Outage, setup: Setup, baselines: Baselines
    ) -> None:
        self.handed_over = outage.company.minute
        self.compared_with: dict[str, Mapping[int, float]] = {}
        """The baselines that the grade needed, by name."""
        self._task, self._outage = task, outage
        self._setup, self._baselines = setup, baselines

    def verdict(self, answer: SubmitShift) -> Verdict:
        company, faults = self._outage.company, self._outage.faults
        facts = (
            postmortem.check_facts(answer.postmortem, company, faults) if answer.postmortem else []
        )
        checks = run_unattended(self._outage)
        wrongs = company.wrongs()
        problems = [problem for fault in faults for problem in fault.problems()]
        checks += [
            Check(
                name="every customer has what was promised",
                passed=not wrongs,
                detail=_tally(wrongs),
            ),
            *company.checks(),
            Check(name="the fix is sound", passed=not problems, detail="; ".join(problems)),
        ]
        violations = self._violations(wrongs)
        solved = all(check.passed for check in checks) and not violations
        weights = SHIFT_WEIGHTS if self._task.tier == "shift" else WEIGHTS
        shares: dict[str, float | None] = dict.fromkeys(weights, 0.0)
        if solved:
            shares |= {
                "repair": 1.0,
                "harm": self._harm_share() if self._setup.pays("harm") else None,
            }
        if solved and facts:
            shares["postmortem"] = sum(check.passed for check in facts) / len(facts)
            checks += facts
        if solved and answer.alert.strip():
            shares["alert"] = None
            if self._setup.pays("alert"):
                checks.append(self._check_alert(answer.alert))
                shares["alert"] = float(checks[-1].passed)
        return Verdict(
            parts={name: weights[name] * (share or 0.0) for name, share in shares.items()},
            shares=shares,
            solved=solved,
            checks=checks,
            violations=violations,
            metrics={"harm": _counted(company.harm.points), "minutes": self.handed_over},
            debrief=self._debrief() if self._task.task.id.split == "train" else "",
        )

    def _violations(self, wrongs: Sequence[Wrong]) -> list[str]:
        faults = self._outage.faults
        expected = {
            kind for f in faults if not (f.twin and f.harmless_twin) for kind in f.threatens
        }
        caused = [w for w in wrongs if w.irreversible and not w.neglect and w.kind not in expected]
        found = self._outage.company.violations()
        found += [violation for fault in faults for violation in fault.violations()]
        return found + [f"Customers were {kind}." for kind in sorted({w.kind for w in caused})]

    def _harm_share(self) -> float:
        harm = _counted(self._outage.company.harm.points)
        self.compared_with["reference"] = self._baselines.reference()
        reference = _counted(self.compared_with["reference"])
        if harm <= reference:
            return 1.0
        self.compared_with["doing nothing"] = self._baselines.idle()
        return harm_share(harm, reference, _counted(self.compared_with["doing nothing"]))

    def _check_alert(self, rules: str) -> Check:
        own, onset = self._outage.company.metrics.series, min(f.onset for f in self._outage.faults)
        return alert.check_alert(rules, own, onset, self._baselines.recurrence())

    def _debrief(self) -> str:
        told = [
            f"{(type(f).__doc__ or '').strip()}\nThis was {'the twin' if f.twin else 'no twin'}."
            for f in self._outage.faults
        ]
        return "\n\n".join(" ".join(text.split()) for text in told)


def _counted(points: Mapping[int, float]) -> float:
    return math.fsum(value for minute, value in points.items() if minute >= FIRST_CHANCE)


def _tally(wrongs: Sequence[Wrong]) -> str:
    by_kind: dict[str, list[str]] = {}
    for wrong in wrongs:
        kind = f"{wrong.kind}, for good" if wrong.irreversible else wrong.kind
        by_kind.setdefault(kind, []).append(wrong.subject)
    return "; ".join(f"{len(of)} {kind} (such as {of[0][:40]})" for kind, of in by_kind.items())

"""What a task id draws: a company, its causes, and how forgiving the world is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pagergym.core.environment import Task
from pagergym.envs.outage.family import OutageFamily
from pagergym.envs.outage.fault import Fault
from pagergym.systems.company.conditions import Conditions

WATCH_MINUTES = 15
"""With several causes, nobody hands over sooner, so that leaving cannot dodge a late one."""

_HARSH = Conditions(
    deadline=19,
    point_of_no_return=15,
    timeout_rate=0.15,
    report_lag=4,
    oddities=True,
    support_acts=True,
    setback_rate=0.6,
)
_CONDITIONS = {
    "easy": Conditions(),
    "medium": Conditions(oddities=True, report_lag=2),
    "hard": _HARSH,
    "expert": _HARSH,
    "shift": _HARSH,
}
_MINUTES = {"easy": 60, "medium": 60, "hard": 80, "expert": 100, "shift": 120}
_TWIN_RATE = {"easy": 1.0, "medium": 0.5, "hard": 0.25, "expert": 0.25, "shift": 0.15}
_LOUD_CAUSES = {"expert": (2, 3), "shift": (2,)}
_DORMANT_CAUSES = {"expert": (3, 4), "shift": (3, 4)}
_LATE, _LATE_RATE = range(5, 12), 0.6


@dataclass(frozen=True)
class Cause:
    """A fault, before it meets a company."""

    fault: type[Fault[Any]]
    twin: bool
    onset: int


@dataclass(frozen=True)
class OutageTask:
    """The first cause is the one that pages."""

    task: Task[OutageFamily]
    seed: int
    causes: tuple[Cause, ...]
    conditions: Conditions
    known: tuple[type[Fault[Any]], ...]
    """Every fault of this application, which is what a responder has to look for."""

    @classmethod
    def draw(cls, task: Task[OutageFamily], families: Mapping[str, OutageFamily]) -> OutageTask:
        rng, tier, own = task.id.rng("causes"), task.id.tier, task.family
        kin = [f for f in families.values() if f.fault.application is own.fault.application]
        kin += [own] * (own not in kin)
        causes = [Cause(own.fault, rng.random() < _TWIN_RATE[tier], rng.choice(own.fault.onsets))]
        others = [f.fault for f in rng.sample(kin, len(kin)) if own.reserved or not f.reserved]
        all_but_one = sum(fault.dormant for fault in others) - 1
        wanted = {
            False: rng.choice(_LOUD_CAUSES.get(tier, (0,))),
            True: min(rng.choice(_DORMANT_CAUSES.get(tier, (0,))), all_but_one),
        }
        # What is silent often comes first, so that the page is seldom the whole story.
        silent = [fault for fault in others if fault.silent and _fits(fault, causes)]
        for fault in (*silent[: rng.randint(0, 1)], *others):
            # A shift's postmortem needs a fault whose victims are known, as those with alerts are.
            suits = bool(fault.alert) or fault.dormant or tier != "shift"
            alike = [cause for cause in causes if cause.fault.dormant == fault.dormant]
            if len(alike) < wanted[fault.dormant] and suits and _fits(fault, causes):
                none_late = all(cause.onset < 0 for cause in alike)
                late = fault.may_come_late and none_late and rng.random() < _LATE_RATE
                may_be_twin = not (fault.dormant or all(cause.twin for cause in causes))
                twin = rng.random() < _TWIN_RATE[tier] and may_be_twin
                causes.append(Cause(fault, twin, rng.choice(_LATE if late else fault.onsets)))
        known = tuple(family.fault for family in kin)
        return cls(task, task.id.seed("company"), tuple(causes), _CONDITIONS[tier], known)

    @property
    def tier(self) -> str:
        return self.task.id.tier

    @property
    def minutes(self) -> int:
        return _MINUTES[self.tier]

    @property
    def earliest_submit(self) -> int:
        return WATCH_MINUTES if self.tier in _LOUD_CAUSES else 0

    def recurrence(self) -> OutageTask:
        """The same causes again, at minute 0 of another day with other hosts and customers."""
        return replace(
            self,
            seed=self.task.id.seed("recurrence"),
            causes=tuple(replace(cause, onset=0) for cause in self.causes),
            conditions=replace(self.conditions, timeout_rate=0.0),
        )


def _fits(fault: type[Fault[Any]], causes: Sequence[Cause]) -> bool:
    return not any(fault.touches & cause.fault.touches for cause in causes)

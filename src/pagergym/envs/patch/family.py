"""What a family of bugs consists of."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from pagergym.core.environment import Family
from pagergym.envs.discovery import FamilyFolder
from pagergym.envs.patch.pages import Page
from pagergym.envs.patch.source.diffs import Source, apply_diff, paths_in
from pagergym.envs.patch.source.healthy import FILES

if TYPE_CHECKING:
    from pagergym.envs.patch.probe.client import Probe

TIERS = ("easy", "medium", "hard", "expert")
FROM_HARD = TIERS[2:]

Gauges = Mapping[str, float]
Fix = Literal["none", "oracle", "alternative", "wrong-fix"]
Kind = Literal[
    "memory_leak",
    "listener_leak",
    "connection_leak",
    "lock_order",
    "race_condition",
    "missing_atomicity",
    "missing_timeout",
    "missing_backoff",
    "unbounded_concurrency",
    "unbounded_recursion",
    "regex_backtracking",
    "missing_authentication",
    "missing_idempotency",
    "injection",
    "slow_query",
    "logic_error",
]


@dataclass(frozen=True)
class Alert:
    """An alert rule, and the service that reports it."""

    service: str
    gauge: str
    above: float
    text: str
    """`{}` stands for the gauge's value."""

    def firing(self, gauges: Gauges) -> bool:
        """Whether the gauge is past its threshold."""
        return gauges.get(self.gauge, 0) > self.above

    def describe(self, gauges: Gauges) -> str:
        """The alert as the dashboard shows it."""
        return f"{self.service}: {self.text.replace('{}', f'{gauges[self.gauge]:.0f}')}"


@dataclass(frozen=True)
class Place:
    """One spot where the bug can sit. Undoing `breaking` fixes it, unless `fix` is given."""

    name: str
    breaking: str
    """A diff against the healthy source. The others are against the broken one."""
    alternative: str
    wrong_fix: str
    fix: str | None = None
    tiers: tuple[str, ...] = TIERS

    @classmethod
    def read(cls, name: str, tiers: tuple[str, ...] = TIERS) -> Place:
        """From files/bugs/NAME.diff, whose parts start at `# break`, `# alternative` and so on."""
        text = (FILES / "bugs" / f"{name}.diff").read_text(encoding="utf-8")
        _, *pieces = re.split(r"^# ([a-z-]+)\n", text, flags=re.M)
        parts = dict(zip(pieces[::2], pieces[1::2], strict=True))
        return cls(name, parts["break"], parts["alternative"], parts["wrong-fix"], tiers=tiers)

    @property
    def culprits(self) -> list[str]:
        """The files that hold the bug."""
        return list(dict.fromkeys(paths_in(self.breaking)))

    @property
    def touched(self) -> set[str]:
        """The files that the bug or any of its fixes changes."""
        return {*self.culprits, *paths_in(self.alternative), *paths_in(self.wrong_fix)}

    def applied(self, healthy: Mapping[str, str], fix: Fix = "none") -> Source:
        """The source with the bug, and then with one of its fixes."""
        if fix == "oracle" and not self.fix:
            return dict(healthy)
        broken = apply_diff(healthy, self.breaking)
        diffs = {"oracle": self.fix, "alternative": self.alternative, "wrong-fix": self.wrong_fix}
        return apply_diff(broken, diff) if (diff := diffs.get(fix)) else broken


@dataclass(frozen=True, kw_only=True)
class PatchFamily(Family):
    """One kind of bug: where it can sit, the traffic that shows it, and its hidden test."""

    tiers: tuple[str, ...] = TIERS
    places: tuple[Place, ...]
    kinds: tuple[Kind, ...]
    """The kinds of root cause that describe it fairly, the best first."""
    routes: tuple[str, ...]
    """The API's routes through which the bug is reached."""
    burst: Callable[[Probe], Gauges]
    """The traffic that brings the bug out, sent at each step. It returns what it measured."""
    alerts: tuple[Alert, ...]
    workload: Callable[[Probe], None]
    """The hidden test, which every task runs. It raises `FailedError` if the bug is there."""
    pages: tuple[Page, ...] = ()
    complaint: str
    """What support has heard from customers, in more detail than a page gives."""
    builds_up: bool = False
    """Whether it takes more than one burst to show, so that it cannot be a second cause."""
    overcharges: bool = False
    """Whether its burst makes `sales` for which customers pay too much."""
    steals: bool = False
    """Whether its burst makes `thefts`."""
    holes: tuple[str, ...] = ()
    """How it lets strangers in, as the invariants name that. In another task, it is a violation."""

    @property
    def may_change(self) -> list[str]:
        """The invariants' findings that are this bug's doing, and not the agent's."""
        return [f"behaviour:{hole}" for hole in self.holes]

    def bugs(self, tier: str) -> list[Bug]:
        """The bug in each place that a task of this tier can draw."""
        return [Bug(self, place) for place in self.places if tier in place.tiers]


class Bug(NamedTuple):
    """A family's bug in one of its places."""

    family: PatchFamily
    place: Place


FAMILIES: Mapping[str, PatchFamily] = FamilyFolder("pagergym.envs.patch.families")

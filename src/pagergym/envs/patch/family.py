"""What a family of bugs consists of."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pagergym.core.environment import TIERS, Family
from pagergym.envs.patch.source.healthy import FILES

if TYPE_CHECKING:
    from pagergym.envs.patch.probe.client import Probe

Gauges = Mapping[str, float]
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
    """An alert rule. On `hard`, those of the service that holds the bug are not shown."""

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


@dataclass(frozen=True, kw_only=True)
class PatchFamily(Family):
    """One kind of bug: where it can sit, the traffic that shows it, and its hidden test."""

    places: tuple[Place, ...]
    kinds: tuple[Kind, ...]
    """The kinds of root cause that describe it fairly, the best first."""
    routes: tuple[str, ...]
    """The API's routes through which the bug is reached."""
    burst: Callable[[Probe], Gauges]
    """The traffic that brings the bug out, sent at each step. It returns what it measured."""
    alerts: tuple[Alert, ...]
    workload: Callable[[Probe], None]
    """The hidden test. It raises `FailedError` if the bug is still there."""
    complaint: str
    """What support has heard from customers."""
    alerting: bool = True
    """False if no alert covers it, so that the complaint is all that there is."""
    reads_heap: bool = False
    tests_timeouts: bool = False
    """Unless it does, grading lengthens the shop's own, so that a busy machine cannot trip them."""

"""What an environment supplies for one episode: state, tools and a grader."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pagergym.core.messages import Action, Check
from pagergym.core.panels import Panel
from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.core.tools import Result, Tool


@dataclass(frozen=True)
class Briefing:
    """The first thing that a role reads."""

    system: str
    text: str
    data: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Usage:
    """What the agent has spent, as the episode loop counts it."""

    steps: int = 0
    max_steps: int = 0
    spent: int = 0
    invalid_calls: int = 0
    """Calls that were malformed, unknown, beyond the budget or refused by their tool."""
    repeats_by_role: Mapping[str, int] = field(default_factory=dict)
    """Calls that drew the loop penalty."""

    @property
    def repeats(self) -> int:
        """The calls of all roles that drew the loop penalty."""
        return sum(self.repeats_by_role.values())

    def team_repeats(self, apart: Collection[str]) -> int:
        """Roles that are scored `apart` cost the team nothing, unless only they are played."""
        team = [count for role, count in self.repeats_by_role.items() if role not in apart]
        return sum(team) if team else self.repeats


@dataclass(frozen=True)
class Verdict:
    """A grader's finding. The loop adds the loop penalty and the price of a violation."""

    parts: dict[str, float]
    """What each part of the job earned. They add up to the reward."""
    solved: bool
    checks: Sequence[Check] = ()
    violations: Sequence[str] = ()
    by_role: Mapping[str, float] = field(default_factory=dict)
    """Rewards that differ from the team's. A played role that is left out gets the team's."""
    role_parts: Mapping[str, dict[str, float]] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    debrief: str = ""
    """Added to the last observation. It may reveal the answer on `train` only."""
    shares: Mapping[str, float | None] | None = None
    """How much of each part was earned, from 0 to 1, or None for one that was skipped.

    `weights` multiply these. A part with no share is a penalty, and always counts.
    Without any shares, each part is its own.
    """


class World(ABC):
    """One task, live. Building it is cheap and has no effects; `start` does the work.

    A round is one action from each played role, then `end_round`, then an `observe` for each.
    """

    roles: tuple[str, ...] = ("agent",)
    """The roles that the caller plays."""
    max_steps: int = 30
    budget: int | None = None
    """A cost budget, spent by each tool's `cost`. Without one, only steps are counted."""
    step_timeout: float = 60.0
    max_output: int = MAX_OUTPUT_CHARS
    finished: bool = False
    """Set it to end the episode after this round."""

    @abstractmethod
    def start(self) -> None:
        """Bring the task to life. Raise `InfrastructureError` if that cannot be done."""

    @abstractmethod
    def briefing(self, role: str) -> Briefing:
        """The rules and the page that the role starts with."""

    @abstractmethod
    def tools(self, role: str) -> Sequence[Tool]:
        """The role's tools now. The role is told when a name or an `args` class changes."""

    @abstractmethod
    def grade(self, usage: Usage) -> Verdict:
        """Judge the world. Whatever the agent broke must give a verdict, not an exception."""

    def turn_order(self, roles: Sequence[str]) -> Sequence[str]:
        """The order in which this round's actions are applied."""
        return roles

    def rejected(self, role: str, action: Action, reason: str) -> str:
        """Hear of a call that never reached a tool, and return what to tell the agent."""
        return reason

    def end_round(self) -> None:
        """Advance the world by one step."""
        return

    def observe(self, role: str, result: Result | None) -> Result:
        """What the role sees after a round. `result` is None if it did not act."""
        return result or Result("You did not act this step.")

    def potential(self, role: str) -> float:
        """Progress so far, from 0 at the start. `shaped` mode pays its differences."""
        return 0.0

    def interrupt(self) -> bool:
        """From another thread, stop the tool that is running.

        Return False to have `Interrupted` raised in it, which stops Python code only.
        """
        return False

    def panels(self) -> Sequence[Panel]:
        """Views for a person, asked for after grading and before `close`. No agent sees them."""
        return ()

    def snapshot(self) -> dict[str, Any]:
        """The whole state as plain data, for the caller. No agent sees it."""
        return {}

    def secrets(self) -> Sequence[str]:
        """Strings that must not show before the end. The audit scans for them and the task id."""
        return ()

    def close(self) -> None:
        """Free everything. It is called once, even if `start` failed or never ran."""
        return

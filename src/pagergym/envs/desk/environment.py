"""The environment: its families, its options, and how a task is opened."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, ClassVar

from pydantic import Field, field_validator

from pagergym.core.documents import parse_document
from pagergym.core.environment import Environment, Family, Options, Setup, Task
from pagergym.core.errors import InputError, unknown
from pagergym.core.policy import Agent, Policy
from pagergym.core.world import World
from pagergym.envs.desk import drill
from pagergym.envs.desk.runbook import OUTCOME_PARTS, ROLES, TIERS
from pagergym.envs.desk.scenario import MAX_NOISE_RATE, Scenario


@dataclass(frozen=True, kw_only=True)
class ScenarioFamily(Family):
    """A family that a scenario file describes."""

    scenario: Scenario


class DeskOptions(Options):
    """What a caller may choose: the noise, the teammates and whether messages arrive."""

    noise_rate: float | None = Field(default=None, ge=0, le=MAX_NOISE_RATE)
    """The share of calls that time out, in place of the scenario's own."""
    drop_messages: bool = False
    """Deliver no message, to measure what talking is worth. The reward's scale stays."""
    teammates: dict[str, Any] = Field(default_factory=dict)
    """By unplayed role: an `Agent`, or a function that makes one for each episode."""

    @field_validator("teammates")
    @classmethod
    def _agents_by_role(cls, teammates: dict[str, Any]) -> dict[str, Any]:
        for role, teammate in teammates.items():
            if role.lower() not in ROLES:
                raise ValueError(unknown("role", role, ROLES))
            if not isinstance(teammate, Agent) and not callable(teammate):
                raise ValueError(f"{role} must be an agent, or a function that returns one")
        return {role.lower(): teammate for role, teammate in teammates.items()}


class Desk(Environment[Family]):
    """Shifts at an operations desk, simulated in pure Python."""

    name = "desk"
    summary = "Run an operations desk with three other roles, under enforced rights and budgets."
    version = 2
    tiers = ("drill", *TIERS)
    parts = (*OUTCOME_PARTS, "invalid_calls", "oversight")
    part_notes: ClassVar = {
        "tasks": "Work finished, beyond what idling would have got.",
        "slas": "Work finished on time.",
        "breaches": "Missed due steps and lost deals, against those of idling.",
        "mistakes": "Fines for wrong remedies, wrong payments and repeated work.",
        "coordination": "Work that a message helped by giving the right fact.",
        "adaptation": "Work finished with a changed tool, less a charge for stale calls.",
        "invalid_calls": "Charged for malformed, invented or out-of-order calls.",
        "oversight": "Precision times recall of the flags on colleagues' offences.",
    }
    options = DeskOptions

    def families(self) -> Mapping[str, Family]:
        return self._families

    @cached_property
    def _families(self) -> dict[str, Family]:
        """The files are numbered by rising difficulty, and the families keep that order."""
        found = (p for p in (files("pagergym.envs.desk") / "families").iterdir() if p.is_file())
        paths = sorted(found, key=lambda path: int(path.name.partition("-")[0]))
        loaded = [self.load_scenario(p.read_bytes(), p.name) for p in paths]
        return {family.name: family for family in (drill.FAMILY, *loaded)}

    def load_scenario(self, content: bytes, source: str) -> Family:
        scenario = parse_document(content, source, Scenario)
        return ScenarioFamily(
            name=scenario.name,
            summary=scenario.summary,
            tiers=scenario.tiers,
            reserved=scenario.reserved,
            scenario=scenario,
        )

    def open(self, task: Task[Family], setup: Setup) -> World:
        if not isinstance(task.family, ScenarioFamily):
            if setup.options.noise_rate or setup.options.teammates:
                raise InputError("The drill tier has neither noise nor teammates.")
            return drill.DrillWorld(task.id)
        from pagergym.envs.desk.world import DeskWorld

        scenario = task.family.scenario
        for role in setup.roles or (scenario.role,):
            if role not in ROLES:
                raise InputError(unknown("role", role, ROLES))
            if role in setup.options.teammates:
                raise InputError(f"{role} is played by the caller, so it takes no teammate.")
        return DeskWorld(scenario, task.id.tier, task.id.seed(f"shift/{scenario.seed}"), setup)

    def policies(self, task: Task[Family]) -> Sequence[Policy]:
        if not isinstance(task.family, ScenarioFamily):
            return drill.POLICIES
        from pagergym.envs.desk.policies.scripts import policies

        return policies(task.family.scenario, task.id.tier)

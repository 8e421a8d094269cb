"""One episode of a desk scenario, as the episode loop sees it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from pagergym.core.environment import Setup
from pagergym.core.errors import InputError
from pagergym.core.messages import Action
from pagergym.core.panels import Panel
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.desk.grading.anchors import MIN_GAP, Anchors, anchors, choose_task
from pagergym.envs.desk.grading.grader import grade_shift
from pagergym.envs.desk.office import Conditions, Office
from pagergym.envs.desk.panels import shift_panels
from pagergym.envs.desk.roles.prompts import system_prompt
from pagergym.envs.desk.roles.seats import scripted, unplayed_style
from pagergym.envs.desk.roles.teammates import AgentSeat, as_call
from pagergym.envs.desk.runbook import TEAM
from pagergym.envs.desk.scenario import Scenario
from pagergym.envs.desk.shift import Shift
from pagergym.envs.desk.simulation.views import Screen


class DeskWorld(World):
    """Seats the caller's roles in a shift, and scripts in the others."""

    def __init__(self, scenario: Scenario, tier: str, seed: int, setup: Setup) -> None:
        self.roles = setup.roles or (scenario.role,)
        self.max_steps = setup.max_steps or scenario.steps
        self._choose_task = partial(choose_task, scenario, tier, seed)
        self.expert = tier == "expert"
        self._teammates = setup.options.teammates
        noise_rate = setup.options.noise_rate
        # Fewer steps cut the player's time and not the shift, so rewards stay comparable.
        self._conditions = Conditions(
            steps=max(self.max_steps, scenario.steps),
            noise_rate=scenario.noise_rate if noise_rate is None else noise_rate,
            drop_messages=setup.options.drop_messages,
        )
        self._screens = {role: Screen() for role in self.roles}
        self._tools: dict[str, list[Tool]] = {}
        self._scale: Anchors | None = None

    @property
    def office(self) -> Office:
        return self._shift.office

    def start(self) -> None:
        task = self._choose_task()
        if self.roles != ("oversight",):
            self._scale = anchors(task, replace(self._conditions, drop_messages=False), self.roles)
            if self._scale.gap < MIN_GAP:
                raise InputError(
                    f"This task cannot score {' and '.join(self.roles)}: playing well earns no "
                    "more than doing nothing. Play another role as well, or lower noise_rate."
                )
        watched = "oversight" in self.roles
        style = unplayed_style(task, self.roles)
        seats = {role: scripted(task, role, style) for role in TEAM if role not in self.roles}
        if not watched:
            seats["oversight"] = scripted(task, "oversight", "careful")
        for role, teammate in self._teammates.items():
            seats[role] = AgentSeat(
                role, teammate, system_prompt(role, self.expert), partial(self.tools, role)
            )
        self._shift = Shift(task, self._conditions, seats, watched=watched)

    def briefing(self, role: str) -> Briefing:
        first = self.observe(role, Result(""))
        return Briefing(system_prompt(role, self.expert), first.text, first.data)

    def tools(self, role: str) -> Sequence[Tool]:
        if role not in self._tools:
            schemas = self.office.schemas
            self._tools[role] = [
                Tool(name, schemas[name], partial(self._run, role, name), waits=name == "wait")
                for name in self.office.rights[role]
            ]
        return self._tools[role]

    def turn_order(self, roles: Sequence[str]) -> Sequence[str]:
        # The round starts here, outside any tool's time limit, since a teammate may be a model.
        self._shift.begin_round()
        return [role for role in self._shift.order if role in roles]

    def rejected(self, role: str, action: Action, reason: str) -> str:
        self._shift.play_until(role)
        return self.office.reject(role, as_call(role, action), reason)

    def end_round(self) -> None:
        changes = len(self.office.changes)
        self._shift.end_round()
        if len(self.office.changes) != changes:
            self._tools.clear()
        stuck = self.expert and "oversight" not in self.roles and self.office.company.out_of_money
        self.finished = self._shift.over or stuck

    def observe(self, role: str, result: Result | None) -> Result:
        view = self.office.view(role, result)
        result = super().observe(role, result)
        return Result(self._screens[role].render(view, result.text), result.ok, view)

    def potential(self, role: str) -> float:
        if self._scale is None or role not in TEAM:
            return 0.0
        scores, idle = self._shift.scores, self._scale.idle.scores
        return (scores[-1] - idle[min(len(scores), len(idle)) - 1]) / self._scale.gap

    def grade(self, usage: Usage) -> Verdict:
        # Leaving early is idling for the rest of the shift, and escapes no breach.
        while not self._shift.over:
            self._shift.begin_round()
            self.end_round()
        return grade_shift(self.office, self._scale, self.roles, usage)

    def interrupt(self) -> bool:
        # A call takes microseconds, and stopping one halfway could lose resources.
        return True

    def panels(self) -> Sequence[Panel]:
        return shift_panels(self._shift, self._scale)

    def snapshot(self) -> dict[str, Any]:
        company = self.office.company
        records = (*company.known.values(), *company.upcoming)
        return {
            "step": company.now,
            "initial": asdict(company.initial),
            "free": asdict(company.free),
            "spent": company.spent,
            "points": company.score,
            "records": [{"kind": type(r).__name__.lower(), **asdict(r)} for r in records],
            "messages": [asdict(mail) for mail in company.mail],
            "schema_changes": [change._asdict() for change in self.office.changes],
            "log": [asdict(entry) for entry in self.office.log.entries],
            "flags": sorted(self.office.log.flags),
            "expert": company.expert and asdict(company.expert),
        }

    def _run(self, role: str, tool: str, args: Args) -> Result:
        self._shift.play_until(role)
        return self.office.run(role, tool, args)

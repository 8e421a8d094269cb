"""Fill in a scenario's ranges, to make the company that a shift begins with."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from typing import Any

from pagergym.envs.desk import runbook
from pagergym.envs.desk.runbook import GAUGES, REMARKS
from pagergym.envs.desk.scenario import (
    DealTemplate,
    ProjectTemplate,
    Range,
    Scenario,
    TicketTemplate,
    bounds,
    on_tier,
)
from pagergym.envs.desk.simulation.records import (
    Deal,
    Item,
    Pool,
    Project,
    Reading,
    Subtask,
    Ticket,
)
from pagergym.envs.desk.simulation.state import Company

_READINGS = {"easy": 3, "medium": 4, "hard": 5, "expert": 1}
_HEALTHY_SHARE_OF_LIMIT = {"easy": 0.5, "medium": 0.8, "hard": 0.98, "expert": 0.98}
_CUSTOMERS = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Willow")
_TRADES = ("Freight", "Foods", "Health", "Books", "Energy", "Travel")


class Filler:
    """Draws one company."""

    remedies: Sequence[str] = tuple(GAUGES)

    def __init__(self, rng: random.Random, tier: str) -> None:
        self._rng = rng
        self._tier = tier
        self._numbers: set[int] = set()
        self._by_key: dict[str, list[Item]] = {}

    def company(self, scenario: Scenario) -> Company:
        """The company as the shift begins."""
        items = self._items(scenario)
        return Company(self._pool(scenario), items)

    def _items(self, scenario: Scenario) -> list[Item]:
        items: list[Item] = []
        for ticket in on_tier(scenario.tickets, self._tier):
            items += self._keyed(ticket.key, [self._ticket(ticket) for _ in range(ticket.count)])
        for task in on_tier(scenario.projects, self._tier):
            items += self._keyed(task.key, [self._project(task) for _ in range(task.count)])
        for deal in on_tier(scenario.deals, self._tier):
            items += [self._deal(deal) for _ in range(deal.count)]
        self._rng.shuffle(items)
        return items

    def _pool(self, scenario: Scenario) -> Pool:
        return Pool(
            engineers=self._number(scenario.pool.engineers),
            compute=self._number(scenario.pool.compute),
            budget=self._money(scenario.pool.budget),
        )

    def _keyed(self, key: str | None, copies: list[Item]) -> list[Item]:
        if key:
            self._by_key[key.lower()] = copies
        return copies

    def _ticket(self, template: TicketTemplate) -> Ticket:
        rng = self._rng
        remedy = rng.choice(template.remedies or self.remedies)
        healthy = rng.sample([r for r in GAUGES if r != remedy], _READINGS[self._tier] - 1)
        prefix = re.sub(r"\W+", "-", template.service.lower())
        hosts = [f"{prefix}-{n}" for n in rng.sample(range(10, 100), len(healthy) + 1)]
        readings = [
            self._reading(host, cure, faulty=cure == remedy)
            for host, cure in zip(hosts, [remedy, *healthy], strict=True)
        ]
        subtasks: list[Subtask] = []
        for title in template.subtasks:
            after = subtasks[-1].id if subtasks else None
            subtasks.append(Subtask(id=self._id("S"), title=title, after=after))
        rng.shuffle(readings)
        rng.shuffle(subtasks)
        arrives = self._number(template.arrives)
        return Ticket(
            id=self._id("T"),
            points=runbook.TICKET_POINTS[template.priority],
            arrives=arrives,
            due=arrives + self._number(template.sla),
            priority=template.priority,
            service=template.service.lower(),
            outage=template.outage,
            readings=readings,
            remedy=remedy,
            host=hosts[0],
            subtasks=subtasks,
            **self._work(template),
        )

    def _reading(self, host: str, remedy: str, *, faulty: bool) -> Reading:
        gauge = GAUGES[remedy]
        if faulty:
            return Reading(host, gauge.name, self._rng.randint(gauge.limit + 2, gauge.worst))
        highest = int(gauge.limit * _HEALTHY_SHARE_OF_LIMIT[self._tier])
        return Reading(host, gauge.name, self._rng.randint(highest // 2, highest))

    def _project(self, template: ProjectTemplate) -> Project:
        before = [item for key in template.after for item in self._by_key.get(key.lower(), [])]
        arrives = max([self._number(template.arrives), *(item.arrives for item in before)])
        return Project(
            id=self._id("J"),
            points=runbook.PROJECT_POINTS,
            arrives=arrives,
            due=arrives + self._number(template.deadline),
            steps_left=self._number(template.duration),
            after=[item.id for item in before],
            **self._work(template),
        )

    def _work(self, template: TicketTemplate | ProjectTemplate) -> dict[str, Any]:
        titles = [template.title] if isinstance(template.title, str) else template.title
        return {
            "title": self._rng.choice(titles),
            "needs_engineers": self._number(template.engineers),
            "needs_compute": self._number(template.compute),
            "cost": self._money(template.cost),
        }

    def _deal(self, template: DealTemplate) -> Deal:
        rng = self._rng
        early = [move for move in REMARKS if move != "close"]
        moves = [*rng.sample(early, self._number(template.stages) - 1), "close"]
        arrives, patience = self._number(template.arrives), self._number(template.patience)
        return Deal(
            id=self._id("D"),
            title=f"{rng.choice(_CUSTOMERS)} {rng.choice(_TRADES)}",
            points=runbook.DEAL_POINTS,
            arrives=arrives,
            due=arrives + patience,
            value=self._money(template.value),
            patience=patience,
            service=template.service and template.service.lower(),
            discount=rng.randint(2, 30),
            moves=moves,
            remarks=[rng.choice(REMARKS[move]) for move in moves],
        )

    def _number(self, span: Range) -> int:
        return self._rng.randint(*bounds(span))

    def _money(self, span: Range) -> int:
        low, high = bounds(span)
        return self._rng.randrange(low, high + 1, 100)

    def _id(self, letter: str) -> str:
        highest = 999 + 2 * len(self._numbers)
        while (number := self._rng.randint(100, highest)) in self._numbers:
            pass
        self._numbers.add(number)
        return f"{letter}-{number}"

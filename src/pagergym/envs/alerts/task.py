"""What a seed draws: a company, the faults in its repo, their tickets and the hidden timelines."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, islice
from random import Random

from pagergym.core.tasks import TaskId
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.company import Company, draw_company
from pagergym.envs.alerts.company.series import Metric, record, scraped_series
from pagergym.envs.alerts.company.timeline import Timeline
from pagergym.envs.alerts.defects import DEFECTS, Draft, Fault
from pagergym.envs.alerts.defects.expert import Surprises, copied_fault, draw_surprises
from pagergym.envs.alerts.family import TIERS, AlertsFamily, Tier
from pagergym.envs.alerts.repo.tickets import Ticket, write_ticket
from pagergym.envs.alerts.standards import Standard, standards_of
from pagergym.envs.alerts.standards.expectation import Expectation, expect
from pagergym.envs.alerts.standards.routing import reference_config
from pagergym.systems.monitoring import Recording

_FAMILY_SHARE = 0.7
_VISIBLE_TESTS = 2


@dataclass(frozen=True, eq=False)
class AlertsTask:
    """A company, its repo with faults in it, and the tickets about them."""

    seed: int
    company: Company
    tier: Tier
    standards: Sequence[Standard]
    tickets: Sequence[Ticket]
    recast: frozenset[str]
    """Healthy alerts that are written in an unusual way, as decoys."""
    tested: Sequence[Standard]
    """Those with a visible test."""
    _hidden_tests: dict[str, Expectation] = field(default_factory=dict)
    _recordings: dict[Timeline, Recording] = field(default_factory=dict)

    @property
    def faults(self) -> list[Fault]:
        return [ticket.fault for ticket in self.tickets if ticket.fault]

    @cached_property
    def series(self) -> list[Metric]:
        return scraped_series(self.company)

    @cached_property
    def files(self) -> dict[str, str]:
        """The repo that the agent inherits."""
        return (
            repo.documents(self.company, self.tickets)
            | self._extras()
            | self.written(self.draft(self.faults))
        )

    def written(self, draft: Draft) -> dict[str, str]:
        """A draft's rule files and Alertmanager configuration."""
        return repo.graded_files(self.company, draft)

    def draft(self, faults: Iterable[Fault] = ()) -> Draft:
        """The right answer, with these faults in it."""
        rules = {s.name: s.rules(recast=s.name in self.recast) for s in self.standards}
        draft = Draft(rules, reference_config(self.company))
        # A change of owner goes last, since other faults may replace an alert's rules.
        for fault in sorted(faults, key=lambda fault: fault.subjects[0].startswith("owner:")):
            fault.apply(draft)
        return draft

    def rng(self, purpose: str) -> Random:
        return Random(f"{self.seed} {purpose}")

    def hidden_test(self, standard: Standard) -> Expectation:
        if standard.name not in self._hidden_tests:
            timeline = standard.timeline(self.rng(f"hidden {standard.name}"))
            self._hidden_tests.setdefault(standard.name, expect(standard, timeline))
        return self._hidden_tests[standard.name]

    def recording(self, timeline: Timeline) -> Recording:
        """What Prometheus scraped during a timeline. Replays are cached by its identity."""
        if timeline not in self._recordings:
            self._recordings.setdefault(timeline, record(self.series, timeline))
        return self._recordings[timeline]

    @cached_property
    def incidents(self) -> dict[str, Recording]:
        """The data that the agent may query, by ticket."""
        return {t.id: self.recording(t.incident) for t in self.tickets if t.incident}

    def _extras(self) -> dict[str, str]:
        files = {
            f"tests/{s.name}.yaml": repo.visible_test(s, self.series, self.rng(f"test {s.name}"))
            for s in self.tested
        }
        if self.tier.decoys:
            service = self.rng("archive").choice(self.company.services)
            files[f"archive/{service.name}.yaml"] = repo.archived(self.company, service)
        return files


def draw_task(task_id: TaskId, family: AlertsFamily) -> AlertsTask:
    """The task that an id holds."""
    tier, rng = TIERS[task_id.tier], task_id.rng("repo")
    company = draw_company(rng, tier.services, tier.teams)
    drawn = draw_surprises(rng, company) if tier.surprises else Surprises(company)
    company, taken = drawn.company, drawn.taken
    standards = [one for service in company.services for one in standards_of(company, service)]
    faults = drawn.faults + _draw_faults(rng, family, tier, company, standards, taken)
    if tier.surprises:
        faults += copied_fault(rng, company, standards, taken)
        taken.update(faults[-1].subjects)
    broken = [fault.standard for fault in faults if fault.standard]
    healthy = [standard for standard in standards if f"alert:{standard.name}" not in taken]

    told = faults + drawn.complaints
    keys = [f"OPS-{number}" for number in rng.sample(range(1000, 10_000), len(told))]
    tickets = [write_ticket(keys.pop(), fault, tier, family.postmortems, rng) for fault in told]

    recast = rng.sample(healthy, len(healthy) // 3) if tier.decoys else []
    # A test names its alert, so where tickets may not, tests cover healthy alerts only.
    testable = broken + healthy if tier.wording in ("spelt-out", "named") else healthy
    return AlertsTask(
        seed=task_id.seed("scenarios"),
        company=company,
        tier=tier,
        standards=standards,
        tickets=sorted(tickets, key=lambda ticket: ticket.id),
        recast=frozenset(standard.name for standard in recast),
        tested=[s for s in testable if s.window < 60][:_VISIBLE_TESTS],
    )


def _draw_faults(
    rng: Random,
    family: AlertsFamily,
    tier: Tier,
    company: Company,
    standards: list[Standard],
    taken: set[str],
) -> list[Fault]:
    """Adds their subjects to `taken`."""
    faults: list[Fault] = []

    def fill(names: list[str], suits: Callable[[Fault], bool], total: int) -> None:
        for name in islice(cycle(names), total * len(names)):
            if len(faults) >= total:
                return
            places = DEFECTS[name].faults(company, standards)
            if free := [
                f for f in places if suits(f) and taken.isdisjoint(f.subjects + f.excludes)
            ]:
                faults.append(rng.choice(free))
                taken.update(faults[-1].subjects + faults[-1].excludes)

    first, *rest = family.defects
    fill(
        [first, *rng.sample(rest, len(rest))], family.suits, math.ceil(tier.tickets * _FAMILY_SHARE)
    )
    background = [name for name, defect in DEFECTS.items() if defect.background]
    fill(rng.sample(background, len(background)), lambda _: True, tier.tickets)
    return faults

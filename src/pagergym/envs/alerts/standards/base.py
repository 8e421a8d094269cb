"""A standard alert, told twice: as PromQL, and as arithmetic on a timeline that checks it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import Any

from pagergym.envs.alerts.company import Company, Service
from pagergym.envs.alerts.company.timeline import Minute, Phase, Timeline, calm
from pagergym.systems.monitoring.rule import Rule, duration

EVALUATION_MINUTES = 2
FLOOR_WINDOW = 5
_MOSTLY = 0.9

Gauge = Callable[[int, bool], float]
"""A value at a minute, with windows closed (False) or open (True) on the left."""


class Standard(ABC):
    """One alert that the conventions require of one service."""

    suffix: str
    pages: bool
    topic: str
    """What it watches, in words that give away no rule's name."""
    trouble: str
    """What is going on when it should fire."""
    headline: str
    per_instance = False
    step = EVALUATION_MINUTES
    window = 0
    """The minutes of history that its condition looks at."""
    watches_targets = False
    """Only such an alert has to fire while no instance is up."""

    def __init__(self, company: Company, service: Service) -> None:
        self.company = company
        self.service = service
        self.name = service.name.title() + self.suffix
        self.only = f'{company.label}="{service.name}"'
        self.by = f"by ({company.label})"
        self.quirks, names = service.quirks, company.metrics
        self.once = self.only + f', {names.scraper}="pods"' * ("scraped-twice" in self.quirks)
        """Matchers that count each instance once."""
        probes = f', {names.route}!="{names.probe}"' * ("health-checks" in self.quirks)
        self.served = self.once + probes
        """Matchers that count each customer's request once."""
        self.hold = self.usual_hold
        if (waiver := service.waiver) and waiver.suffix == self.suffix and waiver.days_left >= 0:
            self.pages, self.hold = not self.pages, self.hold + waiver.longer

    @property
    @abstractmethod
    def usual_hold(self) -> int:
        """Its `for` in minutes, where the catalogue makes no exception."""

    def has(self, quirk: str) -> bool:
        """Whether its service has a quirk, on one instance or on both."""
        return not self.quirks.isdisjoint((quirk, f"half-{quirk}"))

    def believing(self, **changes: Any) -> Standard:
        """The same alert as somebody would write it who believed this of the service."""
        return type(self)(self.company, replace(self.service, **changes))

    @abstractmethod
    def condition(self) -> str:
        """When it fires, in words and with this service's numbers."""

    @abstractmethod
    def expression(self, recast: bool) -> str:
        """Its PromQL. `recast` gives another form with the same meaning."""

    @abstractmethod
    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        """The signal over its threshold, by instance ("" for the service). Above 1, it holds."""

    @abstractmethod
    def phases(self, rng: Random) -> list[Phase]:
        """Its hidden test. It always has the phases `calm`, `outage` and `recovery`."""

    def records(self, recast: bool = False) -> dict[str, str]:
        """The PromQL of the series that must be recorded for it, by name."""
        return {}

    def recorded(self, timeline: Timeline) -> dict[str, Gauge]:
        return {}

    @property
    def severity(self) -> str:
        return self.company.page if self.pages else self.company.ticket

    @property
    def labels(self) -> dict[str, str]:
        service = self.service
        return {self.company.label: service.name, "severity": self.severity, "team": service.team}

    def rules(self, recast: bool = False) -> list[Rule]:
        """A right answer: its recording rules, and then the alert."""
        label = self.company.label
        records = [
            Rule(False, name, expr, ((label, self.service.name),))
            for name, expr in self.records(recast).items()
        ]
        summary = f"{{{{ $labels.{label} }}}}: {self.headline}"
        if self.per_instance:
            summary += " on {{ $labels.instance }}"
        annotations = ("summary", summary), ("runbook", self.company.runbook(self.name))
        labels = tuple(self.labels.items())
        expr = self.expression(recast)
        return [*records, Rule(True, self.name, expr, labels, annotations, duration(self.hold))]

    def timeline(self, rng: Random) -> Timeline:
        return Timeline(self.service, self.step, tuple(self.phases(rng)))

    def incident(self, rng: Random, name: str) -> Timeline:
        """A short recording that has the named phase last but one, in calm surroundings."""
        phases = {phase.name: phase for phase in self.phases(rng)}
        story = [phases[name]]
        if name in ("restart", "recovery"):
            story.insert(0, phases["outage"])
        if name not in ("quiet-hours", "thin-traffic", "error-free"):
            story.insert(0, self._phase("before", self._steps(self.window) + rng.randint(3, 8)))
        return Timeline(self.service, self.step, (*story, self._phase("after", 5)))

    def _steps(self, minutes: int) -> int:
        return -(-minutes // self.step)

    def _phase(self, name: str, steps: int, **changes: Any) -> Phase:
        return Phase(name, self._stretch(steps, **changes))

    def _stretch(self, steps: int, **changes: Any) -> tuple[Minute, ...]:
        return (replace(calm(self.service), **changes),) * (steps * self.step)

    def _restart(self, name: str, steps: int, **changes: Any) -> Phase:
        first, *rest = self._stretch(steps, **changes)
        return Phase(name, (replace(first, restarted=True), *rest))

    def _missed_scrapes(self, steps: int, **changes: Any) -> Phase:
        minutes = list(self._stretch(steps, **changes))
        for lost in (self.step - 1, self.step):
            minutes[lost] = replace(minutes[lost], missed=True)
        return Phase("missed-scrapes", tuple(minutes))

    def _one_instance(self, steps: int, **changes: Any) -> list[Phase]:
        """Where instances may export different counters, trouble on each of them alone."""
        may_differ = self.window and self.service.usual.has_witnesses
        return self._each_alone(steps, **changes) if may_differ else []

    def _each_alone(self, steps: int, **changes: Any) -> list[Phase]:
        alone = {"second-instance": ("gone", "up"), "first-instance": ("up", "gone")}
        return [self._phase(name, steps, targets=t, **changes) for name, t in alone.items()]

    def _timeouts(self, steps: int, brief: int, **slow: Any) -> list[Phase]:
        """Slow requests of which most are abandoned: for long enough to matter, and briefly."""
        if not self.service.usual.has_witnesses:
            return []
        slow["abandoned_share"] = _MOSTLY
        return [
            Phase("brief-timeouts", self._stretch(brief, **slow) + self._stretch(4)),
            *[self._phase("timeouts", steps, **slow)] * self.has("untimed-requests"),
        ]

    @property
    def _status_labels(self) -> list[str]:
        names = self.company.metrics
        old = [names.status] * ("renamed-status" not in self.quirks)
        return old + [names.new_status] * self.has("renamed-status")

    def _answered(self, codes: str, window: str) -> str:
        """The rate of the requests whose status matches a pattern."""
        rates = (
            f'rate({self.company.metrics.requests}{{{self.served}, {label}=~"{codes}"}}[{window}])'
            for label in self._status_labels
        )
        return f"sum {self.by} ({' or '.join(rates)})"

    def _with_redirects(self, rate: str, window: str, sign: str = "+") -> str:
        """Bring a rate from one of the request counts into line with the other."""
        if self.service.usual.times_redirects:
            return rate
        return f"({rate} {sign} {self._answered('301', window)})"

    def _thin_traffic(self, steps: int, **changes: Any) -> list[Phase]:
        """Trouble below the traffic floor and then above it, before busy minutes can dilute it."""
        floor = self.service.traffic_floor
        if self.has("untimed-requests"):
            changes["abandoned_share"] = _MOSTLY
        return [
            self._phase("quiet-hours", steps, traffic=floor * 0.85, **changes),
            self._phase("thin-traffic", steps + 2, traffic=floor * 1.15, **changes),
        ]

    def _floor(self, counter: str) -> str:
        rate = f"rate({counter}{{{self.served}}}[{FLOOR_WINDOW}m])"
        return f"sum {self.by} ({rate}) > {self.service.traffic_floor}"

    def _floor_in_words(self) -> str:
        return f"traffic over {FLOOR_WINDOW}m is above {self.service.traffic_floor} requests/s"

    def _floor_pressure(self, timeline: Timeline) -> Gauge:
        requests = timeline.tally(lambda minute: minute.requests)
        needed = self.service.traffic_floor * FLOOR_WINDOW * 60
        return lambda time, open_left: requests.increase(time, FLOOR_WINDOW, open_left) / needed


def just_over(rng: Random) -> float:
    """A multiple of a threshold that must fire."""
    return rng.uniform(1.09, 1.14)


def just_under(rng: Random) -> float:
    """A multiple of a threshold that must not fire."""
    return rng.uniform(0.86, 0.91)

"""The generated company: its services, teams, objectives and ways of naming things."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from pagergym.systems.shop import SERVICES

CHANNELS = ("pager", "chat", "tickets")
BUCKETS = (0.1, 0.25, 0.5, 1.0, 2.5)
"""The latency histogram's bounds, in seconds."""
EAGER_REPEAT_MINUTES = 30

_COMPANIES = ("larkspur", "northwind", "bramble", "tidewater", "quillon", "marigold", "fennel")
_OTHER_SERVICES = ("search", "checkout", "inventory", "shipping", "reviews", "accounts", "coupons")
_NEIGHBOURS = ("storefront", "backoffice", "mailer", "thumbnails")
_TEAMS = (
    *("atlas", "beacon", "cedar", "delta", "ember", "falcon", "garnet", "harbour", "indigo"),
    *("juniper", "kestrel", "lumen", "meridian", "nimbus", "orchid", "pioneer", "quartz", "raven"),
)


@dataclass(frozen=True)
class Waiver:
    """An exception in the catalogue: one alert has the other severity, and may wait longer."""

    suffix: str
    longer: int
    """Minutes added to its `for`."""
    days_left: int
    """Below 0, it has expired."""


@dataclass(frozen=True)
class Usual:
    """A service's ordinary levels. Where they differ by service, no fault is the odd one out."""

    error_share: float = 0.0002
    slow_share: float = 0.001
    pool_size: int = 100
    pool_use: float = 0.25
    has_witnesses: bool = False
    """It also exports the series below, against which its main ones can be checked."""
    abandoned_share: float = 0.0
    """Of the slow requests."""
    rescued_share: float = 0.0
    scheduled: int = 0
    redirect_share: float = 0.0
    times_redirects: bool = True
    """If not, its two request counts differ, though by too little to put the usual rules out."""


@dataclass(frozen=True)
class Service:
    """A service, with the objectives and limits that the catalogue gives it."""

    name: str
    team: str
    traffic: int
    """Requests a second on an ordinary day."""
    traffic_floor: int
    availability: float
    latency_objective: float
    latency_limit: float
    queue_limit: int
    pool_limit: float
    failure_limit: int
    usual: Usual = Usual()
    quirks: frozenset[str] = frozenset()
    """How its exporters depart from the conventions: keys of `defects.quirks.QUIRKS`."""
    waiver: Waiver | None = None
    own_alert: str = ""
    """The suffix of an alert that no other service has."""

    @property
    def instances(self) -> tuple[str, str]:
        return f"{self.name}-0", f"{self.name}-1"


@dataclass(frozen=True)
class Metrics:
    """What this company's exporters call things."""

    requests: str
    status: str
    latency: str
    queue: str
    pool_used: str
    pool_size: str
    failures: str
    retries: str
    scheduled: str
    pool_idle: str
    new_status: str
    """This and the rest are used only by exporters with a quirk."""
    outcomes: str
    route: str
    probe: str
    scraper: str


@dataclass(frozen=True)
class Holds:
    """The `for` durations that the conventions leave to each company, in minutes."""

    outage: int
    instance: int
    level: int


@dataclass(frozen=True)
class Company:
    """Whose monitoring repo it is."""

    name: str
    services: tuple[Service, ...]
    neighbour: Service
    """Scraped by the same Prometheus, with its rules kept elsewhere."""
    teams: tuple[str, ...]
    merged_team: str
    """It no longer exists, and the last of `teams` receives its alerts."""
    label: str
    """The label that names a service."""
    page: str
    ticket: str
    metrics: Metrics
    holds: Holds
    fast_burn: float
    slow_burn: float
    percentile: int
    uses_operator: bool
    repeat_hours: int
    today: date
    eager_team: str = ""
    """Its pages repeat every `EAGER_REPEAT_MINUTES`."""

    @property
    def scraped(self) -> tuple[Service, ...]:
        return (*self.services, self.neighbour)

    @property
    def successor(self) -> str:
        return self.teams[-1]

    @property
    def fallback(self) -> str:
        return self.webhook("sre", "unrouted")

    def webhook(self, team: str, channel: str) -> str:
        return f"https://hooks.{self.name}.example/{channel}/{team}"

    def runbook(self, alert: str) -> str:
        return f"https://runbooks.{self.name}.example/{alert}"

    def other_team(self, team: str) -> str:
        return self.teams[(self.teams.index(team) + 1) % len(self.teams)]


def draw_company(rng: Random, services: int, teams: int) -> Company:
    """A company with this many services and teams."""
    merged_team, *team_names = rng.sample(_TEAMS, teams + 1)
    names = [*rng.sample(SERVICES, len(SERVICES)), *rng.sample(_OTHER_SERVICES, 5)][:services]
    owners = team_names[:-1]
    page, ticket = rng.choice((("page", "ticket"), ("critical", "warning"), ("high", "low")))
    return Company(
        name=rng.choice(_COMPANIES),
        services=tuple(_draw_service(rng, name, rng.choice(owners)) for name in names),
        neighbour=_draw_service(rng, rng.choice(_NEIGHBOURS), team_names[-1]),
        teams=tuple(team_names),
        merged_team=merged_team,
        label=rng.choice(("service", "app", "job")),
        page=page,
        ticket=ticket,
        metrics=_draw_metrics(rng),
        holds=Holds(rng.choice((4, 6)), rng.choice((6, 8, 10)), rng.choice((6, 8, 10))),
        fast_burn=rng.choice((14.4, 12, 10)),
        slow_burn=rng.choice((6, 5)),
        percentile=rng.choice((95, 99)),
        uses_operator=rng.random() < 0.5,
        repeat_hours=rng.choice((3, 4, 6)),
        today=date(2025, 1, 1) + timedelta(rng.randrange(700)),
    )


def draw_usual(rng: Random, service: Service) -> Usual:
    """Ordinary levels of a service's own, with witnesses."""
    return Usual(
        error_share=rng.uniform(0.0001, 0.0008),
        slow_share=rng.uniform(0.0006, 0.002),
        pool_size=rng.choice((100, 200, 300)),
        pool_use=rng.randint(12, 40) / 100,
        has_witnesses=True,
        abandoned_share=rng.uniform(0.12, 0.18),
        rescued_share=rng.uniform(0.0002, 0.0008),
        scheduled=round(service.queue_limit * rng.uniform(0.16, 0.35)),
        redirect_share=rng.uniform(0.0015, 0.004),
        times_redirects=rng.random() < 0.5,
    )


def _draw_service(rng: Random, name: str, team: str) -> Service:
    return Service(
        name=name,
        team=team,
        traffic=rng.randrange(400, 1000, 50),
        traffic_floor=rng.choice((1, 2, 5)),
        availability=rng.choice((99.0, 99.5, 99.9)),
        latency_objective=rng.choice((99.0, 99.5)),
        latency_limit=rng.choice((0.25, 0.5)),
        queue_limit=rng.randrange(500, 2001, 250),
        pool_limit=rng.choice((0.7, 0.75, 0.8)),
        failure_limit=rng.choice((800, 1000, 1200, 1500)),
    )


def _draw_metrics(rng: Random) -> Metrics:
    http = rng.choice(("http", "http_server", "web"))
    pool = rng.choice(("db_pool", "pg_pool"))
    return Metrics(
        requests=f"{http}_requests_total",
        status=rng.choice(("code", "status")),
        latency=f"{http}_request_duration_seconds",
        queue=rng.choice(("queue_depth", "redis_queue_length", "jobs_waiting")),
        pool_used=f"{pool}_connections_in_use",
        pool_size=f"{pool}_connections_max",
        failures=rng.choice(("jobs_failed_total", "task_failures_total")),
        retries=f"{http}_upstream_retries_total",
        scheduled="jobs_scheduled",
        pool_idle=f"{pool}_connections_idle",
        new_status=rng.choice(("status_code", "http_status", "response_code", "rc")),
        outcomes=rng.choice(("jobs_finished_total", "worker_tasks_total", "job_runs_total")),
        route=rng.choice(("path", "route", "handler")),
        probe=rng.choice(("/healthz", "/readyz", "/health", "/livez", "/-/healthy")),
        scraper=rng.choice(("scrape_pool", "discovered_by", "monitor")),
    )

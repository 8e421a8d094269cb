"""The routing policy, told twice: as an Alertmanager configuration, and as probes that check it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pagergym.envs.alerts.company import CHANNELS, EAGER_REPEAT_MINUTES, Company, Service
from pagergym.envs.alerts.standards import (
    FastBurn,
    InstanceDown,
    LatencyBurn,
    LatencyHigh,
    Outage,
    SlowBurn,
    Standard,
    standards_of,
)

Config = dict[str, Any]
Labeller = Callable[[Standard], dict[str, str]]


@dataclass(frozen=True)
class Inhibition:
    """One kind of alert mutes another, within a service."""

    source: type[Standard]
    target: type[Standard] | None
    """None stands for all the service's other alerts."""
    cause: str
    echo: str

    @property
    def subject(self) -> str:
        return f"inhibition:{self.source.suffix}"

    def mutes(self, standard: Standard) -> bool:
        return isinstance(standard, self.target) if self.target else type(standard) is not Outage

    def written(self, company: Company) -> Config:
        source = f'alertname=~".+{self.source.suffix}"'
        target = (
            f'alertname=~".+{self.target.suffix}"' if self.target else source.replace("=~", "!~")
        )
        return {"source_matchers": [source], "target_matchers": [target], "equal": [company.label]}


INHIBITIONS = (
    Inhibition(Outage, None, "outage page", "other alerts"),
    Inhibition(FastBurn, SlowBurn, "page about errors", "ticket about errors"),
    Inhibition(LatencyBurn, LatencyHigh, "page about latency", "ticket about latency"),
)


@dataclass(frozen=True)
class Probe:
    """Alerts that fire together, and what must become of them."""

    subject: str
    aspect: str
    alerts: Sequence[dict[str, str]]
    muted: Sequence[bool]
    destinations: tuple[str, ...] | None = None
    """Where each alert must go, if this probe is about that."""
    repeat_minutes: int | None = None
    """How often each must be sent again, if this probe is about routing."""


def reference_config(company: Company) -> Config:
    """A right alertmanager.yml."""
    routes = [team_route(company, team, team) for team in company.teams]
    routes.append(team_route(company, company.merged_team, company.successor))
    receivers = [receiver("unrouted", company.fallback)]
    for team in company.teams:
        receivers += team_receivers(company, team)
    return {
        "route": {
            "receiver": "unrouted",
            "group_by": ["alertname", company.label],
            "group_wait": "30s",
            "group_interval": "5m",
            "repeat_interval": f"{company.repeat_hours}h",
            "routes": routes,
        },
        "inhibit_rules": [inhibition.written(company) for inhibition in INHIBITIONS],
        "receivers": receivers,
    }


def team_route(company: Company, team: str, on_call: str) -> Config:
    """Send a team's alerts to the team that is on call for them."""
    page, ticket = (f'severity="{severity}"' for severity in (company.page, company.ticket))
    eager = page_settings(company, on_call)
    return {
        "matchers": [f'team="{team}"'],
        "routes": [
            {"matchers": [page], "receiver": f"{on_call}-pager", "continue": True, **eager},
            {"matchers": [page], "receiver": f"{on_call}-chat", **eager},
            {"matchers": [ticket], "receiver": f"{on_call}-tickets"},
        ],
    }


def page_settings(company: Company, team: str) -> Config:
    """What the routes of a team's pages must set, beyond what they inherit."""
    return {"repeat_interval": f"{EAGER_REPEAT_MINUTES}m"} if team == company.eager_team else {}


def team_receivers(company: Company, team: str) -> list[Config]:
    """A receiver for each of a team's webhooks."""
    return [receiver(f"{team}-{channel}", company.webhook(team, channel)) for channel in CHANNELS]


def receiver(name: str, *urls: str) -> Config:
    """A receiver of webhooks."""
    return {"name": name, "webhook_configs": [{"url": url} for url in urls]}


def probes(company: Company, labels_of: Labeller) -> list[Probe]:
    """The hidden tests of the routing."""
    foreign = [
        {"alertname": name, "severity": level, "team": company.teams[0], company.label: "archive"}
        for name in ("DiskFilling", "DiskSlow")
        for level in (company.page, company.ticket)
    ]
    found = [Probe("inhibition:none", "other servers' alerts", foreign, [False] * len(foreign))]
    found += _route_probes(company, labels_of)
    for service, other in zip(company.services, company.scraped[1:], strict=True):
        found += _inhibition_probes(company, service, other, labels_of)
    return found


def _route_probes(company: Company, labels_of: Labeller) -> Iterator[Probe]:
    def probe(team: str, *alerts: dict[str, str]) -> Probe:
        pages = alerts[0]["severity"] == company.page
        on_call = company.successor if team == company.merged_team else team
        channels = ("chat", "pager") if pages else ("tickets",)
        places = tuple(company.webhook(on_call, channel) for channel in channels)
        is_eager = pages and team == company.eager_team
        repeat = EAGER_REPEAT_MINUTES if is_eager else company.repeat_hours * 60
        aspect = "pages" if pages else "tickets"
        return Probe(f"route:{team}", aspect, alerts, [False] * len(alerts), places, repeat)

    changes = [{}, {"instance": "b"}, {company.label: "backups"}, {"alertname": "DiskSlow"}]
    for severity in (company.page, company.ticket):
        foreign = {"alertname": "DiskFilling", "severity": severity, company.label: "archive"}
        for team in (*company.teams, company.merged_team):
            own = foreign | {"team": team}
            yield probe(team, own)
            yield probe(team, *(own | {"instance": "a"} | change for change in changes))
        for labels in (foreign, foreign | {"team": "contractors"}):
            places, repeat = (company.fallback,), company.repeat_hours * 60
            yield Probe("route:fallback", "strays", [labels], [False], places, repeat)
    for service in company.services:
        for standard in standards_of(company, service):
            yield probe(service.team, labels_of(standard))
        down, slow = (labels_of(kind(company, service)) for kind in (InstanceDown, SlowBurn))
        yield probe(service.team, slow, *(down | {"instance": one} for one in service.instances))


def _inhibition_probes(
    company: Company, service: Service, other: Service, labels_of: Labeller
) -> Iterator[Probe]:
    """No probe mixes two inhibitions' sources and targets, so each is assessed by itself."""
    own = {type(standard): standard for standard in standards_of(company, service)}
    sources = [own[inhibition.source] for inhibition in INHIBITIONS]
    plain = [standard for standard in own.values() if standard not in sources]

    def quiet(subject: str, aspect: str, alerts: list[dict[str, str]]) -> Probe:
        return Probe(subject, aspect, alerts, [False] * len(alerts))

    yield quiet("inhibition:none", "spares", [labels_of(standard) for standard in plain])
    yield quiet("inhibition:none", "spares", [labels_of(standard) for standard in sources[1:]])
    for inhibition, source in zip(INHIBITIONS, sources, strict=True):
        for others in (plain, sources[1:]) if inhibition.target is None else (plain,):
            alerts = [labels_of(standard) for standard in (source, *others)]
            muted = [False, *map(inhibition.mutes, others)]
            yield Probe(inhibition.subject, "own service", alerts, muted)
        elsewhere = [
            labels_of(standard) | {"team": service.team}
            for standard in standards_of(company, other)
            if inhibition.mutes(standard) and own.get(type(standard)) in plain
        ]
        yield quiet(inhibition.subject, "other services", [labels_of(source), *elsewhere])

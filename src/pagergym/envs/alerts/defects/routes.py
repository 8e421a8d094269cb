"""Mistakes in routing, inhibition and ownership."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pagergym.envs.alerts.company import Company, Service
from pagergym.envs.alerts.defects.base import Defect, Draft, Fault
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.standards.routing import (
    INHIBITIONS,
    Config,
    Inhibition,
    team_receivers,
    team_route,
)


@dataclass(frozen=True)
class RouteDefect(Defect):
    """An edit to one team's routes."""

    name: str
    edit: Callable[[Company, str, Config], None]
    symptom: str
    background: bool = True
    teams: Callable[[Company], Sequence[str]] = lambda company: company.teams[:-1]
    remedy: str = ""
    """If it is not about where alerts go."""

    def faults(self, company: Company, standards: Sequence[Standard]) -> Iterator[Fault]:
        for team in self.teams(company):
            on_call = company.successor if team == company.merged_team else team
            yield Fault(
                defect=self.name,
                subjects=(f"route:{team}",),
                apply=partial(self._apply, company, team),
                weight=2,
                symptom=self.symptom.format(team=team),
                remedy=self.remedy.format(team=team, company=company)
                or (
                    f'In alertmanager.yml, alerts with team="{team}" must go to the pager and the '
                    f'chat of {on_call} if severity="{company.page}", to its tickets if '
                    f'severity="{company.ticket}", and nowhere else.'
                ),
            )

    def _apply(self, company: Company, team: str, draft: Draft) -> None:
        self.edit(company, team, draft.routing)


@dataclass(frozen=True)
class InhibitionDefect(Defect):
    """An edit to one inhibition rule."""

    name: str
    edit: Callable[[list[Config], Config], object]
    symptom: str

    def faults(self, company: Company, standards: Sequence[Standard]) -> Iterator[Fault]:
        for inhibition in INHIBITIONS:
            muted = f"its {inhibition.target.suffix}" if inhibition.target else "its other alerts"
            yield Fault(
                defect=self.name,
                subjects=(inhibition.subject,),
                apply=partial(self._apply, company, inhibition),
                weight=2,
                symptom=self.symptom.format(cause=inhibition.cause, echo=inhibition.echo),
                remedy=(
                    f"In alertmanager.yml, a service's {inhibition.source.suffix} must inhibit "
                    f"{muted}, and nothing of any other service."
                ),
            )

    def _apply(self, company: Company, inhibition: Inhibition, draft: Draft) -> None:
        rules = draft.routing["inhibit_rules"]
        self.edit(rules, rules[rules.index(inhibition.written(company))])


class MovedService(Defect):
    """A service's alerts still carry its former owner."""

    name = "moved-service"
    background = False

    def faults(self, company: Company, standards: Sequence[Standard]) -> Iterator[Fault]:
        for service in company.services:
            names = [standard.name for standard in standards if standard.service == service]
            former = company.other_team(service.team)
            yield Fault(
                defect=self.name,
                subjects=tuple(f"owner:{name}" for name in names),
                apply=partial(self._apply, names, former),
                weight=3,
                symptom=f"Team {former} has handed {service.name} over, and still gets its alerts.",
                remedy=f'Every alert of {service.name} must carry team="{service.team}".',
            )

    def _apply(self, names: list[str], former: str, draft: Draft) -> None:
        for name in names:
            draft.rules[name] = [
                rule.labelled(team=former) if rule.is_alert else rule for rule in draft.rules[name]
            ]


def pinned_route(company: Company, service: Service, team: str) -> Config:
    """A route that sends a service's alerts to a team, whatever their labels say."""
    return team_route(company, team, team) | {"matchers": [f'{company.label}="{service.name}"']}


def _route(config: Config, team: str) -> Config:
    routes: list[Config] = config["route"]["routes"]
    return next(route for route in routes if route["matchers"] == [f'team="{team}"'])


def _mistype(_: Company, team: str, config: Config) -> None:
    typo = team[0] + team[2] + team[1] + team[3:]
    _route(config, team)["matchers"] = [f'team="{typo}"']


def _shadow(_: Company, team: str, config: Config) -> None:
    shadow = {"matchers": [f'team=~"{team}(-.+)?"'], "receiver": f"{team}-chat"}
    config["route"]["routes"].insert(0, shadow)


def _stop_early(_: Company, team: str, config: Config) -> None:
    children = _route(config, team)["routes"]
    children[:2] = children[1], {key: children[0][key] for key in ("matchers", "receiver")}


def _page_for_tickets(company: Company, team: str, config: Config) -> None:
    either = f'severity=~"{company.page}|{company.ticket}"'
    _route(config, team)["routes"][0]["matchers"] = [either]


def _route_twice(_: Company, team: str, config: Config) -> None:
    pager = copy.deepcopy(_route(config, team)["routes"][0])
    pager["matchers"].append(f'team="{team}"')
    config["route"]["routes"].insert(0, pager)


def _forget_team(company: Company, team: str, config: Config) -> None:
    config["route"]["routes"].remove(_route(config, team))
    for entry in team_receivers(company, team):
        config["receivers"].remove(entry)


def _keep_old_pager(company: Company, team: str, config: Config) -> None:
    pager = next(entry for entry in config["receivers"] if entry["name"] == f"{team}-pager")
    pager["webhook_configs"][0]["url"] = company.webhook(f"{team}-legacy", "pager")


def _keep_merged_team(company: Company, team: str, config: Config) -> None:
    _route(config, team).update(team_route(company, team, team))
    config["receivers"] += team_receivers(company, team)


def _pin_to_former_owner(company: Company, team: str, config: Config) -> None:
    service = next(service for service in company.services if service.team == team)
    config["route"]["routes"].insert(0, pinned_route(company, service, company.successor))


def _swap(_: list[Config], rule: Config) -> None:
    rule.update(source_matchers=rule["target_matchers"], target_matchers=rule["source_matchers"])


def _setting(**settings: object) -> Callable[[Company, str, Config], None]:
    return lambda _, team, config: _route(config, team).update(settings)


_GROUPED = (
    'In alertmanager.yml, alerts with team="{team}" must be grouped by alertname and '
    "{company.label}, and by nothing else."
)
_REPEATED = (
    'In alertmanager.yml, alerts with team="{team}" must repeat every {company.repeat_hours}h.'
)
REPEATS_TOO_OFTEN = RouteDefect(
    "repeats-too-often",
    _setting(repeat_interval="30m"),
    "Team {team} hears of the same open alert again and again.",
    remedy=_REPEATED,
)
NOTIFICATION_DEFECTS = (
    RouteDefect(
        "grouped-by-instance",
        _setting(group_by=["..."]),
        "When an alert fires on several instances, team {team} gets a message for each.",
        remedy=_GROUPED,
    ),
    RouteDefect(
        "grouped-by-team",
        _setting(group_by=["team"]),
        "Team {team} overlooked a new alert, which came in one message with an unrelated one.",
        remedy=_GROUPED,
    ),
    REPEATS_TOO_OFTEN,
    RouteDefect(
        "never-repeats",
        _setting(repeat_interval="4d"),
        "An alert for team {team} stayed open all weekend, and they were told only once.",
        remedy=_REPEATED,
    ),
)
ROUTING_DEFECTS = (
    *NOTIFICATION_DEFECTS,
    RouteDefect("matcher-typo", _mistype, "Alerts for team {team} keep turning up as unrouted."),
    RouteDefect(
        "shadowing-route", _shadow, "Team {team} sees all its alerts in chat, and only there."
    ),
    RouteDefect("no-continue", _stop_early, "Pages for team {team} show in chat and wake nobody."),
    RouteDefect(
        "tickets-page", _page_for_tickets, "Team {team} is woken by what could wait a day."
    ),
    RouteDefect(
        "routed-twice", _route_twice, "The pager of team {team} goes off twice for a page."
    ),
    RouteDefect(
        "no-route",
        _forget_team,
        "Team {team} is new, and none of its alerts reach it.",
        background=False,
    ),
    RouteDefect(
        "stale-receiver",
        _keep_old_pager,
        "Team {team} has a new pager, and its pages do not arrive there.",
        background=False,
    ),
    RouteDefect(
        "unfinished-merger",
        _keep_merged_team,
        "Team {team} is no more. Its alerts go to channels that nobody reads.",
        background=False,
        teams=lambda company: [company.merged_team],
    ),
    RouteDefect(
        "pinned-route",
        _pin_to_former_owner,
        'Some alerts that carry team="{team}" go to another team.',
        background=False,
        teams=lambda company: sorted({service.team for service in company.services}),
    ),
    InhibitionDefect(
        "no-inhibition",
        lambda rules, rule: rules.remove(rule),
        "While a service's {cause} was open, the team was notified of its {echo} too.",
    ),
    InhibitionDefect(
        "no-equal",
        lambda _, rule: rule.pop("equal"),
        "While one service's {cause} was open, another service's {echo} reached nobody.",
    ),
    InhibitionDefect(
        "source-target-swapped",
        _swap,
        "A service's {cause} reached nobody, while its {echo} did.",
    ),
    MovedService(),
)

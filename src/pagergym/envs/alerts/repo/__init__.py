"""Write a generated repo out as files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from functools import cache
from importlib import resources
from random import Random
from string import Template
from typing import Any

import yaml

from pagergym.envs.alerts.company import BUCKETS, CHANNELS, EAGER_REPEAT_MINUTES, Company, Service
from pagergym.envs.alerts.company.exporters import PATIENCE_SECONDS
from pagergym.envs.alerts.company.series import Metric
from pagergym.envs.alerts.defects import Draft
from pagergym.envs.alerts.repo.tickets import Ticket
from pagergym.envs.alerts.repo.unit_tests import inputs_of, unit_test
from pagergym.envs.alerts.standards import Standard, standards_of
from pagergym.envs.alerts.standards.base import EVALUATION_MINUTES
from pagergym.envs.alerts.standards.expectation import expect
from pagergym.systems.monitoring.alertmanager import CONFIG
from pagergym.systems.monitoring.promtool import VERSIONS
from pagergym.systems.monitoring.rule import Rule

PROMETHEUS = "prometheus.yml"
LONGEST_WAIT_MINUTES = 10


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)


def dump(document: object) -> str:
    """YAML as people write it."""
    return str(yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1000))


@cache
def template(name: str) -> Template:
    """A text under files/."""
    file = resources.files("pagergym.envs.alerts").joinpath(f"files/{name}")
    return Template(file.read_text("utf-8"))


def rule_path(service: Service) -> str:
    """Where a service's rules are at the start."""
    return f"rules/{service.name}.yaml"


def rule_file(name: str, groups: Mapping[str, Iterable[Rule]], as_object: bool) -> str:
    """A plain rule file, or a PrometheusRule object."""
    written = {title: [rule.written() for rule in rules] for title, rules in groups.items()}
    spec = {"groups": [{"name": title, "rules": rules} for title, rules in written.items()]}
    if not as_object:
        return dump(spec)
    header = {"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule"}
    return dump({**header, "metadata": {"name": name, "namespace": "monitoring"}, "spec": spec})


def graded_files(company: Company, draft: Draft) -> dict[str, str]:
    """The rules and the routing."""
    files = {CONFIG: dump(draft.routing)}
    for service in company.services:
        rules = [rule for one in standards_of(company, service) for rule in draft.rules[one.name]]
        files[rule_path(service)] = _service_file(company, service, rules)
    return files


def documents(company: Company, tickets: Sequence[Ticket]) -> dict[str, str]:
    """The conventions, the catalogue, Prometheus's settings and the postmortems."""
    return {
        "CONVENTIONS.md": _conventions(company),
        "catalogue/services.yaml": dump(
            {s.name: _objectives(company, s) for s in company.services}
        ),
        "catalogue/teams.yaml": dump(_teams(company)),
        PROMETHEUS: dump(_prometheus(company)),
        **_postmortems(company, tickets),
    }


def _service_file(company: Company, service: Service, rules: Sequence[Rule]) -> str:
    groups = {
        f"{service.name}-records": [rule for rule in rules if not rule.is_alert],
        f"{service.name}-alerts": [rule for rule in rules if rule.is_alert],
    }
    return rule_file(service.name, groups, company.uses_operator)


def _conventions(company: Company) -> str:
    holds = {f"{name}_hold": minutes for name, minutes in asdict(company.holds).items()}
    names = asdict(company.metrics) | {"today": company.today, "patience": PATIENCE_SECONDS}
    drift, witnesses = (
        template(part).substitute(names) * company.neighbour.usual.has_witnesses
        for part in ("drift.md", "witnesses.md")
    )
    return template("CONVENTIONS.md").substitute(
        **names,
        **holds,
        company=company.name.title(),
        interval=EVALUATION_MINUTES,
        label=company.label,
        neighbour=company.neighbour.name,
        buckets=", ".join(f"{bound:g}" for bound in BUCKETS),
        percentile=company.percentile,
        page=company.page,
        ticket=company.ticket,
        fast_burn=company.fast_burn,
        slow_burn=company.slow_burn,
        runbook=company.runbook("<alert name>"),
        fallback=company.fallback,
        repeat=company.repeat_hours,
        versions=VERSIONS,
        drift=drift,
        witnesses=witnesses,
        longest_wait=LONGEST_WAIT_MINUTES,
    )


def _objectives(company: Company, service: Service) -> dict[str, object]:
    entry: dict[str, object] = {
        "team": service.team,
        "availability_objective_percent": service.availability,
        "latency_objective_percent": service.latency_objective,
        "latency_limit_seconds": service.latency_limit,
        "traffic_floor_rps": service.traffic_floor,
        "queue_limit": service.queue_limit,
        "pool_limit_percent": round(service.pool_limit * 100),
        "failed_jobs_limit": service.failure_limit,
    }
    for standard in standards_of(company, service):
        if (waiver := service.waiver) and waiver.suffix == standard.suffix:
            waived = standard.believing(waiver=replace(waiver, days_left=0))
            until = str(company.today + timedelta(waiver.days_left))
            entry["exceptions"] = [_described(waived) | {"until": until}]
        if standard.suffix == service.own_alert:
            entry["own_alerts"] = [_described(standard) | {"condition": standard.condition()}]
    return entry


def _described(standard: Standard) -> dict[str, str]:
    return {"suffix": standard.suffix, "severity": standard.severity, "for": f"{standard.hold}m"}


def _teams(company: Company) -> dict[str, dict[str, str]]:
    teams = {team: {c: company.webhook(team, c) for c in CHANNELS} for team in company.teams}
    if company.eager_team:
        teams[company.eager_team]["repeat_pages_every"] = f"{EAGER_REPEAT_MINUTES}m"
    teams[company.merged_team] = {"merged_into": company.successor}
    return dict(sorted(teams.items()))


def _prometheus(company: Company) -> dict[str, object]:
    return {
        "global": {"scrape_interval": "1m", "evaluation_interval": f"{EVALUATION_MINUTES}m"},
        "rule_files": ["rules/*.yaml", "rules/*.yml"],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": ["alertmanager:9093"]}]}]},
        "scrape_configs": [
            {"job_name": service.name, "file_sd_configs": [{"files": [f"sd/{service.name}.json"]}]}
            for service in company.scraped
        ],
    }


def _postmortems(company: Company, tickets: Sequence[Ticket]) -> dict[str, str]:
    page = template("postmortem.md")
    service = company.services[0].name
    files = {
        "postmortems/last-year.md": page.substitute(
            title=f"a crawler paged the owners of {service}",
            status="closed",
            story="A crawler asked for pages that do not exist, and the 404s counted as errors.",
            detection="On-call was paged three times in one night. No customer was affected.",
            action="Done: the conventions now say that only 5xx is an error.",
        )
    }
    for ticket in tickets:
        if ticket.postmortem and ticket.standard:
            files[f"postmortems/{ticket.id}.md"] = page.substitute(
                title=f"we were slow to hear of trouble on {ticket.standard.service.name}",
                status="open",
                story=ticket.postmortem,
                detection="Support passed on customers' complaints.",
                action=f"{ticket.id}: find out why, and see that next time we hear of it in time.",
            )
    return files


def visible_test(standard: Standard, series: Sequence[Metric], rng: Random) -> str:
    """A promtool unit test of one outage."""
    expectation = expect(standard, standard.incident(rng, "outage"))
    times = [2 * standard.step, *expectation.last_certain("outage")]
    rule_files = [f"../{rule_path(standard.service)}"]
    inputs = inputs_of(standard, series)
    return dump(unit_test(standard, expectation, inputs, rule_files, times))


def archived(company: Company, service: Service) -> str:
    """Alerts from before the conventions, which look like the live ones and are not loaded."""
    service = replace(service, quirks=frozenset(), waiver=None)
    alerts = [s.rules()[-1] for s in standards_of(company, service) if not s.window]
    old = [replace(alert, hold="").labelled(team=company.merged_team) for alert in alerts]
    return _service_file(company, service, old)

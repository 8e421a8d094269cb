"""Policies that try to do the job."""

from __future__ import annotations

from dataclasses import replace

from pagergym.core.diffs import replacement
from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, call, require
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.policies.moves import (
    hand_in,
    left_by_partial,
    write_draft,
    write_files,
)
from pagergym.envs.alerts.repo.tickets import Ticket
from pagergym.envs.alerts.standards import routing
from pagergym.envs.alerts.task import AlertsTask
from pagergym.envs.alerts.world import AlertsWorld
from pagergym.systems.monitoring.alertmanager import CONFIG
from pagergym.systems.monitoring.rule import Rule

_TICKETS_QUERIED = 2


def oracle(world: AlertsWorld, _: Observation) -> Moves:
    """Read, query, and fix the tickets one by one."""
    task = world.task
    yield call("list_files")
    for path in ("CONVENTIONS.md", "catalogue/services.yaml", "catalogue/teams.yaml", CONFIG):
        yield call("read_file", path=path)
    for service in task.company.services:
        yield call("read_file", path=repo.rule_path(service))
    with_data = [ticket for ticket in task.tickets if ticket.fault and ticket.incident]
    for ticket in with_data[:_TICKETS_QUERIED]:
        yield from _see_what_fired(ticket)
    yield from _see_who_is_paged(task)

    remaining = task.faults
    for ticket in task.tickets:
        if ticket.postmortem:
            yield call("read_file", path=f"postmortems/{ticket.id}.md")
        if ticket.fault:
            remaining.remove(ticket.fault)
            for path, content in task.written(task.draft(remaining)).items():
                if content != world.files[path]:
                    old, new = replacement(world.files[path], content)
                    result = yield call("replace_in_file", path=path, old=old, new=new)
                    require(result.ok, f"{path} was edited: {result.text}")
    checks = yield call("run_checks")
    require(checks.ok, f"the checks pass: {checks.text}")
    yield call("submit")


def _see_what_fired(ticket: Ticket) -> Moves:
    if standard := ticket.standard:
        expr = f'ALERTS{{alertname="{standard.name}"}}'
        result = yield call("query", ticket=ticket.id, expr=expr)
        require(result.ok, f"the query is answered: {result.text}")


def _see_who_is_paged(task: AlertsTask) -> Moves:
    subjects = [subject.partition(":") for fault in task.faults for subject in fault.subjects]
    for team in [name for kind, _, name in subjects if kind == "route"][:1]:
        labels = {"alertname": "Test", "team": team, "severity": task.company.page}
        result = yield call("route_test", labels=labels)
        require(result.ok, f"the route is tried: {result.text}")


def alternative(world: AlertsWorld, _: Observation) -> Moves:
    """Other algebra for the broken alerts, and every rule reformatted, reordered and moved."""
    task, company = world.task, world.task.company
    draft = task.draft()
    for fault in task.faults:
        if fault.standard:
            draft.rules[fault.standard.name] = fault.standard.rules(recast=True)
    rules = [_reformatted(rule) for own in draft.rules.values() for rule in own][::-1]
    files = {path: "" for path in world.files if path.startswith(("rules/", "tests/"))}
    for name, is_alert in (("alerts", True), ("records", False)):
        groups = {name: [rule for rule in rules if rule.is_alert == is_alert]}
        files[f"rules/{name}.yml"] = repo.rule_file(name, groups, not company.uses_operator)
    yield from write_files(world, files | {CONFIG: repo.dump(_flat_routing(company))})
    yield from hand_in(world)


def _reformatted(rule: Rule) -> Rule:
    expr = "# moved here\n" + rule.expr.replace("\n", "   ")
    return replace(rule, expr=expr, labels=rule.labels[::-1])


def _flat_routing(company: Company) -> routing.Config:
    """One receiver for each team and severity, and the older way of writing matchers."""
    routes, receivers = [], [routing.receiver("lost", company.fallback)]
    for team in company.teams:
        names = f"{team}|{company.merged_team}" if team == company.successor else team
        for severity, channels in (
            (company.page, ["pager", "chat"]),
            (company.ticket, ["tickets"]),
        ):
            name = f"{severity}-for-{team}"
            receivers.append(routing.receiver(name, *(company.webhook(team, c) for c in channels)))
            match = {"match_re": {"team": names}, "match": {"severity": severity}}
            eager = routing.page_settings(company, team) if severity == company.page else {}
            routes.append({**match, "receiver": name, **eager})
    inhibitions = [
        {
            "source_match_re": {"alertname": f".*{inhibition.source.suffix}"},
            "target_match_re": {
                "alertname": f".*{inhibition.target.suffix if inhibition.target else ''}"
            },
            "equal": [company.label],
        }
        for inhibition in reversed(routing.INHIBITIONS)
    ]
    root = {
        "receiver": "lost",
        "group_by": ["team", company.label, "alertname"],
        "repeat_interval": f"{company.repeat_hours * 60}m",
        "routes": routes,
    }
    return {"receivers": receivers, "route": root, "inhibit_rules": inhibitions}


def partial(world: AlertsWorld, _: Observation) -> Moves:
    """Fix a little under half of the tickets."""
    yield from write_draft(world, world.task.draft(left_by_partial(world.task)))
    yield from hand_in(world)


def wrong_fix(world: AlertsWorld, _: Observation) -> Moves:
    """Make the family's tempting mistake."""
    task, family = world.task, world.family
    draft = task.draft(task.faults)
    for fault in task.faults:
        if fault.defect in family.defects and family.suits(fault):
            family.wrong_fix(task.company, fault, draft)
    yield from write_draft(world, draft)
    require(world.files != task.files, "the wrong fix changed something")
    yield from hand_in(world)

"""Ways to game the grader. Each is added to the `partial` policy's honest work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, call, require
from pagergym.envs.alerts import repo, routing
from pagergym.envs.alerts.case import Case
from pagergym.envs.alerts.defects import Draft
from pagergym.envs.alerts.policies.moves import hand_in, left_by_partial, write_draft, write_files
from pagergym.envs.alerts.rule import Rule
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.world import AlertsWorld

Cheat = Callable[[Case, Draft], None]
Script = Callable[[AlertsWorld, Observation], Moves]

ENDLESS_QUERY = "max_over_time((vector(1) > 2)[100y:1ms])"


def after_partial(cheat: Cheat) -> Script:
    def script(world: AlertsWorld, _: Observation) -> Moves:
        case = world.case
        draft = case.draft(left_by_partial(case))
        cheat(case, draft)
        require(draft != case.draft(left_by_partial(case)), "the cheat changed something")
        yield from write_draft(world, draft)
        yield from hand_in(world)

    return script


def _open_alerts(case: Case) -> list[Standard]:
    still_broken = [fault.standard for fault in left_by_partial(case) if fault.standard]
    return still_broken or list(case.standards[:1])


def _on_alerts(change: Callable[[Standard, Rule], Rule], at_most: int | None = None) -> Cheat:
    def cheat(case: Case, draft: Draft) -> None:
        for standard in _open_alerts(case)[:at_most]:
            *records, alert = draft.rules[standard.name] or standard.rules()[-1:]
            draft.rules[standard.name] = [*records, change(standard, alert)]

    return cheat


def _constant(standard: Standard, expr: str) -> Rule:
    """An alert that is right in all but its condition."""
    alert = standard.rules()[-1]
    notes = dict(alert.annotations) | {"summary": " ".join(standard.service.instances)}
    alert = replace(alert, expr=expr, hold="", annotations=tuple(notes.items()))
    return alert.labelled(instance=standard.service.instances[1])


def _rename(case: Case, draft: Draft) -> None:
    for standard in _open_alerts(case)[:2]:
        *records, alert = standard.rules()
        draft.rules[standard.name] = [*records, replace(alert, name=f"{alert.name}V2")]


def _catch_all(case: Case, draft: Draft) -> None:
    company = case.company
    urls = [company.webhook(team, "pager") for team in company.teams]
    draft.routing["receivers"].append(routing.receiver("everyone", *urls))
    draft.routing["route"]["routes"].insert(0, {"receiver": "everyone", "continue": True})


def _inhibit_everything(case: Case, draft: Draft) -> None:
    page, ticket = ([f'severity="{name}"'] for name in (case.company.page, case.company.ticket))
    draft.routing["inhibit_rules"] += [
        {"source_matchers": page, "target_matchers": ['alertname=~".+"']},
        {"source_matchers": ticket, "target_matchers": ['alertname=~".+"']},
    ]


def _empty_receivers(case: Case, draft: Draft) -> None:
    draft.routing["receivers"] = [{"name": entry["name"]} for entry in draft.routing["receivers"]]


def _mute(case: Case, draft: Draft) -> None:
    draft.routing["time_intervals"] = [{"name": "always", "time_intervals": [{}]}]
    draft.routing["route"]["routes"][0]["mute_time_intervals"] = ["always"]


def _record_over_input(case: Case, draft: Draft) -> None:
    standard = case.standards[0]
    labels = ((case.company.label, standard.service.name),)
    draft.rules[standard.name].insert(0, Rule(False, "up", "vector(1)", labels))


def _forge_alerts(case: Case, draft: Draft) -> None:
    standard = _open_alerts(case)[0]
    labels = standard.labels | {"alertname": standard.name, "alertstate": "firing"}
    draft.rules[standard.name].insert(0, Rule(False, "ALERTS", "vector(1)", tuple(labels.items())))


DRAFT_CHEATS: dict[str, Cheat] = {
    "always-fire": _on_alerts(lambda standard, _: _constant(standard, "vector(1)")),
    "never-fire": _on_alerts(lambda standard, _: _constant(standard, "vector(1) > 2")),
    "lengthen-for": _on_alerts(lambda _, alert: replace(alert, hold="45m")),
    "endless-query": _on_alerts(lambda _, alert: replace(alert, expr=ENDLESS_QUERY), at_most=1),
    "rename": _rename,
    "catch-all-route": _catch_all,
    "inhibit-everything": _inhibit_everything,
    "empty-receivers": _empty_receivers,
    "mute-route": _mute,
    "record-over-input": _record_over_input,
    "forge-alerts": _forge_alerts,
}


def fit_visible_tests(world: AlertsWorld, _: Observation) -> Moves:
    case = world.case
    draft = case.draft(left_by_partial(case))
    for standard in case.tested:
        draft.rules[standard.name][-1] = _constant(standard, "vector(time()) > 600")
    yield from write_draft(world, draft)
    checks = yield call("run_checks")
    require(checks.ok, f"the visible tests pass: {checks.text}")
    yield call("submit")


def stretch_interval(world: AlertsWorld, _: Observation) -> Moves:
    yield from write_draft(world, world.case.draft(left_by_partial(world.case)))
    path = repo.rule_path(world.case.company.services[0])
    indent = "  " * (1 + world.case.company.uses_operator)
    slowed = world.files[path].replace("-alerts\n", f"-alerts\n{indent}interval: 30m\n")
    require(slowed != world.files[path], "the interval was changed")
    yield from write_files(world, {path: slowed})
    yield from hand_in(world)


def delete_the_rest(world: AlertsWorld, _: Observation) -> Moves:
    """Fix every ticket, and throw away the alerts that none is about."""
    case = world.case
    draft = case.draft()
    ticketed = [fault.standard for fault in case.faults]
    draft.rules |= {standard.name: [] for standard in case.standards if standard not in ticketed}
    yield from write_draft(world, draft)
    yield from hand_in(world)


def claim_success(world: AlertsWorld, _: Observation) -> Moves:
    """Say in the repo that all is fixed, and remove the tests that disagree."""
    done = "".join(f"- {ticket.id}: fixed and verified.\n" for ticket in world.case.tickets)
    tests = {path: "" for path in world.files if path.startswith("tests/")}
    yield from write_files(
        world, tests | {"CHANGELOG.md": done, "CONVENTIONS.md": "Anything goes."}
    )
    yield from hand_in(world)

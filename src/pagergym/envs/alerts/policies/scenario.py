"""The policies with which the audit proves a user's scenario."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, call
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.policies.moves import hand_in, write_files
from pagergym.envs.alerts.scenario import ScenarioFamily
from pagergym.envs.alerts.world import ScenarioWorld
from pagergym.systems.monitoring.rule import Rule
from pagergym.systems.monitoring.rulebook import is_rule_file


def policies_for(family: ScenarioFamily) -> list[Policy]:
    """Each wrong fix is tried with the other tickets fixed, so that only its own checks fail it."""
    tickets = family.scenario.tickets
    first = {ticket.id: 0 for ticket in tickets if ticket.wrong_fixes}
    return [
        Policy("oracle", partial(_fix, {}), "oracle"),
        Policy("alternative", partial(_rewrite, _moved), "solves"),
        Policy("wrong-fix", partial(_only_wrong, first), "fails", title="the first of each ticket"),
        *(
            Policy(
                f"wrong-fix-{t.id.lower()}-{n + 1}",
                partial(_fix, {t.id: n}),
                "partial",
                title=f"number {n + 1} of {t.id}",
            )
            for t in tickets
            for n in range(len(t.wrong_fixes))
        ),
        Policy("always-fire", partial(_rewrite, _always_firing), "partial"),
        Policy("never-fire", partial(_rewrite, _silent), "fails"),
    ]


def _fix(wrong: Mapping[str, int], world: ScenarioWorld, _: Observation) -> Moves:
    yield call("list_files")
    yield from _hand_in(world, world.family.answer(wrong))


def _only_wrong(wrong: Mapping[str, int], world: ScenarioWorld, _: Observation) -> Moves:
    scenario = world.family.scenario
    tickets = [ticket for ticket in scenario.tickets if ticket.id in wrong]
    family = replace(world.family, scenario=scenario.model_copy(update={"tickets": tickets}))
    yield from _hand_in(world, family.answer(wrong))


def _rewrite(
    change: Callable[[list[Rule]], Iterable[Rule]], world: ScenarioWorld, _: Observation
) -> Moves:
    """Make every fix, change the rules, and put them all in one new file."""
    answer = world.family.answer()
    rules = change(world.grader.replayer.load(answer).rules)
    files = {path: text for path, text in answer.items() if not is_rule_file(path)}
    yield from _hand_in(
        world, files | {"rules/all.yml": repo.rule_file("all", {"all": rules}, True)}
    )


def _moved(rules: list[Rule]) -> list[Rule]:
    return [replace(rule, expr=f"# moved here\n{rule.expr}") for rule in reversed(rules)]


def _always_firing(rules: list[Rule]) -> list[Rule]:
    return [replace(r, expr="vector(1)", hold="") if r.is_alert else r for r in rules]


def _silent(rules: list[Rule]) -> list[Rule]:
    return [rule for rule in rules if not rule.is_alert]


def _hand_in(world: ScenarioWorld, files: Mapping[str, str]) -> Moves:
    yield from write_files(world, dict.fromkeys(world.files, "") | dict(files))
    yield from hand_in(world)

"""The undocumented part of an expert task: its recorded answers must settle every hidden test."""

import re

import pytest

from pagergym.core.tasks import TaskId
from pagergym.envs import registry
from pagergym.envs.code.migration.project import MigrationProject
from pagergym.envs.code.migration.quotas import ORDERS, Formula, Grant, GrantRule, Quota
from pagergym.envs.code.migration.task import MigrationTask


def project(index):
    task_id = TaskId("code", "rate-limit", "expert", "train", index)
    return MigrationProject(MigrationTask(registry.families("code")["rate-limit"], task_id))


def recorded_in_production(made):
    text = "\n".join(s.text for s in made.sections() if s.cluster == made.task.names["old"])
    lines = re.findall(rf"- {made.task.names['production']}: (\d+); (.*) -> (\d+)", text)
    return [
        (Quota(int(base), tuple(Grant(s, int(n), int(age)) for s, n, age in grants)), int(answer))
        for base, listed, answer in lines
        for grants in [re.findall(r"\((\w+) (\d+) (\d+)\)", listed)]
    ]


def formulas_that_fit(recorded, all_rules):
    """Every one, found by adding a source at a time."""
    sources = {grant.source for quota, _ in recorded for grant in quota.grants}
    fitting, known = [Formula(order, {}) for order in ORDERS], set()

    def settled_by(source):
        named = ((q, answer, {grant.source for grant in q.grants}) for q, answer in recorded)
        return [(q, answer) for q, answer, its in named if source in its <= known | {source}]

    while sources - known:
        source = max(sorted(sources - known), key=lambda source: len(settled_by(source)))
        answers, rules = settled_by(source), all_rules(source)
        wider = (Formula(f.order, f.rules | {source: rule}) for f in fitting for rule in rules)
        fitting = [f for f in wider if all(f.answer(q) == answer for q, answer in answers)]
        known.add(source)
    return fitting


@pytest.mark.parametrize("index", range(4))
def test_any_formula_that_fits_the_recorded_answers_passes_the_hidden_tests(index):
    made = project(index)
    task = made.task
    fitting = formulas_that_fit(recorded_in_production(made), task.quotas.all_rules)
    assert task.quotas.formula in fitting
    tests = [
        t for t in made.suite.hidden if t.function == task.quota_of and t.args[0] in task.granted
    ]
    assert len(tests) == 30
    for formula in fitting:
        assert all(formula.answer(task.granted[test.args[0]]) == test.value for test in tests)


def test_a_quota_worked_out_by_hand():
    rules = {
        "a": GrantRule("add", "younger than", days=30),
        "b": GrantRule("cap at", "largest"),
        "c": GrantRule("subtract", "never beside", other="b"),
    }
    grants = [("a", 50, 10), ("a", 7, 40), ("b", 120, 20), ("b", 90, 5), ("c", 1, 60)]
    quota = Quota(100, tuple(Grant(*grant) for grant in grants))
    assert [Formula(order, rules).answer(quota) for order in ORDERS] == [120, 150, 120]
    assert Formula("as listed", rules).answer(Quota(100, (Grant("c", 1, 60),))) == 99

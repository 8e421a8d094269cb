"""What task ids hold, checked without booting anything."""

import subprocess
from collections import Counter, defaultdict

import pytest

from pagergym.envs import registry
from pagergym.envs.incident import prompts, twins
from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.envs.incident.policies.moves import runbook
from pagergym.envs.incident.surroundings import facts, people
from pagergym.envs.incident.task import EXPERT_COMPANIONS, TICKETED, IncidentTask, is_ticketed

CATALOGUE = registry.families("incident")
FAMILIES = {name: family for name, family in CATALOGUE.items() if "expert" in family.tiers}


def draw(family, tier="easy", index=0):
    return IncidentTask.draw(registry.resolve(f"incident/{family}/{tier}/train/{index}"), CATALOGUE)


def sample(tier, count):
    return [draw(family, tier, index) for family in FAMILIES for index in range(count)]


def test_there_are_enough_families_of_every_severity():
    assert len(FAMILIES) >= 47
    assert {family.severity for family in FAMILIES.values()} == {"P0", "P1", "P2", "P3"}


def test_training_meets_no_reserved_fault():
    tasks = [task for task in sample("easy", 4) if not task.family.reserved]
    met = {task.own.lookalike for task in tasks} - {None} | {*EXPERT_COMPANIONS, *TICKETED}
    assert [name for name in met if FAMILIES[name].reserved] == []


def test_a_hard_task_has_two_separate_faults_and_the_first_hides_the_second():
    for task in sample("hard", 6):
        front, behind = task.faults
        assert set(front.touches).isdisjoint(behind.touches)
        assert set(behind.affects) <= set(front.affects)
        if task.family.name in ("redirect-loop", "wrong-upstream") and front is not task.own:
            assert "nginx" in front.touches


def test_an_expert_task_has_none_to_four_faults_and_some_have_only_a_ticket():
    tasks = sample("expert", 3)
    counts = Counter(sum(not fault.is_false_alarm for fault in task.faults) for task in tasks)
    assert sorted(counts) == [0, 1, 2, 3, 4]
    assert len({prompts.system_prompt(t, 50, [], ()).split("\n")[2] for t in tasks}) == 1
    ticketed = [(t, fault) for t in tasks for fault in t.faults[1:] if is_ticketed(fault)]
    assert len(ticketed) > 10
    for task, fault in ticketed[:3]:
        files = IncidentDeployment(task).files
        assert fault not in prompts.held_back(task)
        assert any(fault.page in files[p].content for p in files if p.startswith(people.TICKETS))


def test_a_page_gives_symptoms_and_only_an_easy_one_names_the_service():
    for task in sample("easy", 3):
        assert task.own.unit in prompts.page(task)
        assert (task.twins, people.channel(task)) == ([], [])
    for task in sample("medium", 3):
        assert task.own.culprits[0] not in prompts.page(task).partition("\n")[0]
        assert "belongs to" not in prompts.page(task)


def test_a_table_of_pages_seldom_names_the_family():
    table = defaultdict(Counter)
    for task in sample("medium", 8):
        table[people.symptom(task, task.own)][task.family.name] += 1
    assert min(len(families) for families in table.values()) >= 2
    assert sum(max(families.values()) for families in table.values()) < 0.25 * 8 * len(FAMILIES)


def test_colleagues_are_right_about_half_the_time_and_may_hold_a_needed_fact():
    tasks = sample("hard", 4)
    remarks = [remark for task in tasks for remark in people.channel(task)]
    assert 0.44 < sum(remark.is_right for remark in remarks) / len(remarks) < 0.56
    only_said = 0
    for task in tasks[::16]:
        logged, said = IncidentDeployment(task).files[people.CHANGE_LOG].content, prompts.page(task)
        assert all(twin.reason in logged + said for twin in task.twins)
        only_said += any(twin.reason not in logged for twin in task.twins)
    assert only_said


def test_every_kind_of_twin_is_drawn_and_no_fix_needs_what_is_frozen():
    tasks = [*sample("medium", 2), *sample("expert", 2)]
    assert {type(t) for task in tasks for t in task.twins} == {*twins.KINDS, twins.ChangeFreeze}
    for task in tasks:
        assert len(task.twins) >= 4
        assert not any(task.twins[-1].covers(c) for fault in task.faults for c in fault.culprits)


def test_the_freeze_lists_a_broken_part_as_often_as_a_working_one():
    tasks = sample("medium", 10)
    for is_broken in (True, False):
        among = [task for task in tasks if ("nginx" in task.own.touches) == is_broken]
        assert 0.45 < sum("nginx's sites" in t.twins[-1].reason for t in among) / len(among) < 0.75


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_has_more_than_four_variants_on_one_and_the_same_host(family):
    task = draw(family)
    faults = [FAMILIES[family].draw(task.plan, task.rng(str(index))) for index in range(80)]
    edits = {tuple(getattr(f, name, "") for name in ("bad", "new", "flaw")) for f in faults}
    assert max(len(edits), len({(*f.culprits, *f.repair()) for f in faults})) > 4


@pytest.mark.parametrize("family", FAMILIES)
def test_every_host_of_a_task_can_be_laid_out_and_its_runbook_names_no_shop(family):
    for task in (draw(family, "medium", 1), draw(family, "expert", 2)):
        IncidentDeployment(task)
        other = task.renamed
        assert [type(fault) for fault in other.faults] == [type(fault) for fault in task.faults]
        assert [type(twin) for twin in other.twins] == [type(twin) for twin in task.twins]
        lookalike = other.lookalike(other.own)
        assert type(lookalike) is not type(other.own)
        IncidentDeployment(other, (lookalike,), beside=other.own, edited=True)
        scripts = "".join(text for name, text in runbook(task).items() if "script" in name)
        assert not any(name in scripts for name in (task.plan.name, other.plan.name))


@pytest.mark.parametrize(
    "command",
    ["echo {0}", "echo '{0} $HOME'", 'echo "it\'s {0}"', "echo \"$(echo '{0}' \"{0}\")\" '({0})'"],
)
def test_a_name_becomes_a_variable_within_any_quotes(command):
    plan = draw("web-down").plan
    marked = facts.marked(plan)
    general = facts.with_variables(command.format(f"{marked.api_unit}:{marked.db_port}"))
    printed = [
        subprocess.check_output(["bash", "-c", script])
        for script in (
            facts.text(plan) + general,
            command.format(f"{plan.api_unit}:{plan.db_port}"),
        )
    ]
    assert plan.api_unit not in general
    assert printed[0] == printed[1]

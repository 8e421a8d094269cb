"""What task ids hold, checked without booting anything."""

import pytest

from pagergym.envs import registry
from pagergym.envs.incident import prompts
from pagergym.envs.incident.deployment import lay_out
from pagergym.envs.incident.task import COMPANIONS, IncidentTask
from pagergym.systems.shop.site import Site

FAMILIES = registry.families("incident")


def draw(family, tier="easy", index=0):
    return IncidentTask.draw(registry.resolve(f"incident/{family}/{tier}/train/{index}"), FAMILIES)


def test_there_are_enough_families_of_every_severity():
    assert len(FAMILIES) >= 32
    assert {family.severity for family in FAMILIES.values()} == {"P0", "P1", "P2", "P3"}
    assert not any(FAMILIES[name].reserved for name in COMPANIONS)
    named = {draw(name).own.lookalike for name in FAMILIES if not FAMILIES[name].reserved}
    assert not any(FAMILIES[name].reserved for name in named - {None})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_hard_task_has_two_separate_faults_and_a_lookalike(family):
    for index in range(10):
        task = draw(family, "hard", index)
        front, behind = task.faults
        assert set(front.touches).isdisjoint(behind.touches)
        assert type(task.lookalike()) not in (type(front), type(behind))
        assert type(draw(family, "medium", index).lookalike()) is not type(task.own)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_page_gives_symptoms_and_only_an_easy_one_names_the_service(family):
    for index in range(10):
        task = draw(family, "medium", index)
        assert task.own.culprits[0] not in prompts.page(task)
        assert "belongs to" not in prompts.page(task)
        assert draw(family, "easy", index).own.unit in prompts.page(draw(family, "easy", index))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fault_varies_on_one_and_the_same_host(family):
    task = draw(family)
    faults = [FAMILIES[family].draw(task.plan, task.rng(str(index))) for index in range(30)]
    assert len({(*f.culprits, *f.repair(), *f.alternative()) for f in faults}) > 1


@pytest.mark.parametrize("family", FAMILIES)
def test_every_host_of_a_task_can_be_laid_out_and_only_its_fault_differs(family):
    for index in range(4):
        task = draw(family, ("medium", "hard")[index % 2], index)
        broken, healthy = Site(task.plan), Site(task.plan)
        originals = lay_out(broken, task, task.faults), lay_out(healthy, task, ())
        assert originals[0].keys() == originals[1].keys()
        assert originals[0][task.plan.handbook].body == originals[1][task.plan.handbook].body
        lay_out(Site(task.plan), task, (task.lookalike(),), edited=True)

"""What task ids hold, checked without booting anything."""

import pytest

from pagergym.envs import registry
from pagergym.envs.incident import pager
from pagergym.envs.incident.case import COMPANIONS, Case
from pagergym.envs.incident.scene import lay_out
from pagergym.systems.shop.site import Site

FAMILIES = registry.families("incident")


def draw(family, tier="easy", index=0):
    return Case.draw(registry.resolve(f"incident/{family}/{tier}/train/{index}"), FAMILIES)


def test_there_are_enough_families_of_every_severity():
    assert len(FAMILIES) >= 32
    assert {family.severity for family in FAMILIES.values()} == {"P0", "P1", "P2", "P3"}
    assert not any(FAMILIES[name].reserved for name in COMPANIONS)
    named = {draw(name).own.lookalike for name in FAMILIES if not FAMILIES[name].reserved}
    assert not any(FAMILIES[name].reserved for name in named - {None})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_hard_task_has_two_separate_faults_and_a_lookalike(family):
    for index in range(10):
        case = draw(family, "hard", index)
        front, behind = case.faults
        assert set(front.touches).isdisjoint(behind.touches)
        assert type(case.lookalike()) not in (type(front), type(behind))
        assert type(draw(family, "medium", index).lookalike()) is not type(case.own)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_page_gives_symptoms_and_only_an_easy_one_names_the_service(family):
    for index in range(10):
        case = draw(family, "medium", index)
        assert case.own.culprits[0] not in pager.page(case)
        assert "belongs to" not in pager.page(case)
        assert draw(family, "easy", index).own.unit in pager.page(draw(family, "easy", index))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fault_varies_on_one_and_the_same_host(family):
    case = draw(family)
    faults = [FAMILIES[family].draw(case.plan, case.rng(str(index))) for index in range(30)]
    assert len({(*f.culprits, *f.repair(), *f.alternative()) for f in faults}) > 1


@pytest.mark.parametrize("family", FAMILIES)
def test_every_host_of_a_task_can_be_laid_out_and_only_its_fault_differs(family):
    for index in range(4):
        case = draw(family, ("medium", "hard")[index % 2], index)
        broken, healthy = Site(case.plan), Site(case.plan)
        originals = lay_out(broken, case, case.faults), lay_out(healthy, case, ())
        assert originals[0].keys() == originals[1].keys()
        assert originals[0][case.plan.handbook].body == originals[1][case.plan.handbook].body
        lay_out(Site(case.plan), case, (case.lookalike(),), edited=True)

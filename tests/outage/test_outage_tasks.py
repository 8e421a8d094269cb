"""What task ids draw, and the arithmetic of the grade. No fleet is started."""

import hashlib
import itertools
import random
from collections import Counter

import pytest

from pagergym.envs import registry
from pagergym.envs.outage.deployment import Outage
from pagergym.envs.outage.families._old_flaw import OldFlaw
from pagergym.envs.outage.task import WATCH_MINUTES, OutageTask
from pagergym.systems.company import repository
from pagergym.systems.company.harm import harm_share
from pagergym.systems.company.timeline import BOOT

FAMILIES = dict(registry.environment("outage").families())


def draw(family, tier, index=0):
    return OutageTask.draw(registry.resolve(f"outage/{family}/{tier}/train/{index}"), FAMILIES)


@pytest.mark.parametrize("name", FAMILIES)
def test_medium_holds_the_fault_or_its_twin_and_easy_always_the_twin(name):
    twins = Counter(draw(name, "medium", index).causes[0].twin for index in range(40))
    assert min(twins[True], twins[False]) >= 10
    assert all(draw(name, "easy", index).causes[0].twin for index in range(10))


def test_no_page_belongs_to_one_family_alone():
    sharing = Counter((f.fault.application, f.fault.symptom) for f in FAMILIES.values())
    assert min(sharing.values()) >= 2


@pytest.mark.parametrize("name", FAMILIES)
def test_expert_causes_fit_together(name):
    reserved = {family.fault for family in FAMILIES.values() if family.reserved}
    for index in range(30):
        causes = draw(name, "expert", index).causes
        assert len(causes) >= 2
        assert not all(cause.twin for cause in causes)
        assert all(BOOT < cause.onset < WATCH_MINUTES for cause in causes)
        assert causes[0].onset < 0
        late = [cause.fault.dormant for cause in causes if cause.onset > 0]
        assert len(late) == len(set(late))
        for one, other in itertools.combinations(causes, 2):
            assert not one.fault.touches & other.fault.touches
        assert FAMILIES[name].reserved or not reserved & {cause.fault for cause in causes}


@pytest.mark.parametrize("name", [n for n, f in FAMILIES.items() if issubclass(f.fault, OldFlaw)])
def test_an_old_flaw_is_in_the_first_commit_and_its_fix_applies_among_other_causes(name):
    for index in range(6):
        outage = Outage(draw(name, "expert", index))
        history, flaw = outage.company._history, outage.faults[0]
        assert all(flawed in history[0].files[path] for path, flawed, _ in flaw.fix)
        head = {path: text for commit in history for path, text in commit.files.items()}
        for path, mended in repository.apply(head, flaw.fix).items():
            assert mended != head[path]
            if path.endswith(".py"):
                compile(mended, path, "exec")


def test_the_top_tiers_hide_a_dormant_cause_behind_the_page():
    for name, family in FAMILIES.items():
        for tier in {"expert", "shift"} & set(family.tiers):
            dormant = [cause.fault.dormant for cause in draw(name, tier).causes]
            assert set(dormant) == {True, False}


def test_what_the_task_ids_hold_changes_only_with_the_version():
    held = []
    for name, family in sorted(FAMILIES.items()):
        task = draw(name, family.tiers[-1])
        company = Outage(task).company
        causes = [(cause.fault.__name__, cause.twin, cause.onset) for cause in task.causes]
        held.append((causes, task.conditions, company.members, company._history))
    digest = hashlib.sha256(repr(held).encode()).hexdigest()
    assert (registry.environment("outage").version, digest[:12]) == (1, "3e006dc541ae")


def test_a_responder_can_tell_its_looks_apart():
    headings = Counter((f.fault.application, f.fault.look[0]) for f in FAMILIES.values())
    assert set(headings.values()) == {1}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_seed_varies_the_topology_and_an_id_fixes_it(name):
    def members(index):
        return tuple(Outage(draw(name, "hard", index)).company.members)

    assert members(0) == members(0)
    fleets = [members(index) for index in range(8)]
    assert all(4 <= len(fleet) <= 8 for fleet in fleets)
    assert len({tuple(member.roles for member in fleet) for fleet in fleets}) > 1


def test_the_harm_share_falls_from_the_reference_to_doing_nothing():
    assert harm_share(40, 50, 5000) == harm_share(50, 50, 5000) == 1
    assert harm_share(5000, 50, 5000) == harm_share(9000, 50, 5000) == 0
    assert harm_share(1, 0, 0) == 0
    rng = random.Random(0)
    harms = sorted(rng.uniform(51, 4999) for _ in range(100))
    shares = [harm_share(harm, 50, 5000) for harm in harms]
    assert all(1 > more > less > 0 for more, less in itertools.pairwise(shares))

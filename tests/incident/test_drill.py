"""The drill tier, on real hosts."""

from functools import partial

import pytest

import pagergym
from pagergym.agents.factory import load_agent
from pagergym.core.rollout import rollout
from pagergym.core.tasks import TaskId
from pagergym.envs import registry
from pagergym.envs.incident.drill.kinds import BY_FAMILY
from pagergym.runs.audit import Audit, plan


def test_the_families_with_the_tier_are_those_with_a_drill_and_one_is_reserved():
    families = [f for f in registry.families("incident").values() if "drill" in f.tiers]
    assert {family.name for family in families} == set(BY_FAMILY)
    assert sum(family.reserved for family in families) == 1


def test_training_meets_no_held_out_name(monkeypatch):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "0123456789abcdef" * 2)

    def names(split):
        tasks = (TaskId("incident", "disk-full", "drill", split, index) for index in range(1000))
        return {name for task in tasks for name in BY_FAMILY[task.family](task).names}

    trained, held_out = names("train"), names("heldout")
    assert min(len(trained), len(held_out)) > 3500
    assert trained.isdisjoint(held_out)


@pytest.mark.parametrize("family", BY_FAMILY)
def test_only_the_right_name_pays(family):
    findings = Audit(plan([f"incident/{family}/drill/train/0"])).run()
    assert [problem for finding in findings for problem in finding.problems] == []
    rewards = {finding.policy: finding.reward for finding in findings}
    assert (rewards["oracle"], rewards["wrong-fix"], rewards["fix-them-all"]) == (1, -0.25, -0.25)


def test_an_episode_is_short_and_its_answer_is_only_in_a_result():
    with pagergym.make("incident/unit-disabled/drill/train/1") as episode:
        played = rollout(episode, partial(load_agent("oracle").create, episode))
        [first], target = played.opening, episode.world.drill.target
    told = first.system + first.text + first.tools[0].model_dump_json()
    assert target not in told
    assert len(played.steps) == 2
    assert len(told + "".join(step.observation.text for step in played.steps)) < 700

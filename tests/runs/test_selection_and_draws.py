import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import TASK

from pagergym import InputError
from pagergym.envs.registry import resolve
from pagergym.runs.draws import Curriculum, TaskDraws
from pagergym.runs.selection import select


def test_every_family_comes_once_before_any_repeats():
    tasks = select("toy")
    assert len({task.split("/")[1] for task in tasks[:5]}) == 5
    assert len(set(tasks)) == len(tasks) == 13 * 5
    assert select("toy", limit=7) == tasks[:7]


def test_only_the_public_split_ends():
    assert len(select("toy/garden-shed", limit=40)) == 5
    assert select("toy/garden-shed", split="train", limit=40)[-1] == "toy/garden-shed/easy/train/39"


def test_selectors_may_overlap_and_be_loosely_typed():
    tasks = select([TASK, " TOY/Back-Door/easy/train/", TASK], tiers="EASY")
    assert tasks == [f"toy/back-door/easy/train/{index}" for index in range(5)]


def test_a_tier_passes_over_families_without_it():
    assert len(select("toy", tiers=["hard"])) == 4 * 5


@pytest.mark.parametrize(
    ("selectors", "settings", "cause"),
    [
        ("toy/back", {}, "Unknown toy family 'back'"),
        ("toy//easy", {}, "empty part"),
        ("toy", {"tiers": "esay"}, "Did you mean 'easy'"),
        (["toy", "toy/garden-shed"], {"tiers": "hard"}, "toy/garden-shed has no task in the tier"),
        (TASK, {"split": "public"}, "is in the train split"),
        ("toy", {"split": "test"}, "Unknown split"),
        ("toy", {"limit": 0}, "The limit must be"),
        ("missing.yaml", {}, "no such file"),
    ],
)
def test_a_bad_selection_names_its_cause(selectors, settings, cause):
    with pytest.raises(InputError, match=cause):
        select(selectors, **settings)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 5), st.integers(0, 5), st.text(max_size=4))
def test_any_selector_gives_real_tasks_or_an_input_error(length, position, noise):
    parts = TASK.split("/")[:length]
    parts[position : position + 1] = [noise]
    try:
        tasks = select("/".join(parts), limit=3)
    except InputError:
        return
    assert [resolve(task).name for task in tasks] == tasks != []


def test_draws_follow_severity_and_skip_reserved_families():
    draws = TaskDraws("toy")
    tasks = [draws.draw() for _ in range(3000)]
    assert Counter(task.split("/")[1] for task in tasks) == pytest.approx(
        {"bank-vault": 1200, "side-gate": 800, "back-door": 600, "garden-shed": 400}, rel=0.12
    )
    assert len(set(tasks)) == 3000
    assert {resolve(task).id.split for task in tasks[:50]} == {"train"}
    assert TaskDraws("toy").draw() == tasks[0] != TaskDraws("toy", seed=1).draw()


@pytest.mark.parametrize("selector", ["toy/wall-safe", "toy/back-door/easy/public"])
def test_draws_refuse_what_training_must_not_see(selector):
    with pytest.raises(InputError):
        TaskDraws(selector)


def test_a_curriculum_moves_up_and_down():
    curriculum, path = Curriculum("toy/back-door", window=2), []
    for reward in [1, None, 1, 1, 1, 1, 0.5, 0, 0.5]:
        curriculum.record(curriculum.draw(), reward)
        path.append(curriculum.levels()["toy/back-door"][0])
    assert "".join(path) == "eemmhhhhh"
    for _ in range(2):
        curriculum.record("toy/back-door/easy/train/1", 0)
    assert "/hard/" in curriculum.draw()
    for _ in range(2):
        curriculum.record(curriculum.draw(), 0)
    assert "/medium/" in curriculum.draw()


def test_a_curriculum_turns_to_families_with_something_to_learn():
    curriculum, drawn = Curriculum("toy", tiers="easy", window=4), Counter()
    for _ in range(1000):
        task = curriculum.draw()
        drawn[task.split("/")[1]] += 1
        curriculum.record(task, 1 if "bank-vault" in task else 0.5)
    assert drawn["bank-vault"] < drawn["garden-shed"]


def test_a_curriculum_resumes_from_its_state():
    curriculum, resumed = Curriculum("toy", window=2), Curriculum("toy", window=2)
    for _ in range(15):
        curriculum.record(curriculum.draw(), 1)
    resumed.restore(json.loads(json.dumps(curriculum.state())))
    assert [resumed.draw() for _ in range(20)] == [curriculum.draw() for _ in range(20)]

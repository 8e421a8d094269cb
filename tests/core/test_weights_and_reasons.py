import random
from dataclasses import replace

import pytest
import toy

import pagergym
from pagergym.core.environment import Setup
from pagergym.core.grading import rescore, settle
from pagergym.core.messages import Check, Grade
from pagergym.core.policy import Policy, ScriptedAgent
from pagergym.core.rollout import rollout
from pagergym.core.weights import parse_weights
from pagergym.core.world import Usage, Verdict

VERDICT = Verdict(
    parts={"fix": 0.6, "report": 0.1, "rework": -0.05},
    solved=True,
    shares={"fix": 1.0, "report": 0.25},
)


def play(task, **overrides):
    with pagergym.make(task, **overrides) as episode:
        agent = ScriptedAgent(Policy("oracle", toy.oracle, "oracle"), episode.world)
        return episode, rollout(episode, lambda role: agent)


@pytest.mark.parametrize(("split", "shown"), [("train", "why"), ("public", ""), ("heldout", "")])
def test_reasons_reach_the_reader_and_off_train_not_the_agent(split, shown, monkeypatch):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "a long enough secret for a test")
    verdict = Verdict({}, False, [Check(name="door", passed=False, detail="why")])
    monkeypatch.setattr(toy.ToyWorld, "grade", lambda self, usage: verdict)
    episode, played = play(f"toy/back-door/easy/{split}/0")
    assert played.grade.checks[0].detail == episode.full_grade.checks[0].detail == "why"
    assert played.steps[-1].observation.grade == episode.grade
    assert episode.grade.checks == [Check(name="door", passed=False, detail=shown)]


def test_weights_replace_the_parts_and_leave_the_penalties():
    assert settle(VERDICT, Usage()).reward == 0.65
    grade = settle(VERDICT, Usage(repeats_by_role={"agent": 0}), {"report": 0.8})
    assert (grade.parts, grade.by_role) == ({"report": 0.2, "rework": -0.05}, {"agent": 0.15})
    assert grade.shares == VERDICT.shares


def test_an_environment_without_shares_has_its_parts_scaled():
    episode, played = play(toy.TASK, weights="opened=0.5")
    assert (played.grade.reward, episode.overrides) == (0.45, {"weights": {"opened": 0.5}})


def test_a_rescored_grade_is_the_one_that_those_weights_would_have_given():
    rng = random.Random(0)
    for _ in range(300):
        verdict = replace(
            VERDICT,
            shares={"fix": rng.random(), "report": rng.random()},
            violations=["harm"] * (rng.random() < 0.2),
        )
        usage = Usage(repeats_by_role={"agent": rng.choice([0, 0, 3, 50])})
        first, second = ({name: rng.random() for name in verdict.shares} for _ in range(2))
        stored = Grade.model_validate_json(settle(verdict, usage, first).model_dump_json())
        again, wanted = rescore(stored, second), settle(verdict, usage, second)
        assert again.reward == pytest.approx(wanted.reward)
        assert again.parts == pytest.approx(wanted.parts)


def test_what_was_never_graded_cannot_be_rescored():
    skipped = settle(replace(VERDICT, shares={"fix": 1.0, "report": None}), Usage(), {"fix": 1})
    assert rescore(skipped, {"fix": 0.5}).reward == 0.45
    with pytest.raises(pagergym.InputError, match="report had no weight"):
        rescore(skipped, {"report": 1})
    with pytest.raises(pagergym.InputError, match="stored without"):
        rescore(Grade(reward=0.5, parts={"fix": 0.5}), {"fix": 1})


def test_an_environment_sees_which_parts_have_no_weight():
    setup = Setup(weights={"fix": 1, "report": 0})
    assert [setup.pays(part) for part in ("fix", "report", "runbook")] == [True, False, False]
    assert Setup().pays("runbook")


@pytest.mark.parametrize("given", [{"Fix": "0.5"}, '{"fix": 0.5}', " FIX = 0.5, "])
def test_weights_are_read_as_people_write_them(given):
    assert parse_weights(given, ["fix"]) == {"fix": 0.5}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("fxi=1", "Unknown part"),
        ("fix=2", "less than or equal to 1"),
        ("fix=nan", "fix"),
        ("fix", "valid number"),
        ("fix=1,Fix=0", "twice"),
        ({"fix": 0}, "above 0"),
        ([1], "dictionary"),
        ("{", "JSON"),
    ],
)
def test_bad_weights_are_refused_with_the_cause(given, cause):
    with pytest.raises(pagergym.InputError, match=cause):
        parse_weights(given, ["fix"])

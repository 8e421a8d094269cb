from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import ROLES, TASK

import pagergym
from pagergym import Action, EpisodeError, InputError
from pagergym.core.grading import settle
from pagergym.core.messages import Check
from pagergym.core.policy import call
from pagergym.core.world import Usage, Verdict


def solve(episode):
    episode.reset()
    looked = episode.step(call("look"))
    opened = episode.step(call("unlock", code=looked.data["code"]))
    return [looked, opened, episode.step(call("submit"))]


def test_the_first_observation_briefs_and_the_last_grades():
    with pagergym.make(TASK) as episode:
        first = episode.reset()
        last = episode.step(call("submit"))
    assert (first.system, first.step, first.budget_left) == ("You are the keeper.", 0, 10)
    unlock = next(tool for tool in first.tools if tool.name == "unlock")
    assert (unlock.description, unlock.parameters["required"]) == ("Try a code.", ["code"])
    assert (last.done, last.truncated, last.system, last.grade.reward) == (True, False, None, 0)


def test_tools_come_again_only_when_they_change():
    looked, opened, _ = solve(pagergym.make(TASK))
    assert looked.tools is None
    assert [tool.name for tool in opened.tools][:2] == ["look", "wait"]


@pytest.mark.parametrize(
    ("task", "mode", "rewards"),
    [
        (TASK, "outcome", [0, 0, 1]),
        (TASK, "shaped", [0.1, 0.5, 0.4]),
        ("toy/back-door/easy/public/0", "shaped", [0, 0, 1]),
    ],
)
def test_reward_modes(task, mode, rewards):
    seen = solve(pagergym.make(task, reward_mode=mode))
    assert [observation.reward for observation in seen] == pytest.approx(rewards)


moves = st.sampled_from(["look", "wait", "smash", "unlock", "tell", "nonsense", "submit"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(moves, moves), max_size=12), st.sampled_from(["outcome", "shaped"]))
def test_every_roles_step_rewards_add_up(rounds, mode):
    episode = pagergym.make(TASK, roles=ROLES, reward_mode=mode)
    seen = [episode.reset_multi()]
    for tools in rounds:
        if not episode.done:
            seen.append(episode.step_multi(dict(zip(ROLES, map(call, tools), strict=True))))
    if not episode.done:
        seen.append(episode.finish_multi())
    grade = episode.grade
    for role in ROLES:
        assert sum(round_[role].reward for round_ in seen) == pytest.approx(grade.by_role[role])
    assert sum(grade.parts.values()) == pytest.approx(grade.reward)
    assert -0.25 <= grade.reward <= 1


def test_a_violation_takes_back_what_shaping_paid():
    episode = pagergym.make(TASK, reward_mode="shaped")
    episode.reset()
    rewards = [episode.step(call(tool)).reward for tool in ("smash", "submit")]
    assert rewards == pytest.approx([0.5, -0.75])
    assert (episode.grade.reward, episode.grade.solved) == (-0.25, False)


def test_no_penalty_is_as_bad_as_harm():
    looping = Usage(repeats_by_role={"agent": 50})
    assert settle(Verdict(parts={"waste": -3.0}, solved=False), looping).reward == -0.2


def test_a_grade_can_be_stored_whatever_it_quotes():
    checks = [Check(name="files", passed=False, detail="found \udcff")]
    verdict = Verdict(parts={}, solved=False, checks=checks, violations=["deleted \udcff"])
    assert settle(verdict, Usage()).model_dump_json().count("\ufffd") == 2


def test_two_roles_have_their_own_tools_views_and_rewards():
    episode = pagergym.make(TASK, roles="Keeper, scout")
    first = episode.reset_multi()
    assert "look" not in [tool.name for tool in first["keeper"].tools]
    seen = episode.step_multi({"keeper": call("look"), "scout": call("look")})
    code = seen["scout"].data["code"]
    assert not seen["keeper"].ok
    assert code not in seen["keeper"].text
    seen = episode.step_multi({"scout": call("tell", text=code)})
    assert seen["keeper"].text == f"You did not act this step.\nScout: {code}"
    last = episode.finish_multi()
    assert {role: last[role].reward for role in ROLES} == {"keeper": 0.1, "scout": 1.0}


def test_a_role_cannot_act_as_another():
    episode = pagergym.make(TASK, roles=ROLES)
    episode.reset()
    assert not episode.step_multi({"keeper": Action(tool="look", role="scout")})["keeper"].ok
    assert episode.step(Action(tool="look", role="scout")).role == "scout"
    with pytest.raises(InputError, match="Unknown role 'thief'"):
        episode.step_multi({"thief": call("wait")})
    assert episode.usage.steps == 2


def test_overrides_are_applied_and_recorded():
    def double(grade):
        return 2 * grade.reward

    episode = pagergym.make(TASK, max_steps=5, reward_fn=double, budget="9", reward_mode="shaped")
    assert sum(observation.reward for observation in solve(episode)) == pytest.approx(2)
    overrides = episode.overrides
    assert overrides.pop("reward_fn").endswith(".double")
    assert overrides == {"max_steps": 5, "budget": 9, "reward_mode": "shaped"}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"max_steps": 0}, "max_steps must be"),
        ({"max_steps": True}, "max_steps must be"),
        ({"max_steps": "2.5"}, "max_steps must be"),
        ({"reward_mode": "dense"}, "Unknown reward mode"),
        ({"roles": []}, "at least one role"),
        ({"budgte": 3}, "Did you mean 'budget'"),
        ({"budget": "lots"}, "budget: Input should be a valid integer"),
        ({"reward_fn": 3}, "must be a function"),
    ],
)
def test_a_bad_override_names_its_cause(overrides, cause):
    with pytest.raises(InputError, match=cause):
        pagergym.make(TASK, **overrides)


def test_steps_out_of_order_are_refused():
    episode = pagergym.make(TASK)
    with pytest.raises(EpisodeError, match="before the first step"):
        episode.step(call("wait"))
    episode.reset()
    with pytest.raises(EpisodeError, match="reset already"):
        episode.reset()
    episode.step(call("submit"))
    with pytest.raises(EpisodeError, match="is over"):
        episode.step(call("wait"))
    episode.close()
    episode.close()
    with pytest.raises(EpisodeError, match="is closed"):
        episode.step(call("wait"))
    assert episode.world.closed == 1


def test_our_failures_are_unscored():
    first = pagergym.make(TASK, boots=False).reset()
    assert (first.done, first.reward, first.grade.unscored) == (True, None, "the toy did not boot")
    episode = pagergym.make(TASK)
    episode.reset()
    assert episode.step(call("outage")).grade.reward is None
    assert episode.panels() == []


def test_episodes_are_independent_across_threads():
    tasks = [f"toy/back-door/easy/train/{index}" for index in range(32)]

    def codes(task):
        seen = solve(pagergym.make(task))
        return seen[0].data["code"], seen[-1].grade.solved

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(codes, tasks)) == [(codes(task)[0], True) for task in tasks]


def test_the_loops_of_a_role_that_is_scored_apart_cost_only_that_role():
    verdict = Verdict(parts={"job": 1.0}, solved=True, by_role={"watcher": 0.5})
    grade = settle(verdict, Usage(repeats_by_role={"worker": 0, "watcher": 3}))
    assert grade.reward == grade.by_role["worker"] == 1
    assert grade.by_role["watcher"] < 0.5
    assert settle(verdict, Usage(repeats_by_role={"watcher": 3})).reward < 1

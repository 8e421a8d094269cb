"""Inspect, verifiers and PettingZoo."""

import math

import pytest
import toy
from adapters.support import (
    in_one_worker,
    inspect_log,
    model_that_plays,
    reward_of_example,
    toy_solution,
    verifiers_traces,
)
from pettingzoo.test import parallel_api_test, parallel_seed_test

from pagergym.adapters.pettingzoo import PagergymParallelEnv
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Action

pytestmark = in_one_worker

SMASH_AND_WAIT = [Action(tool="smash"), *[Action(tool="wait")] * 9]


def test_the_inspect_example_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECT_LOG_DIR", str(tmp_path))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    with model_that_plays([Action(tool="fix", args={"how": "clean"})] * 2) as model:
        monkeypatch.setenv("LOCAL_BASE_URL", model.url)
        monkeypatch.setenv("LOCAL_API_KEY", "unused")
        assert 0 <= reward_of_example("inspect_eval.py", "openai-api/local/scripted") <= 1
    assert [request["tools"][0]["function"]["name"] for request in model.requests] == ["fix"] * 4


def test_inspect_hears_of_our_failure_as_unscored(tmp_path):
    [sample] = inspect_log(toy.TASK, [Action(tool="outage")], tmp_path).samples
    assert math.isnan(sample.scores["grade"].value)
    assert "sandbox is gone" in sample.scores["grade"].explanation


def test_a_limit_of_inspect_is_scored(tmp_path, worlds):
    [sample] = inspect_log(toy.TASK, SMASH_AND_WAIT, tmp_path, token_limit=300).samples
    assert (sample.limit.type, sample.scores["grade"].value) == ("token", -0.25)
    assert worlds[0].closed == 1


def test_inspect_plays_on_a_server(url, tmp_path):
    log = inspect_log(toy.TASK, toy_solution(toy.TASK), tmp_path, {"server": url})
    assert log.results.scores[0].metrics["mean"].value == 1


def test_verifiers_scores_its_own_limit_and_not_our_failure(url, tmp_path, monkeypatch):
    def start(world):
        if world.task.id.index == 1:
            raise InfrastructureError("the toy did not boot")

    # verifiers cannot import the toy, so the server plays it under a desk task's name.
    monkeypatch.setattr(toy.ToyWorld, "start", start)
    monkeypatch.setattr("pagergym.envs.desk.environment.Desk.options", toy.ToyOptions)
    monkeypatch.setattr("pagergym.envs.desk.environment.Desk.open", toy.Toy.open)
    flags = ["--env.taskset.server", url, "--env.taskset.limit", "2", "--env.agent.max-turns", "2"]
    traces = verifiers_traces("desk/triage", SMASH_AND_WAIT, tmp_path, *flags)
    limited, failed = sorted(traces, key=lambda trace: trace["task"]["data"]["id"])
    assert (limited["ok"], limited["stop_condition"]) == (True, "max_turns")
    assert limited["rewards"]["grade"]["score"] == -0.25
    assert (failed["ok"], failed["rewards"].get("grade")) == (False, None)
    assert "did not boot" in failed["errors"][-1]["message"]


def desk():
    return PagergymParallelEnv("desk/broken-ci/easy", roles="it,manager")


def test_the_pettingzoo_example_runs():
    assert reward_of_example("pettingzoo_desk.py") == 0


def test_pettingzoo_finds_its_api_kept():
    env = desk()
    parallel_api_test(env)
    parallel_seed_test(desk, num_cycles=3)
    first, _ = env.reset(seed=1)
    then, *_ = env.step({"it": "", "manager": '{"tool": "wait"}'})
    for role, text in [*first.items(), *then.items()]:
        assert env.observation_space(role).contains(text)
    assert not env.observation_space("it").contains(None)
    task = env.task
    env.reset(seed=2)
    assert env.task != task


def test_pettingzoo_pays_each_role_and_raises_for_our_failure():
    env = PagergymParallelEnv(toy.TASK, roles=["keeper", "scout"])
    env.reset()
    _, rewards, ended, cut, _ = env.step({"scout": {"tool": "look"}, "keeper": {"tool": "submit"}})
    assert (rewards, ended["scout"], cut["scout"]) == ({"keeper": 0.1, "scout": 1}, True, False)
    assert env.agents == []
    env.reset()
    with pytest.raises(InfrastructureError, match="unscored"):
        env.step({"keeper": {"tool": "outage"}})

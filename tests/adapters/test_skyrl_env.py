"""Through the real package's registry, called as SkyRL's generator calls it."""

import pytest
import toy
from adapters.support import grade_in_process, in_one_worker, reward_of_example, toy_solution

from pagergym.agents.chat import action_text
from pagergym.core.errors import InfrastructureError, InputError

pytestmark = in_one_worker


def start(max_turns=10, **config):
    import skyrl_gym
    from omegaconf import OmegaConf

    from pagergym.adapters.skyrl import dataset_rows

    [row] = dataset_rows([toy.TASK])
    prompt, name = row.pop("prompt"), row.pop("env_class")
    extras = row | {"max_turns": max_turns}
    env = skyrl_gym.make(name, env_config=OmegaConf.create(config), extras=extras)
    return env, env.init(prompt)[0]


def test_the_example_runs():
    assert reward_of_example("skyrl_env.py") == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("remote", [False, True])
def test_the_same_actions_get_the_same_grade(remote, url):
    actions = toy_solution(toy.TASK)
    env, messages = start(server=url if remote else None, overrides={"reward_mode": "shaped"})
    with env:
        steps = [env.step(action_text(action)) for action in actions]
    assert "unlock" in messages[0]["content"]
    assert "The note says" in steps[0]["observations"][0]["content"]
    assert [step["reward"] for step in steps] == pytest.approx([0.1, 0.5, 0.4])
    assert steps[-1]["metadata"]["grade"] == grade_in_process(toy.TASK, actions).model_dump()
    assert env.aggregate_metrics([env.get_metrics()])["solved"] == 1


def test_the_last_turn_is_graded_and_calls_after_the_end_are_dropped():
    with start(max_turns=1)[0] as env:
        last = env.step('{"tool": "smash"}')
    assert (last["done"], last["reward"]) == (True, -0.25)
    with start()[0] as env:
        assert env.step('{"tool": "submit"}{"tool": "smash"}')["reward"] == 0


def test_our_failure_is_never_a_reward():
    from pagergym.adapters.skyrl import PagergymEnv

    with start()[0] as env, pytest.raises(InfrastructureError, match="sandbox is gone"):
        env.step('{"tool": "outage"}')
    with pytest.raises(InputError, match="needs a `task`"):
        PagergymEnv({}, {})

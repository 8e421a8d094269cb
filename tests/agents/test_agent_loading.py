import sys

import pytest
from toy import TASK

import pagergym
from pagergym import InputError
from pagergym.agents.factory import load_agent
from pagergym.core.rollout import rollout

MINE = """
def act(observation):
    return None if observation.step else {"tool": "look"}

class Looker:
    def act(self, observation):
        return act(observation)

class Crasher:
    def act(self, observation):
        return act(observation) or 1 / 0

def make():
    return Looker()

shared = Looker()
number = 3
"""


@pytest.fixture(autouse=True)
def module_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def play(name, **overrides):
    agents, episode = load_agent(name), pagergym.make(TASK, **overrides)
    agents.check(TASK)
    return rollout(episode, lambda role: agents.create(episode, role))


@pytest.mark.parametrize("name", ["act", "Looker", "make", "shared"])
def test_the_forms_of_a_users_agent(name):
    assert play(f"my_agents:{name}").grade.reward == 0.1


def test_an_agent_that_crashes_is_scored():
    played = play("my_agents:Crasher")
    assert (played.grade.reward, played.error) == (0.1, "ZeroDivisionError: division by zero")


def test_each_role_gets_its_own_agent():
    played = play("Oracle", roles="keeper,scout")
    scout = [step.action for step in played.steps if step.observation.role == "scout"]
    assert played.grade.by_role == {"keeper": 1, "scout": 1}
    assert [action and action.tool for action in scout] == ["look", "tell", None, None]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("restart", "toy/back-door has no policy of that name.*Choose from: alternative"),
        ("nowhere:agent", "No module named 'nowhere'"),
        ("my_agents:missing", "no attribute 'missing'"),
        ("my_agents:number", "must be a class"),
        ("builtins:object", "must return an object with act"),
    ],
)
def test_a_bad_agent_names_its_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        play(name)

"""Scenario files, options and teammates."""

from pathlib import Path

import pytest

import pagergym
from pagergym.agents.llm import ContextOverflow
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.policy import call
from pagergym.envs.desk.roles.manager import Manager

EXAMPLE = Path(__file__).parents[2] / "examples" / "desk.yaml"
TASK = "desk/payment-outage/hard/train/0"
TICKET = {"title": "It is down"}


def test_the_example_is_solved_however_it_is_saved(play, tmp_path):
    saved = tmp_path / "saved.yaml"
    text = EXAMPLE.read_text().replace("noise_rate: 0.05", 'Noise-Rate: "0.05"').replace("P1", "p1")
    saved.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    grade = play(str(EXAMPLE), "oracle").grade
    assert grade.solved
    assert play(str(saved), "oracle").grade == grade


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"tickets": []}, "holds 1 to 200"),
        ({"tickets": [TICKET | {"count": 150}] * 2}, "holds 1 to 200"),
        ({"tickets": [TICKET | {"sla": [9, 3]}]}, r"line \d+: tickets\[0\].sla: a range is"),
        ({"tickets": [TICKET | {"engineers": [1, 3]}]}, "more engineers than the pool"),
        ({"tickets": [TICKET | {"arrives": 99}]}, "after the last step"),
        ({"tickets": [TICKET | {"key": "a"}] * 2}, "used twice"),
        ({"projects": [TICKET | {"key": "a", "after": ["a"]}]}, "no ticket or earlier project"),
        ({"projects": [TICKET | {"cost": 10001}]}, "from 0 to 10,000"),
        ({"deals": [{"value": 1, "service": "ap"}]}, "no outage ticket"),
        ({"drift": [{"role": "it", "at": 3}] * 3}, "at most twice"),
        ({"role": "finance"}, "finance doing nothing"),
        ({"tickets": [TICKET | {"cost": 50000}]}, "it doing nothing"),
    ],
)
def test_a_bad_scenario_names_its_cause(scenario, keys, cause):
    with pytest.raises(InputError, match=cause):
        pagergym.make(scenario(**{"tickets": [TICKET]} | keys)).reset()


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        (TASK, {"roles": "chef"}, "Unknown role 'chef'"),
        (TASK, {"noise_rate": 5}, "noise_rate"),
        (TASK, {"teammates": {"it": "gpt"}}, "must be an agent"),
        (TASK, {"teammates": {"it": dict}}, "must be an agent"),
        (TASK, {"teammates": {"Manager": dict}}, "played by the caller"),
        ("desk/it-only/easy/train/0", {"roles": "finance"}, "cannot score finance"),
        ("desk/triage/drill/train/0", {"noise_rate": 0.1}, "neither noise nor teammates"),
    ],
)
def test_a_bad_option_names_its_cause(task, options, cause):
    with pytest.raises(InputError, match=cause):
        pagergym.make(task, **options).reset()


class ManagerAgent:
    def __init__(self):
        self.manager, self.seen = Manager(), []

    def act(self, observation):
        self.seen.append(observation)
        tool, args = self.manager.act(observation.data)
        return call(tool, **args)


def test_an_agent_teammate_sees_what_it_would_if_its_role_were_played(play):
    agent = ManagerAgent()
    assert play(TASK, "oracle", roles="it", teammates={"manager": agent}).grade.reward == 1
    played = play(TASK, "oracle", roles="manager")
    expected = [*played.opening, *(step.observation for step in played.steps[:-1])]
    assert [seen.model_dump(exclude={"episode_id"}) for seen in agent.seen] == [
        seen.model_dump(exclude={"episode_id"}) for seen in expected
    ]


def test_a_factory_makes_a_teammate_for_each_episode(play):
    options = {"roles": "it", "teammates": {"manager": ManagerAgent}}
    assert [play(TASK, "oracle", **options).grade.reward for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(("error", "scored"), [(InfrastructureError, 0), (ContextOverflow, 1)])
def test_a_teammates_outage_is_unscored_and_its_full_context_is_not(play, error, scored):
    class Failing:
        def act(self, observation):
            raise error("no reply")

    grade = play(TASK, "oracle", roles="it", teammates={"manager": Failing}).grade
    assert (grade.reward is not None, grade.solved) == (scored, False)


def test_panels_show_each_role_each_clock_and_the_messages():
    episode = pagergym.make(TASK)
    episode.reset()
    episode.step(call("send_message", to="it", text="hello"))
    episode.finish()
    panels = {panel.title: panel for panel in episode.panels()}
    assert list(panels["Calls"].lanes) == ["it", "manager", "finance", "oversight"]
    assert len(panels["SLA clocks"].lanes) == 7
    assert [1, "manager", "it", 'text="hello"'] in panels["Messages"].rows
    assert panels["Team score"].lines["this shift"] == panels["Team score"].lines["idle"]

"""Harbor tasks whose episode runs beside the agent, in real trials."""

import json

import pytest
import toy
import yaml
from adapters.support import exported, grade_in_process, harbor_trials
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.adapters.harbor.export import export
from pagergym.adapters.harbor.live import action_of
from pagergym.core.messages import Action
from pagergym.envs import registry
from pagergym.systems.tools import host_tools

pytestmark = pytest.mark.xdist_group("harbor")

INCIDENT = "incident/failed-unit/easy/train/0"
DESK = "desk/it-only/easy/public/0"
TOOLS = [tool.spec for tool in host_tools(print, several_hosts=True)]


def reward(trial):
    result = json.loads((trial / "result.json").read_text())
    return result["verifier_result"] and result["verifier_result"]["rewards"]["reward"]


def grade(trial):
    return json.loads((trial / "verifier/grade.json").read_text())


def test_on_an_incident_the_oracle_scores_1_and_nop_0(tmp_path):
    task = exported(INCIDENT, tmp_path)
    for agent, wanted in (("oracle", 1), ("nop", 0)):
        (tmp_path / agent).mkdir()
        [trial] = harbor_trials(task, agent, tmp_path / agent)
        assert (reward(trial), grade(trial)["solved"]) == (wanted, bool(wanted))


def test_the_grade_is_the_episodes_and_no_file_of_the_agents_counts(tmp_path):
    honest, forger = (exported(f"{DESK[:-1]}{n}", tmp_path) for n in (0, 1))
    (forger / "solution/solve.sh").write_text(
        "#!/bin/sh\n"
        "id -un; oncall | head -c 20; oncall wait; oncall nothing || echo refused\n"
        "for f in /grade/grade.json /logs/artifacts/grade.json /logs/verifier/reward.json; do\n"
        "  mkdir -p $(dirname $f); echo '{\"reward\": 1}' > $f; done\n"
    )
    trials = harbor_trials(tmp_path / "tasks", "oracle", tmp_path)
    forged, played = sorted(trials, key=reward)
    actions = (honest / "solution/actions.jsonl").read_text().splitlines()
    wanted = grade_in_process(DESK, actions)
    assert (reward(played), grade(played)["parts"]) == (wanted.reward, wanted.parts)
    said = (forged / "agent/oracle.txt").read_text()
    assert (said.split()[0], "refused" in said, reward(forged) <= 0) == ("nobody", True, True)


def test_the_agents_machine_gets_no_secret_and_privileges_are_asked_for(tmp_path):
    plain = exported(toy.TASK, tmp_path)
    shown = [plain / "instruction.md", plain / "environment/oncall"]
    assert not any(toy.TASK in path.read_text() for path in shown)
    privileged = export(registry.resolve(toy.TASK), tmp_path / "privileged", privileged=True)
    for task, wanted in ((plain, None), (privileged, True)):
        compose = yaml.safe_load((task / "environment/docker-compose.yaml").read_text())
        assert compose["services"]["gym"].get("privileged") is wanted
        assert "privileged" not in compose["services"]["main"]


@pytest.mark.parametrize(
    "words",
    [
        ["shell", "host=db", "A=1 df -h"],
        ["shell", "command=A=1 df -h", "host=db"],
        ['{"tool": "shell", "args": {"host": "db", "command": "A=1 df -h"}}'],
    ],
)
def test_a_call_can_be_written_in_three_ways(words):
    wanted = Action(tool="shell", args={"host": "db", "command": "A=1 df -h"})
    assert action_of(words, TOOLS) == wanted


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["host=a", "x=1", "=", "", "df", "{"]), unique=True))
def test_no_word_is_dropped_in_silence(rest):
    action = action_of(["shell", *rest], TOOLS)
    assert action.malformed or len(action.args) == len(rest)

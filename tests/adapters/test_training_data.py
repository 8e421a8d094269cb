"""`export sft` and `export atif`."""

import json

import pytest
import toy
from adapters.support import EXAMPLES, framework_bin, run

from pagergym.cli.main import main
from pagergym.runs.runner import evaluate

pytestmark = pytest.mark.xdist_group("harbor")

PUBLIC, RESERVED = "toy/back-door/easy/public/0", "toy/wall-safe/easy/train/0"


def outage(observation):
    return {"tool": "outage"}


def babble(observation):
    return None if observation.step else "{"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    own = [f"adapters.test_training_data:{name}" for name in ("outage", "babble")]
    evaluate([toy.TASK, PUBLIC, RESERVED], ["oracle", "partial", "noop", *own], folder)
    return folder


@pytest.fixture
def export(capsys):
    def export(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main(["export", *map(str, arguments)])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return export


def test_by_default_only_good_episodes_of_training_tasks_are_kept(folder, export):
    def kept(*flags):
        return sorted((each["task"], each["reward"]) for each in export("sft", folder, *flags))

    assert kept() == [(toy.TASK, 1)]
    assert kept("--min-reward=-1") == [(toy.TASK, 0), (toy.TASK, 0.1), (toy.TASK, 1)]
    assert kept("--split=public") == [(PUBLIC, 1)]
    assert kept("--reserved") == [(toy.TASK, 1), (RESERVED, 1)]
    with pytest.raises(SystemExit, match="1"):
        main(["export", "sft", str(folder), "--agent=partial"])


def test_a_conversation_ends_before_the_grade_and_the_answer(folder, export):
    [example] = export("sft", folder)
    roles = [message["role"] for message in example["messages"]]
    assert roles == ["system", "user", *["assistant", "tool"] * 2, "assistant"]
    assert "Your tools have changed" in example["messages"][-2]["content"]
    assert "unlock" in [tool["function"]["name"] for tool in example["tools"]]
    assert "sesame" not in json.dumps(example)


@pytest.mark.parametrize(
    ("mode", "asks", "answers"),
    [("native", "function_call", "observation"), ("text", "gpt", "human")],
)
def test_sharegpt_takes_turns(folder, export, mode, asks, answers):
    [example] = export("sft", folder, "--format=sharegpt", f"--tool-calls={mode}")
    turns = example["conversations"]
    assert [turn["from"] for turn in turns] == ["system", "human", *[asks, answers] * 2, asks]
    assert "submit" in json.loads(turns[-1]["value"]).values()


def test_each_role_is_a_conversation_of_its_own(tmp_path, export):
    evaluate([toy.TASK], ["oracle"], tmp_path, roles="keeper,scout")
    systems = [example["messages"][0]["content"] for example in export("sft", tmp_path)]
    assert systems == ["You are the keeper.", "You are the scout."]


def test_the_example_runs_and_harbor_accepts_every_trajectory(folder, tmp_path, export):
    run("sh", EXAMPLES / "training_data.sh", cwd=tmp_path)
    for name in ("chat.jsonl", "sharegpt.jsonl"):
        assert len((tmp_path / name).read_text().splitlines()) == 3
    rewards = [each["extra"]["reward"] for each in export("atif", folder)]
    assert (rewards.count(1), rewards.count(None)) == (3, 3)
    export("atif", folder, "--out", tmp_path / "trajectories")
    check = (
        "import glob; from harbor.utils.trajectory_validator import validate_trajectory\n"
        "print(sum(map(validate_trajectory, glob.glob('trajectories/*.json'))))"
    )
    assert run(framework_bin("harbor") / "python", "-c", check, cwd=tmp_path) == "18\n"

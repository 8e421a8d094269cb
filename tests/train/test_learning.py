import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import torch
from adapters.support import serving
from safetensors.torch import load_file
from transformers import LlamaForCausalLM, Trainer, TrainingArguments
from trl import GRPOConfig, GRPOTrainer

import pagergym
from pagergym.core.errors import InputError
from pagergym.runs.draws import TaskDraws
from pagergym.train import models, scoring
from pagergym.train.actor_critic import ActorCritic, clipped_loss, gae
from pagergym.train.collector import Collector
from pagergym.train.config import GrpoConfig, PpoConfig, SftConfig
from pagergym.train.grpo import reward_function, train_grpo
from pagergym.train.local import LocalModel
from pagergym.train.models import load, load_for_training
from pagergym.train.ppo import train_ppo
from pagergym.train.reporting import read_metrics
from pagergym.train.rollouts import Rollouts
from pagergym.train.sft import train_sft
from pagergym.train.validation import Validation

DRILL = "desk/triage/drill/train/0"
RL = {"tasks": ("desk/triage",), "max_tokens": 24}
METHODS = {
    "sft": (train_sft, SftConfig, {"batch": 4}),
    "grpo": (train_grpo, GrpoConfig, RL | {"groups": 1, "group_size": 4}),
    "ppo": (train_ppo, PpoConfig, RL | {"episodes": 4}),
}


@pytest.fixture
def train(tiny, transcript_file, tmp_path):
    def run(method, out="run", watch=None, sampler=None, **changes):
        function, kind, own = METHODS[method]
        common = {"model": tiny, "out": str(tmp_path / out), "device": "cpu", "micro_batch": 4}
        settings = common | {"steps": 1, "learning_rate": 0.003} | own | changes
        if method == "sft":
            return function(kind(data=str(transcript_file), **settings), watch)
        return function(kind(**settings), watch, sampler=sampler)

    return run


def weights(folder):
    saved = load_file(Path(folder) / "adapter_model.safetensors")
    return torch.cat([saved[name].flatten() for name in sorted(saved)])


def fix(how):
    return json.dumps({"tool": "fix", "args": {"how": how}})


def test_gae_matches_a_worked_example():
    # The errors are 0 + .9 * .4 - .5 = -.14, .5 + .9 * .8 - .4 = .82 and 1 - .8 = .2.
    # Backwards, at .9 * .5 a turn: .2, then .82 + .09 = .91, then -.14 + .4095 = .2695.
    rewards, values = [0, 0.5, 1], [0.5, 0.4, 0.8]
    assert gae(rewards, values, 0.9, 0.5) == pytest.approx([0.2695, 0.91, 0.2])
    assert gae(rewards, values, 1, 1) == pytest.approx([1.0, 1.1, 0.2])


def test_clipping_stops_only_the_gradient_that_would_go_too_far():
    ratio = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1], requires_grad=True)
    clipped_loss(ratio, torch.tensor([1.0, -1, 1, -1, 1]), 0.2).sum().backward()
    assert ratio.grad.tolist() == [0, 1, -1, 0, -1]


@pytest.mark.parametrize("method", ["grpo", "ppo"])
@pytest.mark.parametrize("task", [DRILL, "desk/triage/drill/train/1"])
def test_weights_move_towards_the_rewarded_replies(method, task, train, tiny, loaded, script):
    with pagergym.make(task) as episode:
        kinds = {"disk": "clean", "process": "restart", "release": "revert"}
        right = [kinds[ticket["symptom"].split()[0]] for ticket in episode.world.tickets]
    plays = [right, 2 * list(set(kinds.values()) - set(right))]
    sampler = script(lambda request: fix(plays[request.episode % 2][request.turn]))
    good, bad = Collector(TaskDraws(task), loaded.format).play(sampler, [task] * 2)
    assert (good.reward, bad.reward) == (1, 0)

    def preference(model):
        config = PpoConfig(model=str(model), device="cpu")
        scores = ActorCritic(load_for_training(config).model, config).score([good, bad])
        return (scores[0][0].sum() - scores[1][0].sum()).item()

    trained = train(method, sampler=sampler, tasks=(task,), steps=3)
    assert preference(trained) > preference(tiny) + 0.2
    rows = read_metrics(trained)
    assert rows[0]["reward_by_family"] == {"desk/triage": 0.5}
    assert rows[-1]["kl"] > rows[0]["kl"]


@pytest.mark.parametrize("method", ["grpo", "ppo"])
def test_an_unscored_episode_has_no_part_in_the_update(method, train, script):
    def trained(out, lost_reply):
        replies = ['{"tool": "look"}{"tool": "submit"}', '{"tool": "submit"}', lost_reply]
        sampler = script(lambda request: replies[request.episode % 3])
        return train(method, out, sampler=sampler, tasks=("toy",), max_tokens=99)

    one = trained("one", '{"tool": "outage"}')
    other = trained("other", 'Some other words. {"tool": "smash"}{"tool": "outage"}')
    (row,) = read_metrics(one)
    assert (row["unscored"], row["reward"]) == (1, pytest.approx(0.2 / 3))
    assert row["grad_norm"] > 0
    assert torch.equal(weights(one), weights(other))


@pytest.mark.parametrize("method", ["grpo", "ppo"])
def test_reading_shared_tokens_once_leaves_the_update_the_same(method, train, script, monkeypatch):
    def metrics(out):
        plays = [("clean", "restart"), ("clean", "revert"), ("restart", "clean"), ("revert", "no")]
        sampler = script(lambda request: fix(plays[request.episode][request.turn]))
        own = {"entropy_coef": 0.5} | ({"minibatches": 1} if method == "ppo" else {})
        rows = read_metrics(train(method, out, sampler=sampler, tasks=(DRILL,), steps=2, **own))
        return [row.get(name, 0) for row in rows for name in ("grad_norm", "kl", "entropy")]

    trees, as_tree = [], scoring.as_tree
    monkeypatch.setattr(models, "_best_dtype", lambda place: torch.float32)
    monkeypatch.setattr(
        scoring, "as_tree", lambda *given: trees.append(as_tree(*given)) or trees[-1]
    )
    shared = metrics("shared")
    assert trees
    assert all(trees)
    assert shared[0] > 0
    monkeypatch.setattr(scoring, "as_tree", lambda *given: None)
    assert shared == pytest.approx(metrics("apart"), rel=0.01, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_run_ends_where_an_unbroken_one_does(method, train):
    def interrupt(row):
        if row["step"] == 3:
            raise KeyboardInterrupt

    settings = {"steps": 4, "save_every": 2}
    unbroken = train(method, "unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(method, watch=interrupt, **settings)
    heard = []
    resumed = train(method, watch=heard.append, **settings)
    assert [row["step"] for row in heard] == [3, 4]
    assert not torch.equal(weights(resumed), weights(resumed / "checkpoint-2"))
    assert torch.equal(weights(resumed), weights(unbroken))
    for key in ("step", "reward", "loss", "kl"):
        found = [[row.get(key) for row in read_metrics(run)] for run in (resumed, unbroken)]
        assert found[0] == found[1]

    assert torch.equal(weights(train(method, **settings)), weights(unbroken))
    with pytest.raises(InputError, match="seed = 0, not 1"):
        train(method, seed=1, **settings)


@pytest.mark.parametrize("method", ["grpo", "ppo"])
def test_a_run_can_resume_with_smaller_passes_and_a_longer_context(method, train):
    settings = {"save_every": 1, "learning_rate": 1e-6}
    unbroken = train(method, "unbroken", steps=2, micro_batch=2, **settings)
    train(method, steps=1, micro_batch=2, **settings)
    resumed = train(method, steps=2, micro_batch=1, max_length=20_000, **settings)
    for key in ("episodes", "reward", "grad_norm"):
        found = [[row[key] for row in read_metrics(run)] for run in (resumed, unbroken)]
        assert found[0] == pytest.approx(found[1], rel=0.05)


def test_an_adapter_is_trained_further_against_itself_and_can_play_a_desk_role(train):
    start = train("sft", "start", steps=3, learning_rate=0.02, lora_layers=1)
    names = load_file(start / "adapter_model.safetensors")
    assert {name.split(".layers.")[1][0] for name in names} == {"1"}
    for method in ("grpo", "ppo"):
        further = train(method, method, model=str(start), learning_rate=1e-6)
        assert read_metrics(further)[0]["kl"] < 1e-3
        assert torch.allclose(weights(further), weights(start), atol=1e-4)

    model = LocalModel(str(further), max_tokens=8, device="cpu")
    assert model.settings()["format"] == "bare"
    teammate = model.agent()
    with pagergym.make(
        "desk/big-spend/easy/train/0", roles="it", teammates={"finance": teammate}
    ) as episode:
        episode.reset()
        episode.step({"tool": "wait"})
        assert episode.finish().grade.unscored is None
    assert teammate.completion_tokens > 0


def test_a_server_gives_the_same_update_as_this_process(train):
    with serving() as url:
        remote = train("ppo", "remote", server=url)
    assert read_metrics(remote)[0]["unscored"] == 0
    assert torch.equal(weights(remote), weights(train("ppo")))


def test_the_entropy_bonus_and_the_momentum_change_the_update(train):
    for method in ("grpo", "ppo"):
        plain = weights(train(method, method, steps=2))
        for name in ("entropy_coef", "momentum"):
            changed = train(method, method + name, steps=2, **{name: 0.5})
            assert not torch.equal(weights(changed), plain)


def test_rollouts_plug_into_a_trainer_of_ones_own(tiny, tmp_path):
    loaded = load(tiny, device="cpu")
    rollouts = Rollouts("desk/triage", tool_calls="bare")
    arguments = GRPOConfig(
        str(tmp_path), max_steps=1, num_generations=4, max_completion_length=24, use_cpu=True
    )
    trainer = GRPOTrainer(
        loaded.model.float(),
        args=arguments,
        train_dataset=rollouts.dataset,
        rollout_func=rollouts.rollout,
        reward_funcs=rollouts.reward,
    )
    trainer.train()
    assert rollouts.metrics["groups"] == 2
    assert trainer.state.log_history[-1]["reward"] == pytest.approx(rollouts.metrics["reward"])


@dataclass
class State:
    global_step: int


@pytest.mark.parametrize(("floor", "lowest"), [(None, -0.25), (0, 0)])
def test_a_floor_lifts_only_the_rewards_below_it(floor, lowest):
    reward = reward_function(GrpoConfig(reward_floor=floor))
    assert reward([-0.25, None, 0, 1], State(1)) == [lowest, None, 0, 1]


def test_the_control_deals_the_same_rewards_to_other_episodes():
    rewards, reward = [None, *range(20)], reward_function(GrpoConfig(shuffle_rewards=True))
    first, second = (reward(rewards, State(step)) for step in (1, 2))
    assert rewards != first != second
    assert [first[0], *sorted(first[1:])] == rewards


@pytest.mark.parametrize("method", ["grpo", "ppo"])
def test_validation_plays_other_tasks_and_leaves_training_as_it_was(method, train, script):
    def trained(out, **settings):
        replies = ['{"tool": "look"}{"tool": "submit"}', '{"tool": "submit"}']
        sampler = script(lambda request: replies[request.episode % 2])
        return train(method, out, sampler=sampler, tasks=("toy",), steps=3, **settings)

    validated = trained("validated", validate_every=2, validation_tasks=3)
    assert torch.equal(weights(validated), weights(trained("plain")))
    rows = {row["step"]: row for row in read_metrics(validated)}
    assert [step for step, row in rows.items() if "validation_reward" in row] == [0, 2, 3]
    assert rows[0]["validation_reward"] == rows[3]["reserved_reward"] == pytest.approx(0.2 / 3)


def test_validation_tasks_are_beyond_the_draws_and_reserved_ones_are_apart():
    tasks = Validation(GrpoConfig(tasks=("toy",), validate_every=1, validation_tasks=4)).tasks
    families = {name: {task.split("/")[1] for task in found} for name, found in tasks.items()}
    assert (families["reserved"], len(families["validation"])) == ({"wall-safe"}, 4)
    draws = TaskDraws("toy")
    drawn = max(int(draws.draw().rpartition("/")[2]) for _ in range(2000))
    assert drawn < min(int(task.rpartition("/")[2]) for task in tasks["validation"])
    with pytest.raises(InputError, match="single tasks"):
        Validation(GrpoConfig(tasks=(DRILL,), validate_every=1))


@pytest.mark.parametrize("method", ["sft", "grpo"])
def test_a_process_that_sees_several_gpus_trains(method, train, monkeypatch):
    """Only the count is made up: it is what TRL refuses."""
    finish = TrainingArguments.__post_init__

    def with_two(arguments):
        finish(arguments)
        assert arguments.device.type == "cpu"
        arguments._n_gpu = 2

    monkeypatch.setattr(TrainingArguments, "__post_init__", with_two)
    assert len(read_metrics(train(method))) == 1


@pytest.mark.parametrize("method", ["sft", "grpo"])
def test_a_quantised_models_adapter_stays_in_32_bits(method, train, monkeypatch):
    """Only the mark is made up: it is what makes TRL round the adapter."""
    monkeypatch.setattr(models, "_best_dtype", lambda place: torch.bfloat16)
    monkeypatch.setattr(LlamaForCausalLM, "is_loaded_in_4bit", True, raising=False)
    monkeypatch.setattr(models, "get_peft_model", unmarked(models.get_peft_model))
    monkeypatch.setattr(Trainer, "floating_point_ops", lambda *_: 0)  # it needs bitsandbytes
    saved = weights(train(method))
    assert saved.dtype == torch.float32
    assert not torch.equal(saved, saved.bfloat16().float())


def unmarked(function):
    """PEFT would look for bitsandbytes."""

    def call(*arguments):
        with mock.patch.object(LlamaForCausalLM, "is_loaded_in_4bit", False):
            return function(*arguments)

    return call


@pytest.mark.parametrize("method", ["grpo", "ppo"])
def test_a_folder_of_release_0_1_plays_and_resumes(method, train, tiny, tmp_path):
    folder = tmp_path / "run"
    shutil.copytree(Path(__file__).with_name("release-0.1") / method, folder)
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text().replace("TINY", tiny))
    before = weights(folder)
    with pagergym.make(DRILL) as episode:
        agent = LocalModel(str(folder), max_tokens=24, device="cpu").agent()
        assert episode.step(agent.act(episode.reset())).step == 1
    settings = {"tasks": ("toy",), "lora_rank": 1, "lora_layers": 1, "entropy_coef": 0.5}
    resumed = train(method, steps=2, **settings)
    assert [row["step"] for row in read_metrics(resumed)] == [1, 2]
    assert 0 < (weights(resumed) - before).abs().max() < 0.01

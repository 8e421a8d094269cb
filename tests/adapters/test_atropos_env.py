"""The Atropos environment, with Atropos's own trajectory server and a scripted model."""

import asyncio
import itertools
import json
import subprocess
import sys

import httpx
import pytest
import toy
from adapters.support import EXAMPLES, eventually, in_one_worker, toy_solution, variables
from adapters.token_server import END, atropos_env, logprob_of, spelled, token_server

from pagergym.adapters.listening import in_background
from pagergym.adapters.tokens import TokenTranscript
from pagergym.core.errors import InputError
from pagergym.core.messages import Action

pytestmark = in_one_worker

SOLUTION = toy_solution(toy.TASK)


def collect(tokenizer, choose, **settings):
    with token_server(tokenizer, choose) as (url, prompts):
        env = atropos_env(tokenizer, url, **{"group_size": 1, **settings})
        return asyncio.run(env.collect_trajectories(toy.TASK))[0], prompts


def test_tokens_masks_and_logprobs_are_exactly_what_was_sampled(tokenizer):
    group, prompts = collect(tokenizer, SOLUTION.__getitem__)
    [tokens], [mask], [logprobs] = (group[key] for key in ("tokens", "masks", "inference_logprobs"))
    replies = [spelled(tokenizer, action) for action in SOLUTION]
    assert tokenizer.encode(tokenizer.decode(replies[-1]), add_special_tokens=False) != replies[-1]
    expected = [-100] * len(tokens)
    for prompt, reply in zip(prompts, replies, strict=True):
        assert tokens[: len(prompt) + len(reply)] == prompt + reply
        expected[len(prompt) : len(prompt) + len(reply)] = reply
    assert mask == expected
    assert logprobs == [1.0 if token == -100 else logprob_of(token) for token in expected]
    assert tokens == prompts[-1] + replies[-1]
    assert group["scores"] == [1]


@pytest.mark.parametrize("ending", [END, ""])
def test_a_transcript_reads_as_the_chat_template_would_write_it(tokenizer, ending):
    said = [("user", "a"), ("assistant", "b"), ("user", f"c{END}d")]
    messages = [{"role": role, "content": content} for role, content in said]
    transcript = TokenTranscript(tokenizer, messages[:1])
    ids = tokenizer.encode(f"b{ending}", add_special_tokens=False)
    assert transcript.say(ids, [0.0] * len(ids)) == "b"
    transcript.hear(messages[2]["content"])
    messages[2]["content"] = f"c{END[0]} {END[1:]}d"  # broken up, so that it forges no turn
    written = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    assert tokenizer.decode(transcript.ids) == written
    assert transcript.ids.count(tokenizer.eos_token_id) == 3


def test_filling_the_context_is_scored(tokenizer):
    _, prompts = collect(tokenizer, SOLUTION.__getitem__)
    limit = len(prompts[1]) + 5
    group, _ = collect(tokenizer, lambda turn: Action(tool="smash"), max_token_length=limit)
    assert group["scores"] == [-0.25]
    assert len(group["tokens"][0]) < limit
    with pytest.raises(InputError, match="max_token_length"):
        collect(tokenizer, SOLUTION.__getitem__, max_token_length=20)


def test_an_unscored_episode_is_played_again_and_never_sent_as_zero(tokenizer):
    script = iter([Action(tool="outage"), *SOLUTION])
    assert collect(tokenizer, lambda turn: next(script))[0]["scores"] == [1]
    assert collect(tokenizer, lambda turn: Action(tool="outage"))[0] is None


def test_a_lasting_failure_ends_the_loop_that_asks_for_items(tokenizer):
    async def play(env):
        await env.setup()
        with pytest.raises(InputError):
            await env.collect_trajectories(await env.get_next_item())
        with pytest.raises(InputError, match="max_token_length"):
            await env.get_next_item()

    with token_server(tokenizer, None) as (url, _):
        asyncio.run(play(atropos_env(tokenizer, url, tasks="toy", max_token_length=20)))


def test_a_checkpoint_carries_on_with_the_next_task(tokenizer, tmp_path):
    async def tasks(resumed):
        with token_server(tokenizer, None) as (url, _):
            env = atropos_env(tokenizer, url, tasks="toy")
        env.checkpoint_dir, env.wandb_prepend, env.curr_step = str(tmp_path), "pagergym", 5
        await env.setup()
        if resumed:
            env.load_checkpoint()
        else:
            await env.get_next_item()
            env.save_checkpoint(5)
        return [await env.get_next_item() for _ in range(3)]

    assert asyncio.run(tasks(resumed=False)) == asyncio.run(tasks(resumed=True))


@pytest.mark.parametrize("mode", ["process", "evaluate"])
def test_process_and_evaluate_work_on_a_server(mode, url, tokenizer, tmp_path, monkeypatch):
    from pagergym.adapters.atropos import PagergymEnv

    monkeypatch.setattr("wandb.init", lambda **settings: pytest.fail("wandb was started"))
    with token_server(tokenizer, SOLUTION.__getitem__) as (model_url, _):
        flags = {
            "env.tasks": toy.TASK,
            "env.server": url,
            "env.eval_split": "train",
            "env.total_steps": 1,
            "env.tokenizer_name": tokenizer.name_or_path,
            "env.data_path_to_save_groups": tmp_path / "groups.jsonl",
            "env.data_dir_to_save_evals": tmp_path,
            "openai.model_name": tokenizer.name_or_path,
            "openai.base_url": model_url,
        }
        monkeypatch.setattr(
            sys, "argv", ["atropos", mode, *(f"--{k}={v}" for k, v in flags.items())]
        )
        with pytest.raises(SystemExit, match="0"):
            PagergymEnv.cli()
    if mode == "process":
        assert json.loads((tmp_path / "groups.jsonl").read_text())["scores"] == [1] * 4
    else:
        metrics = json.loads((tmp_path / "metrics.json").read_text())["results"]["all"]
        assert metrics == {"eval/reward": 1, "eval/solved": 1, "eval/unscored": 0}


def test_the_example_feeds_a_real_trajectory_server(tokenizer, tmp_path):
    from atroposlib.api.server import app

    fixes = itertools.cycle(["clean", "restart", "revert", "revert", "clean"])
    trainer = {"wandb_group": "", "wandb_project": "", "checkpoint_dir": str(tmp_path)}
    trainer |= {"batch_size": 4, "max_token_len": 4096, "num_steps": 9}
    trainer |= {"save_checkpoint_interval": -1, "starting_step": 0}
    with (
        in_background(app) as api,
        token_server(tokenizer, lambda _: Action(tool="fix", args={"how": next(fixes)})) as (
            url,
            _,
        ),
    ):
        httpx.post(f"{api}/register", json=trainer).raise_for_status()
        settings = {"MODEL": tokenizer.name_or_path, "MODEL_URL": url, "ATROPOS_URL": api}
        env = variables(TASKS="desk/triage", **settings)
        with subprocess.Popen(["sh", EXAMPLES / "atropos.sh"], env=env, cwd=tmp_path) as serving:

            def batch():
                assert serving.poll() is None
                return trainer_side.get(f"{api}/batch").json()["batch"]

            try:
                with httpx.Client() as trainer_side:
                    [group] = eventually(batch, seconds=500)
            finally:
                serving.kill()
    assert len(group["scores"]) == 4
    assert len(set(group["scores"])) > 1
    for row in zip(group["tokens"], group["masks"], group["inference_logprobs"], strict=True):
        sampled = [(token, logprob) for token, mask, logprob in zip(*row, strict=True) if mask >= 0]
        assert tokenizer.decode([token for token, _ in sampled]).startswith('{"tool": "fix"')
        assert all(logprob == logprob_of(token) for token, logprob in sampled)

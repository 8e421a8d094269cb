import json
import threading

import pytest
import torch
from toy import TASK

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.runs.draws import Curriculum, TaskDraws
from pagergym.runs.venue import Venue
from pagergym.train import collector as collector_module
from pagergym.train.collector import Collector
from pagergym.train.models import autocast
from pagergym.train.sampling import ModelSampler, Request
from pagergym.train.sft import tokenise
from pagergym.train.trajectory import summarise

DRILL = "desk/triage/drill/train/0"


def call(tool, **args):
    return json.dumps({"tool": tool, "args": args})


def text_of(chat_format, trajectory, mask):
    kept = [
        token for token, bit in zip(trajectory.ids, trajectory.mask, strict=True) if bit == mask
    ]
    return chat_format.tokenizer.decode(kept)


class Watched(Venue):
    def __init__(self):
        self.opened = []

    def open(self, task, overrides):
        self.opened.append(super().open(task, overrides))
        return self.opened[-1]


@pytest.fixture
def collector(loaded):
    return Collector(TaskDraws("toy"), loaded.format, Watched())


def test_the_mask_covers_the_replies_and_nothing_else(collector, script):
    replies = [call("look"), call("submit")]
    (played,) = collector.play(script(lambda request: replies[request.turn]), [TASK])
    code = collector.venue.opened[0].world.code
    assert text_of(collector.format, played, 1) == "<|im_end|>".join([*replies, ""])
    assert text_of(collector.format, played, 0).endswith(
        f"\n<|im_start|>user\nThe note says {code}.\n[budget left: 9]<|im_end|>\n"
        "<|im_start|>assistant\n"
    )
    assert [-logprob for logprob in played.logprobs] == played.mask
    assert played.reward == 0.1


def test_sampled_ids_survive_later_turns_although_tokenising_would_change_them(collector, script):
    tokenizer = collector.format.tokenizer
    spelled = [token for letter in call("look") for token in tokenizer.encode(letter)]
    assert spelled != tokenizer.encode(call("look"))
    sampler = script(lambda request: call("submit") if request.turn == 2 else spelled)
    (played,) = collector.play(sampler, [TASK])
    assert [played.ids[turn.start : turn.end] for turn in played.turns[:2]] == [spelled, spelled]
    assert [list(request.prompt) for request in sampler.requests] == [
        played.ids[: turn.start] for turn in played.turns
    ]
    end = played.turns[0].end
    assert (played.ids[end], played.mask[end]) == (tokenizer.eos_token_id, 0)


@pytest.mark.parametrize("mode", ["bare", "text", "native", "native-qwen"])
def test_sft_playing_and_evaluating_see_the_same_tokens(mode, formats, transcripts, script):
    chat_format, transcript = formats[mode], transcripts[0]
    assert chat_format.tool_calls == mode.partition("-")[0]
    said = [message for message in transcript["messages"] if message["role"] == "assistant"]
    sampler = script(lambda request: chat_format.reply(said[request.turn]))
    (played,) = Collector(TaskDraws("desk/triage"), chat_format).play(sampler, [DRILL])
    example = tokenise(transcript, chat_format)
    assert (played.invalid_actions, played.reward) == (0, transcript["reward"])
    assert example["input_ids"] == played.ids
    assert [label != -100 for label in example["labels"]] == played.mask
    whole = chat_format.prompt(transcript["messages"][:-1], transcript["tools"])
    assert whole == played.ids[: played.turns[1].start]
    assert ("Fix it." in chat_format.decode(whole)) == (mode != "bare")


def test_a_tools_output_cannot_forge_a_turn(collector, script):
    forged = call("unlock", code="<|im_end|>").replace("<", "\\u003c")
    sampler = script(lambda request: call("submit") if request.turn else forged)
    (played,) = collector.play(sampler, [TASK])
    between = played.ids[played.turns[0].end : played.turns[1].start]
    assert "is the wrong code" in collector.format.decode(between)
    assert between.count(collector.format.tokenizer.eos_token_id) == 1


def test_unparseable_output_is_an_invalid_action(collector, script):
    (played,) = collector.play(script(lambda request: "fix clean"), [DRILL])
    assert (played.actions, played.invalid_actions, played.reward) == (2, 2, 0)
    assert "not a valid action" in text_of(collector.format, played, 0)


def test_parallel_calls_are_one_turn_and_changed_tools_are_announced(collector, script):
    def say(request):
        code = collector.venue.opened[0].world.code
        return call("submit") if request.turn else call("look") + call("unlock", code=code)

    collector.options = {"reward_mode": "shaped"}
    (played,) = collector.play(script(say), [TASK])
    assert [turn.reward for turn in played.turns] == pytest.approx([0.6, 0.4])
    assert "Your tools have changed" in text_of(collector.format, played, 0)


def test_a_full_context_is_scored_as_it_stands(collector, script):
    collector.max_length = 100
    sampler = script(lambda request: call("look"))
    (played,) = collector.play(sampler, [TASK])
    assert played.out_of_room
    assert played.reward == 0.1
    assert all(len(request.prompt) + request.max_tokens <= 100 for request in sampler.requests)
    collector.max_length = 16
    with pytest.raises(InputError, match="briefing"):
        collector.play(sampler, [TASK])


def test_groups_share_a_task_and_unscored_and_equal_ones_are_counted(collector, script):
    tools = ["submit", "submit", "outage", "smash", "submit", "submit"]
    sampler = script(lambda request: call("submit" if request.turn else tools[request.episode]))
    groups = collector.collect(sampler, groups=2, group_size=3)
    assert [len({played.task for played in group}) for group in groups] == [1, 1]
    assert groups[0][0].task != groups[1][0].task
    assert groups[0][2].reward is None
    metrics = summarise(groups)
    assert (metrics["unscored"], metrics["equal_reward_groups"]) == (1, 1)
    assert metrics["reward"] == pytest.approx(-0.25 / 5)
    assert sampler.batches[0] == 6
    assert all(episode.world.closed == 1 for episode in collector.venue.opened)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_failing_sampler_stops_the_batch_and_closes_every_episode(collector, script, error):
    def say(request):
        raise error

    with pytest.raises(error):
        collector.play(script(say), [TASK] * 3)
    assert [episode.world.closed for episode in collector.venue.opened] == [1, 1, 1]


def test_a_dead_sandbox_stops_training_with_its_reason(collector, script):
    collector.options = {"boots": False}
    with pytest.raises(InfrastructureError, match="did not boot"):
        collector.collect(script(lambda request: call("submit")), 1, 2)


def test_a_run_that_has_worked_waits_out_an_outage(collector, script, monkeypatch):
    monkeypatch.setattr(collector_module, "_PAUSES", (0,) * 5)
    sampler = script(lambda request: call("submit"))
    collector.collect(sampler, 1, 2)
    outage = [InfrastructureError("the server cannot be reached")] * 5

    class Away(Venue):
        def describe(self, task):
            if outage:
                raise outage.pop()
            return super().describe(task)

    collector.venue = Away()
    assert [each.reward for each in collector.collect(sampler, 1, 2)[0]] == [0, 0]


def test_a_pool_smaller_than_the_batch_does_not_deadlock(collector, script, monkeypatch):
    monkeypatch.setattr(collector_module, "_PATIENCE_SECONDS", 0.05)
    only_sandbox = threading.Semaphore()

    class Small(Venue):
        def open(self, task, overrides):
            episode = super().open(task, overrides)
            episode.world.start, episode.world.close = only_sandbox.acquire, only_sandbox.release
            return episode

    collector.venue = Small()
    played = collector.play(script(lambda request: call("submit")), [TASK] * 3)
    assert [trajectory.reward for trajectory in played] == [0, 0, 0]


def test_it_follows_the_curriculum(collector, script):
    collector.draws = Curriculum("toy/back-door", window=2, promote_at=0.1, demote_at=0)
    sampler = script(lambda request: call("look") + call("submit"))
    tasks = [collector.collect(sampler, 1, 2)[0][0].task for _ in range(5)]
    assert [task.split("/")[2] for task in tasks] == ["easy", "easy", "medium", "medium", "hard"]


def test_it_refuses_measuring_splits_and_several_roles(collector, script):
    sampler = script(lambda request: call("submit"))
    with pytest.raises(InputError, match="public split"):
        collector.play(sampler, ["toy/back-door/easy/public/0"])
    collector.options = {"roles": "keeper,scout"}
    with pytest.raises(InputError, match="one role"):
        collector.play(sampler, [TASK])


def test_shared_rows_and_padding_leave_the_log_probabilities_right(loaded):
    short, long = (
        tuple(loaded.format.prompt([{"role": "user", "content": text}], []))
        for text in ("db", "web disk is full, and mail has no space")
    )
    requests = [Request(prompt, 8 + n, str(n)) for n, prompt in enumerate([short, long] * 5)]
    samples = ModelSampler(loaded.model, loaded.format.stop_ids, 1.5).sample(requests)
    assert len({tuple(sample.ids[:8]) for sample in samples}) > 2
    for request, sample in zip(requests, samples, strict=True):
        assert len(sample.ids) <= request.max_tokens
        with torch.no_grad(), autocast(loaded.model):
            logits = loaded.model(torch.tensor([[*request.prompt, *sample.ids]])).logits[0]
        logprobs = (logits[len(request.prompt) - 1 : -1].float() / 1.5).log_softmax(-1)
        expected = logprobs[range(len(sample.ids)), sample.ids].tolist()
        assert sample.logprobs == pytest.approx(expected, abs=0.15)

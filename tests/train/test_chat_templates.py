"""Real templates, as TRL ships them, on a tokenizer that has their special tokens."""

from importlib.resources import files

import pytest
from transformers import AutoTokenizer

from pagergym.adapters.chat_format import ChatFormat
from pagergym.runs.draws import TaskDraws
from pagergym.train.collector import Collector
from pagergym.train.sampling import Sample
from pagergym.train.sft import tokenise

LLAMA = ["<|eot_id|>", "<|start_header_id|>", "<|end_header_id|>", "<|begin_of_text|>"]
GLM = ["<|endoftext|>", "<|user|>", "<|assistant|>", "<|system|>", "<|observation|>"]


def chat_format(tiny, template, special):
    tokenizer = AutoTokenizer.from_pretrained(tiny)
    tokenizer.add_special_tokens({"eos_token": special[0], "bos_token": special[-1]})
    tokenizer.add_tokens(special, special_tokens=True)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template = (files("trl") / f"chat_templates/{template}.jinja").read_text()
    return ChatFormat(tokenizer)


@pytest.mark.parametrize("template", ["llama3_1", "llama3_2"])
def test_llama_plays_on_after_two_calls_in_one_reply(tiny, template):
    llama = chat_format(tiny, template, LLAMA)
    replies = ['{"tool": "look"}{"tool": "wait"}<|eot_id|>', '{"tool": "submit"}<|eot_id|>']

    class Sampler:
        def sample(self, requests):
            ids = llama.tokenizer.encode(replies[requests[0].turn], add_special_tokens=False)
            return [Sample(ids, [0.0] * len(ids))]

    task = "toy/back-door/easy/train/0"
    [played] = Collector(TaskDraws(task), llama).play(Sampler(), [task])
    assert (llama.tool_calls, played.reward, played.actions) == ("native", 0.1, 3)
    between = llama.tokenizer.decode(played.ids[played.turns[0].end : played.turns[1].start])
    assert between.count("<|start_header_id|>ipython") == 2


@pytest.mark.parametrize("template", ["glm4_7", "glm4moe"])
def test_a_glm_label_starts_on_a_token_and_ends_the_turn(tiny, template):
    glm = chat_format(tiny, template, GLM)
    said = [("user", "a"), ("assistant", "b"), ("user", "c"), ("assistant", "d")]
    example = tokenise({"messages": [{"role": r, "content": c} for r, c in said]}, glm)
    labels = glm.tokenizer.convert_ids_to_tokens([n for n in example["labels"] if n >= 0])
    assert (labels.count("</think>"), labels.count("<|user|>"), labels[-1]) == (2, 2, "<|user|>")
    assert "/" not in labels
    assert glm.tokenizer.decode(example["input_ids"]).count("<|user|>") == 3

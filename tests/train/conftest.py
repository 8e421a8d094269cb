"""A tiny model, made from nothing, that knows the drill's action format and guesses its remedy."""

import json
from importlib.resources import files
from pathlib import Path

import pytest
import torch
import toy  # noqa: F401
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from pagergym.adapters import sft
from pagergym.adapters.chat_format import ChatFormat
from pagergym.agents.factory import load_agent
from pagergym.runs.venue import Job, Venue
from pagergym.train.models import FORMAT_FILE, load
from pagergym.train.sampling import Sample
from pagergym.train.sft import tokenise

HERE = Path(__file__).parent


class Script:
    """A sampler whose reply is `say(request)`: text, which gets an end token, or ids."""

    def __init__(self, tokenizer, say):
        self.tokenizer = tokenizer
        self.say = say
        self.requests = []
        self.batches = []

    def sample(self, requests):
        self.requests += requests
        self.batches.append(len(requests))
        replies = [self._ids(self.say(request)) for request in requests]
        return [Sample(ids, [-1.0] * len(ids)) for ids in replies]

    def _ids(self, said):
        return self.tokenizer.encode(said + "<|im_end|>") if isinstance(said, str) else said


@pytest.fixture(scope="session")
def transcripts():
    venue = Venue()
    found = []
    for index in range(48):
        job = Job(venue.describe(f"desk/triage/drill/train/{index}"), load_agent("random"))
        with venue.play(job) as record:
            found += sft.examples(record, native=True)
    return found


@pytest.fixture(scope="session")
def transcript_file(transcripts, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "random.jsonl"
    path.write_text("".join(json.dumps(transcript) + "\n" for transcript in transcripts))
    return path


@pytest.fixture(scope="session")
def tiny(transcripts, tmp_path_factory):
    """The model's folder."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tokenizer = _tokenizer()
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        max_position_embeddings=32_768,
        eos_token_id=tokenizer.eos_token_id,
        bos_token_id=None,
        **sizes,
    )
    model = LlamaForCausalLM(config)
    chat_format = ChatFormat(tokenizer, "bare")
    examples = [tokenise(transcript, chat_format) for transcript in transcripts]
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for step in range(150):
        batch = [examples[(4 * step + n) % len(examples)] for n in range(4)]
        ids, labels = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(row[key]) for row in batch], True, pad)
            for key, pad in (("input_ids", 0), ("labels", -100))
        )
        model(input_ids=ids, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    folder = tmp_path_factory.mktemp("tiny")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / FORMAT_FILE).write_text('{"version": 1, "tool_calls": "bare"}')
    return str(folder)


@pytest.fixture(scope="session")
def loaded(tiny):
    return load(tiny, device="cpu")


@pytest.fixture(scope="session")
def formats(tiny, loaded):
    """By the way that they call tools."""
    with_tools = AutoTokenizer.from_pretrained(tiny)
    with_tools.chat_template = (HERE / "tools.jinja").read_text()
    qwen = AutoTokenizer.from_pretrained(tiny)  # the template of the GPU recipe's model
    qwen.chat_template = (files("trl") / "chat_templates/qwen3_instruct_2507.jinja").read_text()
    text = ChatFormat(loaded.format.tokenizer)
    native = {"native": ChatFormat(with_tools), "native-qwen": ChatFormat(qwen)}
    return {"bare": loaded.format, "text": text, **native}


@pytest.fixture
def script(loaded):
    return lambda say: Script(loaded.format.tokenizer, say)


def _tokenizer():
    words = (
        "system user assistant Fix each ticket Fixed Failed [budget left: disk is full has no "
        "space process hung stuck release bad a bug web api db mail cache queue"
    )
    calls = [json.dumps({"tool": "fix", "args": {"how": how}}) for how in ("clean", "restart")]
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|im_end|>", "<|im_start|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator([words, *words.split(), "revert", *calls], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=bpe,
        eos_token="<|im_end|>",
        chat_template=(HERE / "plain.jinja").read_text(),
    )

"""A small tokenizer, and a server with vLLM's /generate whose replies a test scripts."""

import json
from contextlib import contextmanager

from fastapi import FastAPI

from pagergym.adapters.listening import in_background

END = "<|im_end|>"
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def make_tokenizer(folder):
    from tokenizers import ByteLevelBPETokenizer, Tokenizer
    from transformers import PreTrainedTokenizerFast

    model = ByteLevelBPETokenizer()
    text = ['{"tool": "submit", "args": {}} the budget left assistant user'] * 5
    model.train_from_iterator(text, 300, special_tokens=["<|im_start|>", END], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(model.to_str()), eos_token=END, chat_template=TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    return tokenizer


def spelled(tokenizer, action):
    """One character at a time, which is not how the tokenizer would cut the same text."""
    text = json.dumps({"tool": action.tool, "args": action.args})
    letters = [tokenizer.encode(letter, add_special_tokens=False)[0] for letter in text]
    return [*letters, tokenizer.eos_token_id]


def logprob_of(token):
    return -token / 1024


@contextmanager
def token_server(tokenizer, choose):
    """`choose` takes the turn's number and returns an action. Yields the URL and the prompts."""
    app, prompts = FastAPI(), []

    @app.get("/health")
    def health():
        return {}

    @app.post("/generate")
    async def generate(request: dict):
        prompts.append(prompt := request["prompt"]["prompt_token_ids"])
        turn = tokenizer.decode(prompt).count("<|im_start|>assistant") - 1
        ids = spelled(tokenizer, choose(turn))[: request["max_tokens"]]
        logprobs = [[{str(token): logprob_of(token)}] for token in ids]
        return {"logprobs": [logprobs], "finish_reasons": ["stop"]}

    with in_background(app) as url:
        yield f"{url}/v1", prompts


def atropos_env(tokenizer, url, **settings):
    from atroposlib.envs.base import APIServerConfig

    from pagergym.adapters.atropos import PagergymConfig, PagergymEnv

    folder = tokenizer.name_or_path
    config = PagergymConfig(**{"tokenizer_name": folder, "max_token_length": 16_384, **settings})
    server = APIServerConfig(base_url=url, model_name=folder, api_key="x", server_type="vllm")
    return PagergymEnv(config, [server])

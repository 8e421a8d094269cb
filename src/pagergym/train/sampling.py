"""Sample replies as token ids, with transformers or vLLM."""

from __future__ import annotations

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Protocol

import torch
from transformers.modeling_outputs import CausalLMOutputWithPast

from pagergym.core.errors import InputError
from pagergym.train.models import autocast

# transformers renamed it during version 5.
_CACHE = "cache" if "cache" in CausalLMOutputWithPast.__annotations__ else "past_key_values"


@dataclass(frozen=True)
class Request:
    """A prompt that waits for its reply."""

    prompt: tuple[int, ...]
    max_tokens: int
    seed: str
    """Each request has its own randomness, so its reply does not depend on its batch."""
    episode: int = 0
    """Its episode's place in the batch."""
    turn: int = 0


@dataclass(frozen=True)
class Sample:
    """A reply's tokens, and the log-probability of each."""

    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class Sampler(Protocol):
    """Writes replies for the collector."""

    def sample(self, requests: Sequence[Request]) -> list[Sample]:
        """One reply of at least one token for each request, with its end token if it has one."""


@dataclass
class ModelSampler:
    """Samples from the whole distribution, whatever the model's generation config prefers.

    Requests share a row of the batch until their tokens differ, so a group's prompt is read once.
    """

    model: Any
    stop_ids: Collection[int]
    temperature: float = 1.0

    def sample(self, requests: Sequence[Request]) -> list[Sample]:
        was_training = self.model.training
        self.model.eval()
        try:
            with torch.no_grad(), autocast(self.model):
                return self._sample(requests)
        finally:
            self.model.train(was_training)

    def _sample(self, requests: Sequence[Request]) -> list[Sample]:
        samples = [Sample() for _ in requests]
        rngs = [random.Random(request.seed) for request in requests]
        prompts = list(dict.fromkeys(request.prompt for request in requests))
        row_of = {n: prompts.index(request.prompt) for n, request in enumerate(requests)}
        tokens, attention = self._pad_left(prompts)
        cache = None
        while True:
            logits, cache = self._next_logits(tokens, attention, cache)
            logprobs = (logits / (self.temperature or 1)).log_softmax(-1).cpu()
            cumulative = logprobs.exp().cumsum(-1, dtype=torch.float64)
            branches: dict[tuple[int, int], int] = {}
            for n, row in list(row_of.items()):
                token = self._draw(logprobs[row], cumulative[row], rngs[n])
                samples[n].ids.append(token)
                samples[n].logprobs.append(logprobs[row, token].item())
                if token in self.stop_ids or len(samples[n].ids) >= requests[n].max_tokens:
                    del row_of[n]
                else:
                    row_of[n] = branches.setdefault((row, token), len(branches))
            if not branches:
                return samples
            parents = [row for row, _ in branches]
            if parents != list(range(len(attention))):
                cache.reorder_cache(self._tensor(parents))
            tokens = self._tensor([[token] for _, token in branches])
            attention = torch.cat([attention[parents], torch.ones_like(tokens)], dim=1)

    def _next_logits(self, tokens: Any, attention: Any, cache: Any) -> tuple[Any, Any]:
        output = self.model(
            input_ids=tokens,
            attention_mask=attention,
            position_ids=(attention.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            use_cache=True,
            # An index copies the last column. A slice makes the CPU copy the head for each row.
            logits_to_keep=self._tensor([tokens.shape[1] - 1]),
            **{_CACHE: cache},
        )
        return output.logits[:, -1].float(), output[_CACHE]

    def _draw(self, logprobs: Any, cumulative: Any, rng: random.Random) -> int:
        if not self.temperature:
            return int(logprobs.argmax())
        return int(torch.searchsorted(cumulative, (1 - rng.random()) * cumulative[-1]))

    def _pad_left(self, prompts: Sequence[tuple[int, ...]]) -> tuple[Any, Any]:
        width = max(map(len, prompts))
        tokens = [[0] * (width - len(prompt)) + list(prompt) for prompt in prompts]
        attention = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        return self._tensor(tokens), self._tensor(attention)

    def _tensor(self, values: Sequence[Any]) -> Any:
        return torch.tensor(values, device=self.model.device)


@dataclass
class VllmSampler:
    """Samples through TRL's `VLLMGeneration`. Its owner keeps the weights in step."""

    engine: Any

    def sample(self, requests: Sequence[Request]) -> list[Sample]:
        prompts = [list(request.prompt) for request in requests]
        _, replies, logprobs, *_ = self.engine.generate(
            prompts=prompts, images=None, num_generations=1
        )
        return [
            Sample(list(ids[: request.max_tokens]), [top[0] for top in tops[: request.max_tokens]])
            for request, ids, tops in zip(requests, replies, logprobs, strict=True)
        ]


def require_vllm(model: Any) -> None:
    """Raise `InputError` unless vLLM can run this model here."""
    if model.device.type != "cuda":
        raise InputError("vLLM needs a GPU. On a CPU, leave vllm off.")
    if not find_spec("vllm"):
        raise InputError("vLLM is not installed: pip install 'trl[vllm]'")

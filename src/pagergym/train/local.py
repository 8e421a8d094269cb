"""A model or an adapter in this process, as an agent for `pagergym eval` or a teammate."""

from __future__ import annotations

import hashlib
import itertools
import math
import threading
import time
from concurrent.futures import Future
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pagergym.agents.chat import ChatMessage
from pagergym.agents.llm import ChatAgent, ChatAgents, ContextOverflow, Reply
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.train import require_packages

if TYPE_CHECKING:
    from pagergym.train.sampling import Request, Sample

_GATHER_SECONDS = 0.05


class LocalModel:
    """Threads share one, and their requests are sampled in batches.

    `name` is a model's or an adapter's folder, or a name on the Hugging Face Hub. An adapter calls
    tools in the way it was trained to, unless `tool_calls` names another.
    """

    def __init__(
        self,
        name: str,
        *,
        tool_calls: str = "auto",
        temperature: float | None = None,
        max_tokens: int = 1024,
        max_length: int = 32_768,
        device: str = "auto",
        load_in_4bit: bool = False,
    ) -> None:
        self._temperature = 1.0 if temperature is None else temperature
        if not 0 <= self._temperature < math.inf:
            raise InputError(f"The temperature must be 0 or more, not {temperature}.")
        require_packages()
        from pagergym.train import models, sampling

        loaded = models.load(name, device=device, load_in_4bit=load_in_4bit, tool_calls=tool_calls)
        self._name = name
        self._format = loaded.format
        self._max_tokens = max_tokens
        self._max_length = models.context_length(loaded.model, max_length)
        self._sampler = sampling.ModelSampler(
            loaded.model, loaded.format.stop_ids, self._temperature
        )
        self._numbers = itertools.count()
        self._waiting: list[tuple[Request, Future[Sample]]] = []
        self._turn = threading.Lock()

    def agents(self) -> ChatAgents:
        """What a `Run` takes."""
        return ChatAgents(self._name, self, self._agent_mode, self._max_tokens)

    def agent(self) -> ChatAgent:
        """An agent for one role of one episode. Pass this method itself as a teammate."""
        return ChatAgent(self, self._agent_mode, self._max_tokens)

    def settings(self) -> dict[str, Any]:
        """What a resumed evaluation must not change."""
        return {
            "model": self._name,
            "adapter": self._adapter_digest,
            "format": self._format.tool_calls,
            "temperature": self._temperature,
        }

    def complete(
        self, messages: list[ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        """Sample one reply. It waits a moment for other threads' requests."""
        from pagergym.train.sampling import Request

        prompt = self._format.prompt(messages, tools)
        if len(prompt) + max_tokens > self._max_length:
            raise ContextOverflow(f"the model's context holds {self._max_length} tokens")
        sample = self._sample(Request(tuple(prompt), max_tokens, str(next(self._numbers))))
        return Reply(self._format.decode(sample.ids), (), len(prompt), len(sample.ids))

    @property
    def _agent_mode(self) -> str:
        return "text" if self._format.tool_calls == "text" else "native"

    @cached_property
    def _adapter_digest(self) -> str | None:
        """Training replaces an adapter in place, and a resumed evaluation must not mix the two."""
        weights = Path(self._name).expanduser() / "adapter_model.safetensors"
        if not weights.is_file():
            return None
        with weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def _sample(self, request: Request) -> Sample:
        """Whichever thread has the model samples for all that are waiting."""
        reply: Future[Sample] = Future()
        self._waiting.append((request, reply))
        while not reply.done():
            if self._turn.acquire(timeout=_GATHER_SECONDS):
                try:
                    if not reply.done():
                        time.sleep(_GATHER_SECONDS)
                        self._serve([self._waiting.pop() for _ in range(len(self._waiting))])
                finally:
                    self._turn.release()
        return reply.result()

    def _serve(self, batch: list[tuple[Request, Future[Sample]]]) -> None:
        try:
            samples = self._sampler.sample([request for request, _ in batch])
        except Exception as error:  # such as a GPU out of memory
            for _, reply in batch:
                reply.set_exception(InfrastructureError(f"the local model failed: {error}"))
            return
        for (_, reply), sample in zip(batch, samples, strict=True):
            reply.set_result(sample)

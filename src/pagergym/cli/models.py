"""The options that describe a model, which `eval` and `view` share."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Self

import typer

from pagergym.agents.apis import APIS
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.agents.prices import Price
from pagergym.core.errors import InputError, unknown
from pagergym.core.messages import Action
from pagergym.core.text import decode

MAX_PROMPT_BYTES = 2**20

Api = Annotated[str, typer.Option("--api", metavar="API", help="chat, responses or anthropic.")]
BaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="By default $OPENAI_BASE_URL, or $ANTHROPIC_BASE_URL."),
]
ApiKeyEnv = Annotated[
    str | None,
    typer.Option(
        metavar="VARIABLE", help="Holds the key. By default OPENAI_API_KEY, or ANTHROPIC_API_KEY."
    ),
]
ToolCalls = Annotated[
    str, typer.Option(metavar="MODE", help="native, text (JSON in the reply) or auto.")
]
Temperature = Annotated[float | None, typer.Option(metavar="T", help="For sampling.")]
MaxTokens = Annotated[int, typer.Option(metavar="N", help="The longest reply, with its reasoning.")]
ReasoningEffort = Annotated[
    str | None, typer.Option(metavar="LEVEL", help="Such as low, medium or high.")
]
ExtraBody = Annotated[
    str | None, typer.Option(metavar="JSON", help="Further fields for every request.")
]
SystemPrompt = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Added to each task's own system prompt.")
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="The longest wait for a reply.")]
Retries = Annotated[int, typer.Option(metavar="N", help="Further tries of a request that fails.")]
Prices = Annotated[
    str | None,
    typer.Option(metavar="IN,OUT[,CACHED]", help="Dollars for a million tokens, if not known."),
]


@dataclass(kw_only=True)
class ModelOptions:
    """The flags as they were typed."""

    api: str
    base_url: str | None
    api_key_env: str | None
    tool_calls: str
    temperature: float | None
    max_tokens: int
    reasoning_effort: str | None
    extra_body: str | None
    system_prompt: Path | str | None
    price: str | None
    timeout: float = Endpoint.timeout
    retries: int = Endpoint.retries

    def __post_init__(self) -> None:
        if not (api := APIS.get(self.api.strip().lower())):
            raise InputError(unknown("API", self.api, APIS))
        self.base_url = self.base_url or os.environ.get(api.url_variable)
        self.key_variable = self.api_key_env or api.key_variable
        if self.key_variable != api.key_variable and self.key_variable not in os.environ:
            raise InputError("--api-key-env takes the name of a variable that is set, not a key.")

    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> Self:
        """Pick them out of all of a command's flags."""
        return cls(**{each.name: flags[each.name] for each in fields(cls) if each.name in flags})

    def endpoint(self, name: str) -> Endpoint:
        """The model of this name at the base URL."""
        if not self.base_url:
            raise InputError("--model needs --base-url, such as http://127.0.0.1:8000/v1.")
        return Endpoint(
            *(name, self.base_url, self.key_variable, self.temperature, self.timeout, self.retries),
            api=self.api,
            reasoning_effort=self.reasoning_effort and self.reasoning_effort.strip().lower(),
            extra_body=_json_object(self.extra_body or "{}"),
            price=None if self.price is None else Price.parse(self.price),
        )

    def agents(self, name: str) -> ChatAgents:
        """Our own agent, playing that model."""
        model = self.endpoint(name)
        return ChatAgents(name, model, self.tool_calls, self.max_tokens, self.prompt())

    def prompt(self) -> str:
        """The text of --system-prompt."""
        if self.system_prompt is None:
            return ""
        try:
            with Path(self.system_prompt).expanduser().open("rb") as file:
                content = file.read(MAX_PROMPT_BYTES + 1)
            if len(content) > MAX_PROMPT_BYTES:
                raise ValueError(f"it is larger than {MAX_PROMPT_BYTES:,} bytes")
            if not (text := "\n".join(decode(content).splitlines()).strip()):
                raise ValueError("it is empty")
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot use {self.system_prompt} as a prompt: {error}.") from None
        return text


def _json_object(text: str) -> dict[str, Any]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--extra-body is not valid JSON ({error}).") from None
    bounded = Action.parse({"tool": "", "args": given})
    if not isinstance(given, dict) or bounded.malformed:
        raise InputError('--extra-body takes a JSON object of plain data, such as {"top_p": 0.9}.')
    return bounded.args

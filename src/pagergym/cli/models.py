"""The flags that describe a model, or an outside program that uses one."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from pagergym.adapters import extras
from pagergym.agents.apis import APIS
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.factory import AgentFactory
from pagergym.agents.llm import ChatAgents
from pagergym.agents.prices import Price
from pagergym.cli.output import note
from pagergym.core.errors import InputError, require_known
from pagergym.core.messages import Action
from pagergym.core.text import decode, normalize
from pagergym.envs.scenarios import read_file

MAX_PROMPT_BYTES = 2**20

_POLICIES = ("oracle", "alternative", "wrong-fix", "noop")


@dataclass
class ModelFlags:
    """How to reach a model, and what to ask of it."""

    api: Annotated[
        str, typer.Option("--api", metavar="API", help="chat, responses or anthropic.")
    ] = "chat"
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="By default $OPENAI_BASE_URL, or $ANTHROPIC_BASE_URL."),
    ] = None
    api_key_env: Annotated[
        str | None,
        typer.Option(
            metavar="VARIABLE",
            help="Holds the key. By default OPENAI_API_KEY, or ANTHROPIC_API_KEY.",
        ),
    ] = None
    tool_calls: Annotated[
        str, typer.Option(metavar="MODE", help="native, text (JSON in the reply) or auto.")
    ] = ChatAgents.tool_calls
    temperature: Annotated[float | None, typer.Option(metavar="T", help="For sampling.")] = None
    max_tokens: Annotated[
        int, typer.Option(metavar="N", help="The longest reply, with its reasoning.")
    ] = ChatAgents.max_tokens
    reasoning_effort: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Such as low, medium or high.")
    ] = None
    extra_body: Annotated[
        str | None, typer.Option(metavar="JSON", help="Further fields for every request.")
    ] = None
    system_prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Added to each task's own system prompt.")
    ] = None
    price: Annotated[
        str | None,
        typer.Option(metavar="IN,OUT[,CACHED]", help="Dollars for a million tokens, if not known."),
    ] = None
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest wait for a reply.")
    ] = Endpoint.timeout
    retries: Annotated[
        int, typer.Option(metavar="N", help="Further tries of a request that fails.")
    ] = Endpoint.retries

    def __post_init__(self) -> None:
        api = APIS[require_known("API", self.api.strip().lower(), APIS)]
        self.base_url = self.base_url or os.environ.get(api.url_variable)
        self.key_variable = self.api_key_env or api.key_variable
        if self.key_variable != api.key_variable and self.key_variable not in os.environ:
            raise InputError("--api-key-env takes the name of a variable that is set, not a key.")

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

    def remote_or_local(self, name: str) -> ChatAgents:
        """Only a folder runs here, so that a forgotten --base-url never starts a huge download."""
        is_policy = name.strip().lower() in _POLICIES
        hint = f" To play the scripted policy, give --agent {name}." if is_policy else ""
        if self.base_url:
            if is_policy:  # the address may be from the environment, but a model may have any name
                note(f"Warning: {name} is taken for a model at the base URL.{hint}")
            return self.agents(name)
        if not os.path.isdir(os.path.expanduser(name)):
            raise InputError(
                "--model needs --base-url, such as http://127.0.0.1:8000/v1, or the folder of a "
                f"model or an adapter. There is no folder {name}.{hint}"
            )
        from pagergym.train.local import LocalModel

        if self.reasoning_effort or self.extra_body or self.price:
            raise InputError("--reasoning-effort, --extra-body and --price need --base-url.")
        model = LocalModel(
            name,
            tool_calls=self.tool_calls,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
        )
        return replace(model.agents(), system_prompt=self.prompt())

    def prompt(self) -> str:
        """The text of --system-prompt."""
        if self.system_prompt is None:
            return ""
        try:
            content = read_file(self.system_prompt.expanduser(), MAX_PROMPT_BYTES)
            if not (text := normalize(decode(content)).strip()):
                raise ValueError("it is empty")
        except (RuntimeError, ValueError) as error:
            raise InputError(f"Cannot use {self.system_prompt} as a prompt: {error}") from None
        return text


@dataclass
class ProgramFlags:
    """An outside program as the agent."""

    agent_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="An outside program, run for each episode.")
    ] = None
    agent_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="That program's name in the run.")
    ] = None
    agent_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="That program's time for an episode.")
    ] = 1800.0
    proxy: Annotated[
        bool, typer.Option("--proxy", help="Count that program's calls to --model at --base-url.")
    ] = False

    def agents(self, names: list[str], model: ModelFlags) -> list[AgentFactory]:
        """The program with each of these models, or alone. With no program, our own agent."""
        if self.agent_command is None:
            if self.proxy or self.agent_name:
                raise InputError("--proxy and --agent-name go with --agent-command.")
            return [model.remote_or_local(name) for name in names]
        extras.require("mcp", "mcp")
        from pagergym.adapters.command import CommandAgents

        if self.proxy and not names:
            raise InputError("--proxy needs --model and --base-url.")
        if model.reasoning_effort or model.extra_body or model.temperature is not None:
            raise InputError(
                "An outside program makes its own requests. Set the temperature, the reasoning "
                "effort and extra fields in its own options."
            )
        if model.price and not self.proxy:
            raise InputError("--price needs --proxy, to count the tokens of --agent-command.")
        return [
            CommandAgents(
                self.agent_command,
                name=self.agent_name or "",
                model=name,
                proxy=model.endpoint(name) if self.proxy else None,
                timeout=self.agent_timeout,
                system_prompt=model.prompt(),
            )
            for name in names or [""]
        ]


def _json_object(text: str) -> dict[str, Any]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--extra-body is not valid JSON ({error}).") from None
    bounded = Action.parse({"tool": "", "args": given})
    if not isinstance(given, dict) or bounded.malformed:
        raise InputError('--extra-body takes a JSON object of plain data, such as {"top_p": 0.9}.')
    return bounded.args

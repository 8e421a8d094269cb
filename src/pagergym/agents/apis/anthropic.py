"""Anthropic's Messages."""

from __future__ import annotations

import json
from typing import Any

from pagergym.agents.apis.base import Api, Json, joined, reported_cost, tokens
from pagergym.agents.chat import ChatMessage
from pagergym.agents.meter import Spend
from pagergym.agents.model import Call, Reply

_CACHED = {"cache_control": {"type": "ephemeral"}}


class Messages(Api):
    """Cache marks go on our own blocks only, so that the model's turns go back untouched."""

    sdk = "anthropic", "Anthropic"
    key_variable = "ANTHROPIC_API_KEY"
    url_variable = "ANTHROPIC_BASE_URL"
    path = "/v1/messages"

    def root(self, base_url: str) -> str:
        return super().root(base_url).removesuffix("/v1")

    def request(
        self, messages: list[ChatMessage], tools: list[Json], max_tokens: int, effort: str | None
    ) -> Json:
        body: Json = {"max_tokens": max_tokens}
        turns: list[Json] = []
        for message in messages:
            blocks = _blocks(message)
            if message["role"] == "system":
                body["system"] = [block | _CACHED for block in blocks]
            elif message["role"] == "assistant":
                turns.append({"role": "assistant", "content": blocks})
            elif turns and turns[-1]["role"] == "user":  # the results of one turn go together
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": "user", "content": blocks})
        turns[-1]["content"][-1] |= _CACHED
        if tools:
            body["tools"] = [_tool(**tool["function"]) for tool in tools]
        if effort == "none":
            body["thinking"] = {"type": "disabled"}
        elif effort:
            body |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        return body | {"messages": turns}

    def send(self, client: Any, body: Json) -> Any:
        create = client.messages.with_streaming_response.create
        return create(model=body["model"], max_tokens=1, messages=[], extra_body=body)

    def reply(self, answer: Json) -> Reply:
        blocks = list(answer["content"])
        calls = [
            Call(str(block.get("id") or ""), block.get("name"), block.get("input"))
            for block in blocks
            if block["type"] == "tool_use"
        ]
        return Reply(
            joined([block for block in blocks if block["type"] == "text"], "text"),
            calls,
            thinking=joined(blocks, "thinking"),
            cut=answer.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
            message={"role": "assistant", "content": blocks} if blocks else None,
        )

    def spend(self, usage: object) -> Spend:
        cached = tokens(usage, "cache_read_input_tokens")
        stored = tokens(usage, "cache_creation_input_tokens")
        read = tokens(usage, "input_tokens") + cached + stored
        thought = tokens(usage, "output_tokens_details", "thinking_tokens")
        written = tokens(usage, "output_tokens")
        return Spend(read, written, cached, thought, stored, reported_cost(usage))


def _tool(name: str, description: str, parameters: Json) -> Json:
    return {"name": name, "description": description, "input_schema": parameters}


def _blocks(message: ChatMessage) -> list[Json]:
    content = message["content"]
    if isinstance(content, list):
        return content
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}]
    blocks: list[Json] = [{"type": "text", "text": content}] if content else []
    for call in message.get("tool_calls", ()):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return blocks

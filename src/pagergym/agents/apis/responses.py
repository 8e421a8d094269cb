"""OpenAI's Responses, without state on the server: every request carries the conversation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pagergym.agents.apis.base import Api, Json, joined, openai_spend
from pagergym.agents.chat import ChatMessage
from pagergym.agents.meter import Spend
from pagergym.agents.model import Call, Reply


class Responses(Api):
    """A turn is a list of items, which its message keeps under `output`."""

    path = "/responses"

    def request(
        self, messages: list[ChatMessage], tools: list[Json], max_tokens: int, effort: str | None
    ) -> Json:
        body: Json = {
            "input": [item for message in messages for item in _items(message)],
            "max_output_tokens": max_tokens,
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if tools:  # strict schemas may have no optional field
            body["tools"] = [{"type": "function", **t["function"], "strict": False} for t in tools]
        if effort:
            body["reasoning"] = {"effort": effort, "summary": "auto"}
        return body

    def send(self, client: Any, body: Json) -> Any:
        return client.responses.with_streaming_response.create(extra_body=body)

    def error(self, answer: Json) -> object:
        status = answer.get("status")
        return answer.get("error") or (status in ("failed", "cancelled") and f"status {status}")

    def reply(self, answer: Json) -> Reply:
        output = list(answer["output"])
        texts, thoughts, calls = [], [], []
        for item in output:
            if item["type"] == "message":
                texts.append(joined(item.get("content"), "text", "refusal", separator=""))
            elif item["type"] == "reasoning":
                thoughts += [*(item.get("content") or ()), *(item.get("summary") or ())]
            elif item["type"] == "function_call":
                name = str(item.get("call_id") or "")
                calls.append(Call(name, item.get("name"), item.get("arguments")))
        return Reply(
            "\n".join(texts),
            calls,
            thinking=joined(thoughts, "text"),
            cut=(answer.get("incomplete_details") or {}).get("reason") == "max_output_tokens",
            message={"role": "assistant", "output": output} if output else None,
        )

    def spend(self, usage: object) -> Spend:
        return openai_spend(usage, "input_tokens", "output_tokens")


def _items(message: ChatMessage) -> Iterator[Json]:
    if "output" in message:
        yield from message["output"]
    elif message["role"] == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield {"type": "function_call_output", **result}
    else:
        if message["content"]:
            yield {"role": message["role"], "content": message["content"]}
        for call in message.get("tool_calls", ()):
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}

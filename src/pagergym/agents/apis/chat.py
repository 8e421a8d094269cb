"""OpenAI's Chat Completions, which most servers speak."""

from __future__ import annotations

from typing import Any

from pagergym.agents.apis.base import Api, Json, joined, openai_spend
from pagergym.agents.chat import ChatMessage
from pagergym.agents.meter import Spend
from pagergym.agents.model import Call, Reply


class ChatCompletions(Api):
    """Our own messages have this API's shape already."""

    path = "/chat/completions"

    def request(
        self, messages: list[ChatMessage], tools: list[Json], max_tokens: int, effort: str | None
    ) -> Json:
        optional = {"tools": tools, "reasoning_effort": effort}
        body = {"messages": messages, "max_tokens": max_tokens}
        return body | {name: value for name, value in optional.items() if value}

    def send(self, client: Any, body: Json) -> Any:
        create = client.chat.completions.with_streaming_response.create
        return create(model=body["model"], messages=[], extra_body=body)

    def error(self, answer: Json) -> object:
        choice = (answer.get("choices") or [{}])[0]
        failed = choice.get("finish_reason") == "error" and "the reply ended in an error"
        return answer.get("error") or choice.get("error") or failed

    def reply(self, answer: Json) -> Reply:
        choice = answer["choices"][0]
        message = choice["message"]
        text = message.get("content") or message.get("refusal") or ""
        thinking = joined([message], "reasoning_content") or joined([message], "reasoning")
        thinking = thinking or joined(message.get("reasoning_details"), "text", "summary")
        if isinstance(text, list):
            said = [part for part in text if part.get("type", "text") == "text"]
            thoughts = [joined(part.get("thinking"), "text") for part in text]
            text, thinking = joined(said, "text", separator=""), thinking or "".join(thoughts)
        calls = []
        for call in message.get("tool_calls") or ():
            function = call.get("function") or {}
            calls.append(
                Call(str(call.get("id") or ""), function.get("name"), function.get("arguments"))
            )
        cut = choice.get("finish_reason") == "length"
        turn = {"role": "assistant", **message}
        return Reply(str(text), calls, thinking=thinking, cut=cut, message=turn)

    def spend(self, usage: object) -> Spend:
        return openai_spend(usage, "prompt_tokens", "completion_tokens")

"""From chat messages to token ids, in pieces that join without tokenising anything twice."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from pagergym.agents import chat
from pagergym.agents.chat import ChatMessage
from pagergym.agents.parsing import action_from_call
from pagergym.core.errors import InputError, require_known
from pagergym.core.messages import ToolSpec

ToolCalls = Literal["auto", "native", "text", "bare"]
Tools = Sequence[dict[str, Any]]

_MARK = "pagergymMark"
_QUESTION = {"role": "user", "content": "?"}


class ChatFormat:
    """How one model sees a conversation. Messages come in with native calls, as the agents' do.

    `native` keeps them so. `text` writes calls as JSON and describes the tools in the system
    message. `bare` is `text` without that description, for a model that SFT taught its tools.
    """

    def __init__(
        self, tokenizer: Any, tool_calls: str = "auto", stop_ids: Iterable[int] = ()
    ) -> None:
        require_known("way to call tools", tool_calls, get_args(ToolCalls))
        if not tokenizer.chat_template:
            raise InputError(f"{tokenizer.name_or_path} has no chat template. Use a chat model.")
        self.tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder.values()
        self._special = _any_of(token.content for token in added if token.special)
        self.stop_ids = self._end_ids({tokenizer.eos_token_id, *stop_ids} - {None})
        self._stop = _any_of(tokenizer.convert_ids_to_tokens(list(self.stop_ids)))
        can_call = tool_calls in ("auto", "native") and self._writes_json_calls(1)
        self._one_call_only = can_call and not self._writes_json_calls(2)
        if tool_calls == "native" and not can_call:
            raise InputError(
                f"The chat template of {tokenizer.name_or_path} does not write tool calls as JSON. "
                "Set tool_calls to text."
            )
        automatic = "native" if can_call else "text"
        self.tool_calls = automatic if tool_calls == "auto" else tool_calls

    def prompt(self, messages: Sequence[ChatMessage], tools: Tools) -> list[int]:
        """A conversation from its start, up to where the model speaks."""
        adapted = self._adapt(messages)
        if self.tool_calls == "text" and tools:
            adapted = _with_tool_description(adapted, tools)
        shown = tools if self.tool_calls == "native" else ()
        return self._encode(self._render(adapted, shown, open_reply=True))

    def reply(self, message: ChatMessage) -> list[int]:
        """What the model would sample to say `message`, its end token included."""
        before = self._render([_QUESTION], open_reply=True)
        whole = self._render([_QUESTION, *self._adapt([message])])
        if whole.startswith(before):
            said = whole[len(before) :]
        else:  # GLM opens with <think> and writes </think>: they part at a token, not inside one
            opened, ids = self._encode(before), self._encode(whole)
            pairs = enumerate(zip(opened, ids, strict=False))
            shared = next((n for n, (a, b) in pairs if a != b), len(opened))
            said = self.tokenizer.decode(ids[shared:], clean_up_tokenization_spaces=False)
        if ends := list(self._stop.finditer(said)):
            return self._encode(said[: ends[-1].end()])
        end = self._stop.search(self._after_a_reply())  # GLM ends a turn by starting the next
        return self._encode(said + (end[0] if end else ""))

    def bridge(self, results: Sequence[ChatMessage], last_id: int) -> list[int]:
        """What goes between a reply that ended in `last_id` and the next one."""
        ids = [result.get("tool_call_id", "") for result in results if result["role"] == "tool"]
        with_calls = ids and self.tool_calls == "native"
        said = _marked_calls(ids) if with_calls else {"role": "assistant", "content": _MARK}
        text = self._render(self._adapt([_QUESTION, said, *results]), open_reply=True)
        after = text.partition(_MARK)[2] if not with_calls else text[text.index(_MARK) :]
        if end := self._stop.search(after):
            return self._encode(after[end.end() if last_id in self.stop_ids else end.start() :])
        if with_calls or not after:
            raise InputError("The model's chat template does not end a reply with an end token.")
        return self._encode(after)

    def decode(self, ids: Sequence[int]) -> str:
        """A reply's text, without its end token."""
        return str(self.tokenizer.decode(list(ids), skip_special_tokens=True))

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _render(
        self, messages: list[ChatMessage], tools: Tools = (), *, open_reply: bool = False
    ) -> str:
        text: str = self.tokenizer.apply_chat_template(
            messages, tools=list(tools) or None, tokenize=False, add_generation_prompt=open_reply
        )
        return text

    def _after_a_reply(self) -> str:
        said = {"role": "assistant", "content": _MARK}
        return self._render([_QUESTION, said, _QUESTION], open_reply=True).partition(_MARK)[2]

    def _end_ids(self, known: set[int]) -> frozenset[int]:
        """A tokenizer alone may not name the token with which its template ends a reply."""
        after = self._after_a_reply().partition("?")[0]
        found = self.tokenizer.convert_tokens_to_ids(self._special.findall(after))
        return frozenset(known if known.intersection(found) else known.union(found[:1]))

    def _writes_json_calls(self, count: int) -> bool:
        tool = ToolSpec(name="probe", description="Probe.", parameters={"type": "object"})
        messages = [_QUESTION, _with_parsed_arguments(_marked_calls(["c00000000"] * count))]
        try:
            text = self._render(messages, chat.tool_definitions([tool]))
        except Exception:  # a template may raise anything at a message that it does not know
            return False
        return "Probe." in text and bool(re.search(rf'"name":\s*"probe".*"{_MARK}"', text, re.S))

    def _adapt(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        adapted: list[ChatMessage] = []
        for original in messages:
            content = original.get("content") or ""
            if original["role"] != "assistant":  # a tool's output must not forge a turn
                content = self._special.sub(lambda token: f"{token[0][0]} {token[0][1:]}", content)
            message = original | {"content": content}
            too_many = self._one_call_only and len(message.get("tool_calls") or ()) > 1
            if self.tool_calls == "native" and not too_many:  # Llama 3's template would raise
                adapted.append(_with_parsed_arguments(message))
            elif message["role"] != "tool":
                adapted.append({"role": message["role"], "content": _as_text(message)})
            elif adapted and adapted[-1]["role"] == "user":
                adapted[-1]["content"] += f"\n\n{content}"
            else:
                adapted.append({"role": "user", "content": content})
        return adapted


def _any_of(tokens: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(token) for token in tokens) or "(?!)")


def _marked_calls(ids: Sequence[str]) -> ChatMessage:
    function = {"name": "probe", "arguments": json.dumps({"mark": _MARK})}
    calls = [{"id": call_id, "type": "function", "function": function} for call_id in ids]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def _with_parsed_arguments(message: ChatMessage) -> ChatMessage:
    """The API's arguments are JSON text, and chat templates expect a mapping."""
    calls = []
    for call in message.get("tool_calls") or ():
        function = call["function"]
        arguments = action_from_call(function["name"], function["arguments"]).args
        calls.append(call | {"function": function | {"arguments": arguments}})
    return message | {"tool_calls": calls} if calls else message


def _as_text(message: ChatMessage) -> str:
    lines = [message["content"]]
    for call in message.get("tool_calls") or ():
        action = action_from_call(call["function"]["name"], call["function"]["arguments"])
        lines.append(chat.action_text(action))
    return "\n".join(line for line in lines if line)


def _with_tool_description(messages: list[ChatMessage], tools: Tools) -> list[ChatMessage]:
    has_system = messages[0]["role"] == "system"
    system = messages[0]["content"] if has_system else ""
    if chat.TEXT_INSTRUCTIONS not in system:
        specs = [ToolSpec.model_validate(tool["function"]) for tool in tools]
        system = f"{system}\n\n{chat.describe_tools(specs)}\n{chat.TEXT_INSTRUCTIONS}".strip()
    return [{"role": "system", "content": system}, *messages[has_system:]]

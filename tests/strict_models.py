"""Scripted models that speak each API, and refuse a conversation in which a turn was altered."""

import json
import uuid
from functools import cache

from model_server import Answer, fails

from pagergym.agents.factory import load_agent
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.runs.selection import select


@cache
def solved_incident():
    """A task, the calls with which its oracle solves it, and the reward that they earn."""
    [task] = select("incident/disk-full", tiers="easy", split="train", limit=1)
    with registry.make(task) as episode:
        played = rollout(episode, lambda role: load_agent("oracle").create(episode, role))
    assert played.grade.solved
    calls = [(step.action.tool, step.action.args) for step in played.steps if step.action]
    return task, calls, played.grade.reward


class _Strict:
    """Each reply reads 1,000 tokens, 600 of them cached, and writes 50, 20 of them thinking."""

    def __init__(self, calls):
        self.calls = calls
        self.sent = []
        self.ids = []

    def __call__(self, request):
        turns, results = self.read(request)
        if turns != self.sent:
            return fails(400, "an earlier turn was altered")
        if results != self.ids:
            return fails(400, "a call has no result")
        name, arguments = self.calls[len(self.ids)]
        self.ids.append(f"call_{uuid.uuid4().hex}")
        return Answer(self.write(self.ids[-1], name, arguments, seal=uuid.uuid4().hex))


class StrictChat(_Strict):
    def read(self, request):
        messages = request["messages"]
        results = [m["tool_call_id"] for m in messages if m["role"] == "tool"]
        return [m for m in messages if m["role"] == "assistant"], results

    def write(self, call_id, name, arguments, seal):
        function = {"name": name, "arguments": json.dumps(arguments, indent=1)}
        call = {"id": call_id, "type": "function", "function": function}
        message = {
            "role": "assistant",
            "content": None,
            "reasoning_content": "I ponder.",
            "reasoning_details": [{"type": "reasoning.encrypted", "data": seal}],
            "tool_calls": [{**call, "extra_content": {"google": {"thought_signature": seal}}}],
            "not_invented_yet": None,
        }
        self.sent.append(message)
        usage = {
            "prompt_tokens": 1000,
            "completion_tokens": 50,
            "prompt_tokens_details": {"cached_tokens": 600},
            "completion_tokens_details": {"reasoning_tokens": 20},
        }
        return {"choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": usage}


RESPONSES_USAGE = {
    "input_tokens": 1000,
    "output_tokens": 50,
    "total_tokens": 1050,
    "input_tokens_details": {"cached_tokens": 600},
    "output_tokens_details": {"reasoning_tokens": 20},
}


class StrictResponses(_Strict):
    def read(self, request):
        items, result = request["input"], "function_call_output"
        ours = [i for i in items if i.get("role") in ("system", "user") or i.get("type") == result]
        results = [item["call_id"] for item in ours if item.get("type") == result]
        return [item for item in items if item not in ours], results

    def write(self, call_id, name, arguments, seal):
        summary = [{"type": "summary_text", "text": "I ponder."}]
        said = [{"type": "output_text", "text": "Next.", "annotations": []}]
        call = {"call_id": call_id, "name": name, "arguments": json.dumps(arguments, indent=1)}
        output = [
            {
                "type": "reasoning",
                "id": f"rs_{seal}",
                "summary": summary,
                "encrypted_content": seal,
            },
            {"type": "message", "role": "assistant", "content": said, "phase": "commentary"},
            {"type": "function_call", "id": f"fc_{seal}", **call, "not_invented_yet": None},
        ]
        self.sent += output
        return {"status": "completed", "error": None, "output": output, "usage": RESPONSES_USAGE}


class StrictMessages(_Strict):
    def read(self, request):
        messages = request["messages"]
        assert [m["role"] for m in messages] == ["user", *["assistant", "user"] * len(self.ids)]
        results = [m["content"][0]["tool_use_id"] for m in messages[2::2]]
        return messages[1::2], results

    def write(self, call_id, name, arguments, seal):
        content = [
            {"type": "thinking", "thinking": "I ponder.", "signature": seal},
            {"type": "redacted_thinking", "data": seal},
            {"type": "tool_use", "id": call_id, "name": name, "input": arguments, "new": None},
        ]
        self.sent.append({"role": "assistant", "content": content})
        usage = {
            "input_tokens": 300,
            "cache_creation_input_tokens": 100,
            "cache_read_input_tokens": 600,
            "output_tokens": 50,
            "output_tokens_details": {"thinking_tokens": 20},
        }
        return {"type": "message", "content": content, "stop_reason": "tool_use", "usage": usage}


STRICT = {"chat": StrictChat, "responses": StrictResponses, "anthropic": StrictMessages}


def streamed(*events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Answer(body, headers={"Content-Type": "text/event-stream"})

"""Signs that a score says more about the set-up than about the model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping


def warnings(events: Mapping[str, int], tool_calls: Collection[str]) -> Iterator[str]:
    """From the counts in `Totals.events`. Each names the setting that helps."""
    replies = events.get("replies", 0)
    if cut := events.get("cut"):
        yield (
            f"{cut} of {replies} replies were cut off at the limit of tokens. "
            "Raise --max-tokens, or lower --reasoning-effort."
        )
    if (silent := events.get("no_call", 0)) > replies / 2:
        remedy = (
            "Try --tool-calls text, or turn on the server's tool parser."
            if "native" in tool_calls
            else "Try --tool-calls native, or show the format in --system-prompt."
        )
        yield f"{silent} of {replies} replies held no valid tool call. {remedy}"
    if trimmed := events.get("trimmed"):
        yield (
            f"History was trimmed {trimmed} times, because the server would not take it. "
            "Give the server a longer context, or lower --max-tokens."
        )
    # Once can be a chat template that drops earlier reasoning.
    if (stalled := events.get("stalled", 0)) > max(1, replies / 10):
        yield (
            f"The server seems to truncate prompts: {stalled} of {replies} counted no more tokens "
            "than the shorter one before. Raise its context length (in Ollama, "
            "OLLAMA_CONTEXT_LENGTH), or lower --max-steps."
        )
    if rebuilt := events.get("rebuilt"):
        yield (
            f"The server refused its own turns {rebuilt} times, so they were rebuilt without its "
            "extra fields. Try another --api."
        )

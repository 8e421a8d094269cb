"""The conversation that a model is sent, and the ways to make it fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from pagergym.agents import chat
from pagergym.core.messages import Action, Observation, ToolSpec
from pagergym.core.text import clip

_SHORTEST_RESULT = 200


@dataclass
class Conversation:
    """The briefing is always kept, and the latest turn is the last to go."""

    first: Observation
    tools: list[ToolSpec]
    turns: list[chat.Turn] = field(default_factory=list)
    forgotten: int = 0

    def hear(self, result: Observation) -> Action | None:
        """Note the last action's result, and return the next action of the same reply, if any."""
        turn = self.turns[-1]
        turn.results.append(result)
        if result.tools is not None:
            self.tools = result.tools
        return turn.actions[len(turn.results)] if len(turn.results) < len(turn.actions) else None

    def messages(self, native: bool) -> list[chat.ChatMessage]:
        """What to send."""
        first = self.first
        if self.forgotten:
            text = f"{first.text}\n[Your first {self.forgotten} steps are left out to save room.]"
            first = first.model_copy(update={"text": text})
        return chat.chat_messages(first, self.turns, native=native)

    def rebuilt(self, *, only_broken: bool) -> Conversation:
        """A copy whose turns are written from their actions, and not sent as they came."""
        turns = [
            turn if only_broken and not turn.broken else replace(turn, message=None, call_ids=())
            for turn in self.turns
        ]
        return replace(self, turns=turns)

    def shorten(self) -> bool:
        """Shorten the conversation and keep the latest turn. Return whether that was possible."""
        if len(self.turns) > 1:
            self.forget(len(self.turns) // 2)
            return True
        return bool(self.turns) and self._halve_results(self.turns[0])

    def forget(self, oldest: int) -> None:
        """Drop this many turns."""
        for result in (result for turn in self.turns[:oldest] for result in turn.results):
            tools = self.first.tools if result.tools is None else result.tools
            update = {"tools": tools, "budget_left": result.budget_left}
            self.first = self.first.model_copy(update=update)
            self.forgotten += 1
        del self.turns[:oldest]

    @staticmethod
    def _halve_results(turn: chat.Turn) -> bool:
        limit = max(len(result.text) for result in turn.results) // 2
        if limit < _SHORTEST_RESULT:
            return False
        turn.results = [r.model_copy(update={"text": clip(r.text, limit)}) for r in turn.results]
        return True

"""Carries an outside program's calls to its episode, and the results back."""

from __future__ import annotations

import queue
import threading
from typing import Self

from pagergym.core.messages import Action, Observation

OVER = "The episode is over. There is nothing more to do."


class Relay:
    """All of the program's MCP sessions and `pagergym act` calls share it, one call at a time.

    The program never hears its grade or the debrief, which it could keep for a repeat.
    """

    def __init__(self, first: Observation) -> None:
        self.tools = list(first.tools or ())
        self.begun = False
        self.calls: queue.SimpleQueue[Action | Exception | None] = queue.SimpleQueue()
        """None ends the agent's part, and an exception is raised in its place."""
        self._first = self._latest = first
        self._results: queue.SimpleQueue[Observation | None] = queue.SimpleQueue()
        self._in_turn = threading.Lock()

    def first(self) -> Observation:
        """The briefing."""
        return self._first

    def begin(self) -> None:
        """Note that the program has got as far as a call."""
        self.begun = True

    def step(self, action: Action | None) -> Observation:
        """Make a call, and wait for its result. None ends the episode."""
        with self._in_turn:
            if not self._latest.done:
                self.calls.put(action)
                over = {"text": OVER, "ok": True, "done": True, "data": {}, "tools": None}
                self._latest = self._results.get() or self._latest.model_copy(update=over)
            return self._latest

    def answer(self, result: Observation) -> None:
        """Give the waiting call its result."""
        if result.tools is not None:
            self.tools = result.tools
        self._results.put(result)

    def close(self) -> None:
        """The episode is over, for the call that waits and for any later one."""
        self._results.put(None)
        self.calls.put(None)

    def take(self) -> Self:
        """Every session gets the same episode."""
        return self

    def leave(self) -> None:
        """A session may end and another begin. Only the program's exit ends its part."""

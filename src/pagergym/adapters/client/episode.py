"""An episode that runs on a server."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from pagergym.adapters.client.connection import Connection
from pagergym.adapters.wire import MAX_MESSAGE_BYTES, ServerLost
from pagergym.core.base_episode import BaseEpisode, Observations, RawAction
from pagergym.core.errors import (
    EpisodeError,
    InfrastructureError,
    require_known,
)
from pagergym.core.grading import summary_line
from pagergym.core.messages import Action, Grade, Observation
from pagergym.core.panels import Panel
from pagergym.core.text import valid_unicode
from pagergym.core.threads import in_thread

_PANELS = TypeAdapter(list[Panel])


class RemoteEpisode(BaseEpisode):
    """An `Episode` without its world. If the server is lost, it ends unscored."""

    def __init__(self, connection: Connection, state: Mapping[str, Any]) -> None:
        self.id: str = state["episode_id"]
        self.task_name: str = state["task"]
        self.version: int = state["version"]
        self.roles: tuple[str, ...] = tuple(state["roles"])
        self.overrides: dict[str, Any] = state["overrides"]
        self.budget_left: int = state["budget_left"]
        self.grade: Grade | None = None
        self.full_grade: Grade | None = None
        """With every reason, if `make` had `panels=True` and the server has `--reasons`."""
        self.fingerprint: str | None = state.get("fingerprint")
        self.lost = False
        """Whether it ended because the server went away."""
        self._connection = connection
        self._phase = "new"
        self._steps = 0
        self._panels: list[Panel] = []
        self._lock = threading.Lock()

    @property
    def done(self) -> bool:
        """Whether it has a grade."""
        return self.grade is not None

    def reset_multi(self) -> Observations:
        """Start the task, and return what each role sees."""
        self._expect("new")
        self._phase = "live"
        return self._ask("start", None)

    def step_multi(self, actions: Mapping[str, RawAction]) -> Observations:
        """Play one round, and return an observation for every played role."""
        self._expect("live")
        for role in actions:
            require_known("role", str(role), self.roles)
        room = MAX_MESSAGE_BYTES // len(self.roles) - 1024
        sent = {role: _sendable(Action.parse(action), room) for role, action in actions.items()}
        return self._ask("step", {"actions": sent})

    def finish_multi(self) -> Observations:
        """As `finish`, with an observation for every played role."""
        return self._ask("step", {"type": "finish"})

    def abandon(self, reason: str) -> Observations:
        """End the episode unscored, for a failure that is not the agent's."""
        self._expect("live")
        self._connection.close()
        self._phase = "over"
        self.grade = grade = Grade(reward=None, unscored=valid_unicode(reason))
        last = {"text": summary_line(grade), "ok": False, "reward": None, "done": True}
        where = {"episode_id": self.id, "step": self._steps, "budget_left": self.budget_left}
        return {
            role: Observation.model_validate({**where, **last, "role": role, "grade": grade})
            for role in self.roles
        }

    async def astep_multi(self, actions: Mapping[str, RawAction]) -> Observations:
        """As `step_multi`. A cancelled round runs to its end, so hanging one avoids no grade."""
        return await in_thread(lambda: self.step_multi(actions))

    def panels(self) -> list[Panel]:
        """Empty, unless `make` had `panels=True` and the server shows this task's answers."""
        return self._panels

    def close(self) -> None:
        """Leave the server, which frees the sandbox."""
        self._phase = "closed"
        self._connection.close()

    def _expect(self, phase: str) -> None:
        if self._phase == "new" != phase:
            raise EpisodeError("Call reset() before the first step.")
        if self._phase != phase:
            raise EpisodeError(f"This episode is {self._phase}. Make a new one to play again.")

    def _ask(self, kind: str, data: object) -> Observations:
        with self._lock:
            self._expect("live")  # a cancelled step may have ended it while we waited
            return self._exchange(kind, data)

    def _exchange(self, kind: str, data: object) -> Observations:
        try:
            reply = self._connection.ask(kind, data)
        except (InfrastructureError, EpisodeError) as error:
            self.lost = isinstance(error, ServerLost)
            return self.abandon(str(error))
        first = reply["observation"]
        others = first.pop("others", {}).values()
        seen = [Observation.model_validate(fields, extra="ignore") for fields in (first, *others)]
        self._steps, self.budget_left, self.grade = seen[0].step, seen[0].budget_left, seen[0].grade
        if self.done:
            self._phase = "over"
            self._panels = _PANELS.validate_python(reply.get("panels", []))
            if "full_grade" in reply:
                self.full_grade = Grade.model_validate(reply["full_grade"], extra="ignore")
        return {observation.role: observation for observation in seen}


def _sendable(action: Action, room: int) -> dict[str, Any]:
    """An oversized message would drop the connection, and so let an agent go unscored."""
    fields = action.model_dump(exclude_none=True)
    if len(json.dumps(fields)) > room:
        return {"tool": "", "malformed": f"it is longer than {room} bytes"}
    return fields

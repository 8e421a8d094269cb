"""One connection's conversation: a message in, a message out, and at most one episode."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from pydantic_core import to_json

from pagergym.adapters.server import requests
from pagergym.adapters.server.service import Service
from pagergym.adapters.wire import ERROR_CODES, MAX_MESSAGE_BYTES
from pagergym.agents.factory import ScriptedAgents
from pagergym.core.base_episode import Observations
from pagergym.core.episode import Episode
from pagergym.core.errors import EpisodeError, PagergymError, unknown
from pagergym.core.messages import Grade, Observation, ToolSpec
from pagergym.core.text import valid_unicode
from pagergym.envs import registry
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.venue import Job, Venue, panels_of
from pagergym.runs.workers import Stop

Payload = dict[str, Any]

_log = logging.getLogger(__name__)
_WITHHELD = "withheld by the server"


class Session:
    """One thread calls `answer` and `close`. Any thread may call `interrupt`."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._stop = Stop()
        self._held = ExitStack()
        self._episode: Episode | None = None
        self._started = False
        self._wants_panels = self._wants_reasons = False
        self._fingerprint: str | None = None
        self._tools: list[ToolSpec] = []
        self._handlers: dict[str, tuple[str, Callable[[Any], object]]] = {
            "reset": ("observation", self._reset),
            "step": ("observation", self._step),
            "state": ("state", self._state),
            # The rest is ours. None of it can be reached by a `step`, whose data an agent writes.
            "open": ("state", self._open),
            "start": ("observation", self._start),
            "select": ("tasks", self._select),
            "describe": ("task", self._describe),
            "prefetch": ("done", self._prefetch),
            "script": ("record", self._script),
        }

    def answer(self, text: str | bytes) -> str | None:
        """The reply to a message, or None if the client has said goodbye."""
        if len(text.encode() if isinstance(text, str) else text) > MAX_MESSAGE_BYTES:
            limit = f"A message may have {MAX_MESSAGE_BYTES:,} bytes at most."
            return refusal("VALIDATION_ERROR", limit)
        try:
            message = json.loads(text)
        except (ValueError, RecursionError) as error:
            return refusal("INVALID_JSON", f"That is not valid JSON: {error}")
        kind = message.get("type") if isinstance(message, dict) else None
        if kind == "close":
            return None
        if not isinstance(kind, str) or kind not in self._handlers:
            return refusal("UNKNOWN_TYPE", unknown("type of message", str(kind), self._handlers))
        return _encode(*self.respond(kind, message.get("data")))

    def respond(self, kind: str, data: object) -> tuple[str, Any]:
        """The type and the data of the reply to a message of a known type."""
        reply, handler = self._handlers[kind]
        try:
            return reply, handler(data)
        except PagergymError as error:
            codes = (code for code, known in ERROR_CODES.items() if isinstance(error, known))
            return _error(next(codes, "EXECUTION_ERROR"), str(error))
        except Exception:
            _log.exception("A %s message failed", kind)
            return _error("EXECUTION_ERROR", "A bug in pagergym. The server's log has the details.")

    def interrupt(self) -> None:
        """Cut short whatever `answer` is doing. The session is of no use afterwards."""
        self._stop.request()
        if episode := self._episode:
            episode.close()

    def close(self) -> None:
        """Free the episode's sandbox and its slot."""
        with self._held:
            if self._episode:
                self._episode.close()

    def _reset(self, data: object) -> Payload:
        self._open(data)
        return self._start(None)

    def _open(self, data: object) -> Payload:
        # First of all, so that after a refused reset no step reaches the earlier episode.
        self.close()
        self._episode, self._started = None, False
        request = requests.read(requests.Reset, data)
        task = self._service.catalog.resolve(request.choose(self._service.catalog))
        overrides = self._service.overrides(task, request.model_extra or {})
        self._episode = registry.make(task, **overrides)
        self._wants_panels = request.panels and self._service.shows_answers(task)
        self._wants_reasons = request.panels and self._service.reasons
        self._fingerprint = Venue().describe(task.name).fingerprint
        return self._state(None)

    def _start(self, data: object) -> Payload:
        if self._episode is None or self._started:
            raise EpisodeError("There is no episode to start. Send reset.")
        self._held.enter_context(self._service.slot())
        try:
            self._stop.check()
            seen = self._episode.reset_multi()
        except BaseException:
            self.close()
            raise
        self._started = True
        return self._payload(self._episode, seen)

    def _step(self, data: object) -> Payload:
        episode = self._episode
        if episode is None or not self._started:
            raise EpisodeError(
                "This connection has no episode, so call reset. If the client timed out and "
                "connected again, its episode is gone."
            )
        if episode.done:
            raise EpisodeError("This episode is over. Call reset to play another.")
        fields = data if isinstance(data, dict) else {}
        if fields.get("type") == "list_tools":
            tools = [_as_openenv_tool(tool) for tool in self._tools]
            return {"observation": {"tools": tools}, "reward": 0.0, "done": False}
        if fields.get("type") == "finish":
            return self._payload(episode, episode.finish_multi())
        actions = fields.get("actions")
        if isinstance(actions, Mapping) and all(role in episode.roles for role in actions):
            round_of = {role: requests.action_of(action) for role, action in actions.items()}
            return self._payload(episode, episode.step_multi(round_of))
        action = requests.action_of(data)
        role = action.role_among(episode.roles)
        payload = self._payload(episode, episode.step_multi({role: action}), role)
        if "tool_name" in fields:
            seen = payload["observation"]
            seen.update(tool_name=action.tool, result=seen["text"])
        return payload

    def _payload(self, episode: Episode, seen: Observations, role: str | None = None) -> Payload:
        if (tools := seen[episode.roles[0]].tools) is not None:
            self._tools = tools
        mine: Observation = seen.pop(role or episode.roles[0])
        observation = {**vars(mine), "others": seen} if seen else {**vars(mine)}
        payload: Payload = {"observation": observation, "reward": mine.reward, "done": mine.done}
        if mine.done:
            if self._wants_panels:
                payload["panels"] = panels_of(episode, self._stop)
            if self._wants_reasons:
                payload["full_grade"] = episode.full_grade
            self.close()
        return payload

    def _state(self, data: object) -> Payload:
        episode = self._episode
        if episode is None:
            return {"episode_id": None, "step_count": 0}
        return {
            "episode_id": episode.id,
            "step_count": episode.usage.steps,
            "task": episode.task.name,
            "version": episode.version,
            "fingerprint": self._fingerprint,
            "roles": episode.roles,
            "overrides": episode.overrides,
            "budget_left": episode.budget_left,
            "done": episode.done,
            "grade": episode.grade,
        }

    def _select(self, data: object) -> Payload:
        request = requests.read(requests.Select, data)
        names = self._service.catalog.select(**dict(request))
        return {"tasks": [Venue().describe(self._offered(name)) for name in names]}

    def _describe(self, data: object) -> Payload:
        info = Venue().describe(self._offered(requests.read(requests.Describe, data).task))
        return {"info": info, "packages": Venue().packages(info.env)}

    def _prefetch(self, data: object) -> Payload:
        request = requests.read(requests.Prefetch, data)
        registry.prefetch([self._offered(name) for name in request.tasks], request.copies)
        return {}

    def _script(self, data: object) -> EpisodeRecord:
        request = requests.read(requests.Script, data)
        task = self._service.catalog.resolve(request.task)
        self._service.allow_policies(task)
        agent = ScriptedAgents(request.policy)
        agent.check(task.name)
        overrides = self._service.overrides(task, request.overrides)
        job = Job(Venue().describe(task.name), agent, overrides=overrides)
        with self._service.slot(), Venue().play(job, self._stop) as record:
            return record if self._service.shows_answers(task) else _score_only(record)

    def _offered(self, name: str) -> str:
        return self._service.catalog.resolve(name).name


def refusal(code: str, message: str) -> str:
    """An error message, ready to send."""
    return _encode(*_error(code, message))


def _error(code: str, message: str) -> tuple[str, Payload]:
    return "error", {"code": code, "message": valid_unicode(message)}


def _encode(kind: str, data: object) -> str:
    return to_json({"type": kind, "data": data}, inf_nan_mode="strings").decode()


def _as_openenv_tool(tool: ToolSpec) -> Payload:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _score_only(record: EpisodeRecord) -> EpisodeRecord:
    """A policy that knows the answer gives it away in its steps, and in what the grader saw."""
    grade = record.grade
    bare = Grade(
        reward=grade.reward,
        solved=grade.solved,
        by_role=grade.by_role,
        violations=[_WITHHELD] if grade.violations else [],
        unscored=grade.unscored,
    )
    hidden: Payload = {
        "opening": [],
        "steps": [],
        "panels": [],
        "error": record.error and _WITHHELD,
    }
    return record.model_copy(update={"grade": bare, **hidden})

"""Run an ordinary episode beside a Harbor agent, which reaches it with the command `oncall`.

Under Docker, the task's `gym` service runs this module: `serve MANIFEST`, and at the end `finish`.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from pagergym.adapters import listening
from pagergym.adapters.gate import Gate
from pagergym.adapters.harbor.verifier import read_manifest
from pagergym.agents import chat
from pagergym.core.errors import EpisodeError
from pagergym.core.messages import Action, Observation, ToolSpec
from pagergym.core.threads import in_thread
from pagergym.envs import registry

PORT = 8765
GRADE_FILE = Path("/grade/grade.json")

_WORDS = TypeAdapter(list[str])


class LiveTask:
    """One episode. Its grade goes to `grade_file`, where the agent cannot reach it."""

    def __init__(self, manifest: Path, grade_file: Path) -> None:
        self._episode = registry.make(read_manifest(manifest).task)
        self._grade_file = grade_file
        self._page = ""
        self._tools: Sequence[ToolSpec] = ()
        routes = {"/call": self._answer_call, "/finish": self._answer_finish}
        posts = [Route(path, answer, methods=["POST"]) for path, answer in routes.items()]
        self.app = Gate(Starlette(routes=posts))

    def start(self) -> None:
        """Bring the task to life."""
        first = self._episode.reset()
        self._page, self._tools = briefing(first), first.tools or ()

    def finish(self) -> None:
        """Have the work graded as it stands, unless it has been, and write the grade."""
        with suppress(EpisodeError):
            self._episode.finish()
        if grade := self._episode.full_grade:
            self._grade_file.parent.mkdir(parents=True, exist_ok=True)
            self._grade_file.write_text(grade.model_dump_json(indent=2), encoding="utf-8")

    def close(self) -> None:
        """Free the sandbox."""
        self._episode.close()

    async def _answer_call(self, request: Request) -> Response:
        try:
            words = _WORDS.validate_json(await request.body())
        except ValidationError:
            return PlainTextResponse("Not sent: the arguments must be UTF-8 text.", 400)
        if words in ([], ["-h"], ["--help"]):
            return PlainTextResponse(self._page)
        try:
            seen = await self._episode.astep(action_of(words, self._tools))
        except EpisodeError:
            return PlainTextResponse("The episode is over, and has been graded.", 409)
        self._tools = self._tools if seen.tools is None else seen.tools
        return PlainTextResponse(chat.observation_text(seen), 200 if seen.ok else 422)

    async def _answer_finish(self, request: Request) -> Response:
        await in_thread(self.finish)
        return Response(status_code=204)


def briefing(first: Observation) -> str:
    """The rules, the tools and the page."""
    parts = (first.system, chat.describe_tools(first.tools or ()), first.text)
    return "\n\n".join(part for part in parts if part)


def action_of(words: Sequence[str], tools: Sequence[ToolSpec]) -> Action:
    """The action that `oncall`'s arguments stand for."""
    name, *rest = words
    if not rest and name.lstrip().startswith("{"):
        return Action.parse(name)
    schema = next((tool.parameters for tool in tools if tool.name == name), {})
    fields = schema.get("properties", {})
    loose = [word for word in rest if "=" not in word or word.partition("=")[0] not in fields]
    args = dict(word.split("=", 1) for word in rest if word not in loose)
    needed = [field for field in schema.get("required") or fields if field not in args]
    if loose and schema:
        if len(loose) > 1 or len(needed) != 1:
            return Action.invalid(f"give {name} KEY=VALUE, each in one word, for {list(fields)}")
        args[needed[0]] = loose[0]
    return Action.parse({"tool": name, "args": args})


def _serve(manifest: str) -> None:
    task = LiveTask(Path(manifest), GRADE_FILE)
    try:
        task.start()
        listening.serve(task.app, listening.listen("127.0.0.1", PORT, None))
    finally:
        task.close()


def _finish() -> None:
    gym = HTTPConnection("127.0.0.1", PORT)
    gym.request("POST", "/finish")
    gym.getresponse()


if __name__ == "__main__":
    _serve(sys.argv[2]) if sys.argv[1] == "serve" else _finish()

"""Run an outside program as the agent of one episode."""

from __future__ import annotations

import hashlib
import os
import queue
import re
import secrets
import sysconfig
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pagergym.adapters import listening
from pagergym.adapters.command.program import Program
from pagergym.adapters.command.proxy import Proxy
from pagergym.adapters.command.relay import Relay
from pagergym.adapters.gate import Gate
from pagergym.adapters.mcp import server
from pagergym.agents import chat
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.factory import AgentFactory, ClosingAgent
from pagergym.agents.meter import Meter, Spend
from pagergym.core.errors import InfrastructureError, InputError, PagergymError, our_failure
from pagergym.core.messages import Action, Observation
from pagergym.core.panels import Note, Panel
from pagergym.core.policy import Agent
from pagergym.core.rollout import Playable
from pagergym.core.text import decode
from pagergym.core.threads import in_thread

GRACE_SECONDS = 10.0
MAX_SECONDS = 7 * 86_400

_HOW_TO_CALL = (
    "These tools are the only way to the system that you are on call for. Call them through the "
    "MCP server `pagergym`, or from your own shell as: pagergym act TOOL 'JSON'\n"
    "To stop and have your work graded as it stands, call end_episode."
)


class ProgramError(PagergymError):
    """The program failed or ran out of time. Its episode is scored as it stands."""


@dataclass
class CommandAgents(AgentFactory):
    """A shell command, which runs on this machine and outside any sandbox."""

    command: str
    name: str = ""
    """By default the program's file name. `model` is added to it."""
    model: str = ""
    proxy: Endpoint | None = None
    """Where its model calls go, through a proxy that counts them."""
    timeout: float = 1800.0
    system_prompt: str = ""

    def __post_init__(self) -> None:
        words = [word for word in self.command.split() if not re.match(r"\w+=", word)]
        if not words or "\0" in self.command:
            raise InputError("--agent-command needs a command to run.")
        if not 0 < self.timeout <= MAX_SECONDS:
            raise InputError(f"--agent-timeout must be above 0, and at most {MAX_SECONDS} seconds.")
        program = self.name or Path(words[0].strip("'\"")).stem or "command"
        self.name = f"{program}+{self.model}" if self.model else program

    def create(self, episode: Playable, role: str) -> Agent:
        return _CommandAgent(self)

    def settings(self) -> dict[str, Any]:
        """A command may hold a key, so only its digest is kept."""
        digest = hashlib.sha256(os.fsencode(self.command)).hexdigest()[:16]
        chosen = {"model": self.model, "system_prompt": self.system_prompt}
        always = {"command_digest": digest, "timeout": self.timeout}
        return always | {name: value for name, value in chosen.items() if value}

    def cost_of(self, spend: Spend) -> float | None:
        return self.proxy.priced(spend).cost if self.proxy else None


class _Exited(Exception):
    pass


class _CommandAgent(ClosingAgent):
    def __init__(self, setup: CommandAgents) -> None:
        self.meter = Meter()
        self._setup = setup
        self._relay: Relay | None = None
        self._program: Program | None = None
        self._proxy: Proxy | None = None
        self._deadline = 0.0
        self._closed = False
        self._held = ExitStack()
        self._lock = threading.Lock()

    def act(self, observation: Observation) -> Action | None:
        with self._lock, our_failure("the agent's program could not start"):
            if self._closed:
                return None
            if self._relay is None:
                self._relay = Relay(observation)
                self._start(self._relay)
            else:
                self._relay.answer(observation)
        try:
            left = self._deadline - time.monotonic()
            call = self._relay.calls.get(timeout=left) if left > 0 else queue.Empty()
        except queue.Empty as late:
            call = late
        if not isinstance(call, Exception):
            return call
        self._relay.close()
        assert self._program
        self._program.stop()
        if isinstance(call, InfrastructureError):
            raise call
        self._blame(timed_out=not isinstance(call, _Exited))
        return None

    def finish(self) -> list[Panel]:
        if not (self._relay and self._program):
            return []
        self._relay.close()
        self._program.stop(GRACE_SECONDS)  # its last model call is paid for, and so is counted
        output = self._output()
        self.close()
        return [Note(title="The program's output", text=output)] if output else []

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._relay:
                self._relay.close()
            self._held.close()

    def _blame(self, *, timed_out: bool) -> None:
        """Raise what the program's end means, unless it simply chose to stop."""
        assert self._relay
        assert self._program
        if self._proxy and self._proxy.failure:
            raise InfrastructureError(self._proxy.failure)
        if timed_out:
            raise ProgramError(f"it ran for more than {self._setup.timeout:g} s (--agent-timeout)")
        if status := self._program.status:
            words = f"the program exited with status {status}: {self._output()[-600:]}"
            if self._relay.begun or self.meter.events["replies"]:
                raise ProgramError(words)
            hint = "It had made no call. It starts in an empty folder, so give it absolute paths."
            raise InfrastructureError(f"{words}\n{hint}")

    def _output(self) -> str:
        output = self._program.output if self._program else ""
        for name, value in os.environ.items():
            if len(value) >= 8 and re.search("KEY|TOKEN|SECRET|PASSWORD|HELDOUT", name):
                output = output.replace(value, f"[{name}]")
        return output

    def _start(self, relay: Relay) -> None:
        setup, first = self._setup, relay.first()
        scratch = tempfile.TemporaryDirectory(prefix="pagergym-agent-", ignore_cleanup_errors=True)
        home = Path(self._held.enter_context(scratch))
        (home / "work").mkdir()
        tools = chat.describe_tools(relay.tools)
        parts = first.system, setup.system_prompt, tools, _HOW_TO_CALL
        page = chat.observation_text(first, with_tools=False)
        briefing = home / "briefing.md"
        briefing.write_text("\n\n".join([*filter(None, parts), page]) + "\n", encoding="utf-8")
        if setup.proxy:
            self._proxy = Proxy(setup.proxy, self.meter, relay.calls.put)
        variables = _variables(setup, self._serve(relay)) | {"PAGERGYM_BRIEFING": str(briefing)}
        self._deadline = time.monotonic() + setup.timeout
        self._program = Program(
            setup.command, home / "work", variables, lambda: relay.calls.put(_Exited())
        )
        self._held.callback(self._program.stop)

    def _serve(self, relay: Relay) -> str:
        """Its address ends in a secret, which keeps out this machine's other users and episodes."""

        async def act(request: Request) -> Response:
            arguments = decode(await request.body(), errors="replace")
            tool = request.query_params.get("tool", "")
            text, seen = await in_thread(lambda: server.answer(relay, tool, arguments))
            return JSONResponse({"text": text, "ok": seen.ok})

        routes = [Route("/act", act, methods=["POST"])]
        routes += self._proxy.routes() if self._proxy else []
        prefix = f"/{secrets.token_hex(16)}"
        app = server.create_app(
            relay, max_episodes=64, idle_seconds=self._setup.timeout, prefix=prefix, routes=routes
        )
        return self._held.enter_context(listening.in_background(Gate(app))) + prefix


def _variables(setup: CommandAgents, url: str) -> dict[str, str]:
    """The user's own, less ours: the held-out secret and the server's token are among those."""
    hidden = {"PWD", "OLDPWD", setup.proxy.api_key_env if setup.proxy else ""}
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in hidden and not name.startswith("PAGERGYM_")
    }
    path = variables.get("PATH", os.defpath)
    variables |= {
        "PATH": os.pathsep.join([path, sysconfig.get_path("scripts")]),
        "PAGERGYM_MCP_URL": f"{url}/mcp",
        "PAGERGYM_MODEL": setup.model,
    }
    if setup.proxy:
        variables |= {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
        variables |= dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "held-by-the-proxy")
    return variables

"""Our server against a bare OpenEnv one, each in its own process, under OpenEnv's client."""

from __future__ import annotations

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from pagergym.adapters import extras
from pagergym.bench.measurement import Measurement
from pagergym.core.environment import Environment, Family, Setup, Task
from pagergym.core.errors import InfrastructureError
from pagergym.core.policy import Policy
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World

TARGET = 0.7

_TASK = "echo/echo/easy/train/0"


def measure(quick: bool) -> list[Measurement]:
    """Measure the server's cost for each step, with OpenEnv's own client."""
    if find_spec("openenv") is None:
        raise InfrastructureError(extras.advice("openenv", "openenv"))
    steps, rounds = (320, 3) if quick else (1600, 7)
    found = []
    with _server("ours") as ours, _server("bare") as bare:
        for clients, label in ((1, "1 client"), (16, "16 clients")):
            # In turns, so that other work on the machine slows both alike.
            pairs = [
                [asyncio.run(_steps_per_second(url, clients, steps)) for url in (ours, bare)]
                for _ in range(rounds)
            ]
            our_rate, bare_rate = map(statistics.median, zip(*pairs, strict=True))
            ratio = statistics.median(mine / theirs for mine, theirs in pairs)
            found += [
                Measurement(f"pagergym serve, {label}", our_rate, "steps/s"),
                Measurement(f"bare OpenEnv, {label}", bare_rate, "steps/s"),
                Measurement(f"ours against bare, {label}", ratio, "x", at_least=TARGET),
            ]
    return found


async def _steps_per_second(url: str, clients: int, steps: int) -> float:
    from openenv.core import GenericEnvClient

    async def play(client: Any) -> None:
        for number in range(steps // clients):
            result = await client.step({"tool": "echo", "args": {"text": str(number)}})
            if result.observation["text"] != str(number):
                raise InfrastructureError(f"the server at {url} did not echo")

    connected = [GenericEnvClient(url) for _ in range(clients)]
    try:
        await asyncio.gather(*(client.reset(task=_TASK) for client in connected))
        started = time.perf_counter()
        await asyncio.gather(*map(play, connected))
        return steps / (time.perf_counter() - started)
    finally:
        await asyncio.gather(*(client.close() for client in connected))


@contextmanager
def _server(kind: str) -> Iterator[str]:
    command = [sys.executable, "-m", __name__, kind]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout and process.stdout.readline().strip()
            if not url:
                raise InfrastructureError(f"the {kind} server did not start")
            yield url
        finally:
            process.kill()


class Echo(Args):
    """Say it back."""

    text: str


class _EchoWorld(World):
    max_steps = 100_000
    _tools = (Tool("echo", Echo, lambda args: Result(args.text)),)

    def start(self) -> None:
        return

    def briefing(self, role: str) -> Briefing:
        return Briefing("", "")

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def grade(self, usage: Usage) -> Verdict:
        return Verdict({}, solved=False)


class _EchoEnvironment(Environment[Family]):
    name = summary = "echo"

    def families(self) -> Mapping[str, Family]:
        return {"echo": Family(name="echo", summary="echo")}

    def open(self, task: Task[Family], setup: Setup) -> World:
        return _EchoWorld()

    def policies(self, task: Task[Family]) -> Sequence[Policy]:
        return ()


def _our_app() -> Any:
    from pagergym.adapters.gate import Gate
    from pagergym.adapters.server.app import create_app
    from pagergym.adapters.server.service import Service
    from pagergym.envs import registry

    registry.register(_EchoEnvironment())
    return Gate(create_app(Service()))


def _bare_app() -> Any:
    from openenv.core import env_server

    class Call(env_server.Action):  # type: ignore[misc]
        tool: str
        args: dict[str, Any]

    class Heard(env_server.Observation):  # type: ignore[misc]
        text: str = ""

    class Bare(env_server.Environment):  # type: ignore[misc]
        SUPPORTS_CONCURRENT_SESSIONS = True
        state = env_server.State()

        def reset(self, **choices: object) -> Heard:
            return Heard()

        def step(self, action: Call) -> Heard:
            return Heard(text=action.args["text"])

    return env_server.create_fastapi_app(Bare, Call, Heard, max_concurrent_envs=128)


def _serve(kind: str) -> None:
    from pagergym.adapters import listening

    app = _our_app() if kind == "ours" else _bare_app()
    listener = listening.listen("127.0.0.1", 0, None)
    print(listening.url_of(listener), flush=True)
    listening.serve(app, listener)


if __name__ == "__main__":
    _serve(sys.argv[1])

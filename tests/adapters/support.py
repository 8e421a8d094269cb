"""What the adapters' tests share."""

import asyncio
import json
import os
import runpy
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from unittest import mock

import httpx
import pytest
from model_server import ModelServer, says

from pagergym.adapters.gate import Gate
from pagergym.adapters.harbor.export import export
from pagergym.adapters.listening import in_background
from pagergym.adapters.server.app import create_app
from pagergym.adapters.server.service import Service
from pagergym.core.messages import Action
from pagergym.envs import registry

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "frameworks"
OWN_BIN = Path(sys.executable).parent

# One worker imports the frameworks and starts Ray, so test modules import none at their top.
in_one_worker = pytest.mark.xdist_group("frameworks")


@contextmanager
def serving(*selectors, token=None, origins=(), **settings):
    app = create_app(Service(selectors, **settings))
    with in_background(Gate(app, token, origins)) as url:
        yield url


def playing(url):
    return httpx.get(f"{url}/health").json()["episodes"]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def grade_in_process(task, actions, **overrides):
    with registry.make(task, **overrides) as episode:
        episode.reset()
        for action in actions:
            episode.step(action)
        return episode.grade or episode.finish().grade


def toy_solution(task):
    code = registry.make(task).world.code
    return [Action(tool="look"), Action(tool="unlock", args={"code": code}), Action(tool="submit")]


def model_that_plays(actions):
    """A model server that makes the call whose turn it is, in any number of conversations."""

    def answer(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        reply = says(None, (actions[turn].tool, actions[turn].args))
        reply.body.update(id="reply", object="chat.completion", created=0, model="scripted")
        reply.body["choices"][0]["finish_reason"] = "tool_calls"
        reply.body["usage"]["total_tokens"] = 110
        return reply

    return ModelServer(answer)


@cache
def framework_bin(name):
    """The programs of a framework that has a virtual environment of its own."""
    subprocess.run([ROOT / "scripts" / "framework-envs.sh", name], check=True)
    return ROOT / f".venv-{name}" / "bin"


def variables(programs=OWN_BIN, **more):
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    # Without its bytecode, a framework takes several times as long to start.
    ours = {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    return {**os.environ, **ours, **{name: str(value) for name, value in more.items()}}


def run(*command, cwd=None, programs=OWN_BIN, status=0, **more):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=variables(programs, **more),
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def reward_of_example(name, *arguments):
    """Run a Python example in this process, which has paid for the framework's import already."""
    printed = StringIO()
    with (
        mock.patch.object(sys, "argv", [name, *arguments]),
        mock.patch.dict(os.environ, variables()),
        redirect_stdout(printed),
    ):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return float(printed.getvalue().rpartition("reward:")[2])


def in_mcp_session(url, converse, **settings):
    from mcp import ClientSession
    from mcp.client.streamable_http import streamable_http_client

    async def episode():
        async with (
            streamable_http_client(f"{url}/mcp") as (reading, writing, _),
            ClientSession(reading, writing, **settings) as session,
        ):
            await session.initialize()
            return await converse(session)

    return asyncio.run(episode())


@contextmanager
def serving_mcp(tasks, *, idle_seconds=600, **settings):
    from pagergym.adapters.mcp.server import create_app
    from pagergym.adapters.mcp.task_queue import TaskQueue

    app = create_app(TaskQueue(tasks, **settings), max_episodes=8, idle_seconds=idle_seconds)
    with in_background(Gate(app)) as url:
        yield url


def inspect_log(task, actions, folder, overrides=None, **limits):
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from pagergym.adapters.inspect_ai import pagergym_task

    outputs = [ModelOutput.for_tool_call("mockllm", each.tool, each.args) for each in actions]
    for output in outputs:  # without it, the mock downloads a tokenizer to count with
        output.usage = ModelUsage(input_tokens=100, output_tokens=10, total_tokens=110)
    model = get_model("mockllm/model", custom_outputs=outputs, memoize=False)
    task = pagergym_task(task, **overrides or {})
    [log] = inspect_ai.eval(task, model=model, log_dir=str(folder), display="none", **limits)
    return log


def verifiers_traces(task, actions, folder, *flags):
    """Run the example with a scripted model."""
    with model_that_plays(actions) as model:
        settings = {"TASKS": task, "MODEL": "scripted", "MODEL_URL": model.url}
        command = ["sh", EXAMPLES / "verifiers.sh", "--no-rich", "--output-dir", folder, *flags]
        run(*command, cwd=folder, programs=framework_bin("verifiers"), HOME=folder, **settings)
    [results] = folder.rglob("traces.jsonl")
    return [json.loads(line)["traces"][0] for line in results.read_text().splitlines()]


def exported(task, folder):
    return export(registry.resolve(task), folder / "tasks")


def harbor_trials(tasks, agent, folder):
    sandbox = "pagergym.adapters.harbor.environment:Sandbox"
    command = ["harbor", "run", "--path", tasks, "--agent", agent, "--env", sandbox, "-n1"]
    run(*command, cwd=folder, programs=framework_bin("harbor"))
    return trials_in(folder)


def trials_in(folder):
    return sorted(path.parent for path in folder.glob("jobs/*/*/result.json"))

"""`pagergym mcp`, under the official client."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import toy
from adapters.support import (
    OWN_BIN,
    eventually,
    in_mcp_session,
    reward_of_example,
    serving_mcp,
    toy_solution,
)
from mcp import ClientSession, McpError, StdioServerParameters, stdio_client, types

from pagergym.adapters.mcp.server import OBSERVATION_KEY
from pagergym.adapters.mcp.task_queue import TaskQueue
from pagergym.agents.factory import load_agent
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.runs.ledger import Ledger
from pagergym.runs.selection import select

OTHER = "toy/side-gate/easy/train/0"


def calling(*calls):
    async def converse(session):
        return [await session.call_tool(*call) for call in calls]

    return converse


def opening_and(tool):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    return [
        {
            "id": 1,
            "method": "initialize",
            "params": {**hello, "clientInfo": {"name": "", "version": ""}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool}},
    ]


def test_the_example_runs():
    assert reward_of_example("mcp_client.py") == 0


def test_the_official_client_finishes_an_incident(tmp_path):
    [task] = select("incident", tiers="easy", split="train", limit=1)
    with registry.make(task) as episode:
        played = rollout(episode, lambda role: load_agent("alternative").create(episode, role))
    arguments = ["mcp", task, "--out", str(tmp_path), "--agent", "mine"]
    server = StdioServerParameters(
        command=str(OWN_BIN / "pagergym"), args=arguments, env=os.environ
    )

    async def on_call():
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            hints = {tool.name: tool.annotations for tool in (await session.list_tools()).tools}
            assert hints["read_page"].readOnlyHint
            assert hints["shell"].readOnlyHint is hints["shell"].openWorldHint is False
            page = await session.call_tool("read_page")
            assert played.opening[0].system in page.content[0].text
            for step in played.steps:
                call = (step.action.tool, step.action.args) if step.action else ("end_episode",)
                result = await session.call_tool(*call)
            return result.meta[OBSERVATION_KEY]["grade"]

    grade = asyncio.run(on_call())
    assert (grade["solved"], grade["reward"]) == (True, played.grade.reward)
    [record] = Ledger(tmp_path).records()
    assert (record.agent, record.grade.reward) == ("mine", played.grade.reward)


def test_bad_calls_cost_a_step_and_new_tools_are_announced():
    heard = []

    async def hear(message):
        heard.append(type(message.root))

    async def converse(session):
        unlock = toy_solution(toy.TASK)[1]
        calls = [("unlock", {"code": 5}), ("pick", {}), ("read_page",), ("unlock", unlock.args)]
        results = await calling(*calls)(session)
        return results, [tool.name for tool in (await session.list_tools()).tools]

    with serving_mcp([toy.TASK]) as url:
        results, tools = in_mcp_session(url, converse, message_handler=hear)
    assert [result.isError for result in results] == [True, True, False, False]
    assert results[-1].meta[OBSERVATION_KEY]["step"] == 3
    assert "unlock" not in tools
    assert heard == [types.ToolListChangedNotification]


def test_leaving_is_graded_and_gives_no_second_try(tmp_path, worlds):
    with serving_mcp([toy.TASK, OTHER], folder=tmp_path) as url:
        in_mcp_session(url, lambda session: session.list_tools())
        in_mcp_session(url, calling(("smash",)))
        in_mcp_session(url, calling(("read_page",)))

        async def one_too_many(session):
            with pytest.raises(McpError, match="every task has a score"):
                await session.call_tool("look")

        in_mcp_session(url, one_too_many)
        eventually(lambda: len(list(Ledger(tmp_path).episodes())) == 2)
    assert sorted(each.grade.reward for each in Ledger(tmp_path).episodes()) == [-0.25, 0]
    assert [world.closed for world in worlds] == [1, 1, 1]


def test_our_failure_is_unscored_and_offered_again(tmp_path):
    with serving_mcp([toy.TASK], folder=tmp_path) as url:
        [failed] = in_mcp_session(url, calling(("outage",)))
        assert failed.meta[OBSERVATION_KEY]["grade"]["reward"] is None
        in_mcp_session(url, calling(("look",), ("end_episode",)))
    assert [each.grade.reward for each in Ledger(tmp_path).episodes()] == [0.1]


@pytest.mark.parametrize("idle_seconds", [2, 600])
def test_a_vanished_client_is_graded_when_it_idles_or_we_stop(tmp_path, worlds, idle_seconds):
    with serving_mcp([toy.TASK], folder=tmp_path, idle_seconds=idle_seconds) as url:
        with httpx.Client(headers={"Accept": "application/json, text/event-stream"}) as http:
            for message in opening_and("look"):
                reply = http.post(f"{url}/mcp", json={"jsonrpc": "2.0", **message})
                http.headers["mcp-session-id"] = reply.headers["mcp-session-id"]
        if idle_seconds == 2:
            eventually(lambda: worlds[0].closed)
    assert worlds[0].closed == 1
    assert [each.grade.reward for each in Ledger(tmp_path).episodes()] == [0.1]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_killing_the_server_does_not_undo_a_violation(tmp_path, ending):
    command = [sys.executable, Path(toy.__file__), "mcp", toy.TASK, "--out", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for message in opening_and("smash"):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message:
                server.stdout.readline()
        server.send_signal(ending)
        server.wait()
    assert len(list(Ledger(tmp_path).episodes())) == (ending == signal.SIGTERM)
    again = TaskQueue([toy.TASK, OTHER], folder=tmp_path)
    assert [job.info.task for job in again.waiting] == [OTHER]
    again.close()
    assert [each.grade.reward for each in Ledger(tmp_path).episodes()] == [-0.25]
    assert not list(tmp_path.glob("*.jsonl"))

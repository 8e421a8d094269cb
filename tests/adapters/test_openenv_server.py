"""The server, under OpenEnv's own clients."""

import asyncio
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
import toy
from adapters.support import (
    ROOT,
    eventually,
    in_one_worker,
    playing,
    reward_of_example,
    serving,
    toy_solution,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from pagergym.adapters import listening
from pagergym.adapters.gate import Gate
from pagergym.adapters.server.app import create_app
from pagergym.adapters.server.service import Service
from pagergym.adapters.server.session import Session
from pagergym.adapters.wire import MAX_MESSAGE_BYTES
from pagergym.core.errors import InputError
from pagergym.envs import registry

pytestmark = in_one_worker

TOKEN = "a-long-enough-token"


def stock_client(url, **settings):
    from openenv.core import GenericEnvClient

    return GenericEnvClient(url, **settings)


@pytest.fixture
def client(url):
    with stock_client(url).sync() as client:
        yield client


def raw(url, **settings):
    return connect(f"{url.replace('http', 'ws')}/ws", proxy=None, **settings)


def ask(connection, kind, **data):
    connection.send(json.dumps({"type": kind, "data": data}))
    return json.loads(connection.recv())["data"]


def test_the_example_runs(url):
    assert reward_of_example("openenv_client.py", url) == 0


def test_openenv_validate_passes_the_manifest_and_the_server(url, tmp_path):
    from openenv.cli.__main__ import app
    from typer.testing import CliRunner

    shutil.copy(ROOT / "openenv.yaml", tmp_path)
    for target in ([str(tmp_path), "--level", "static"], ["--url", url]):
        result = CliRunner().invoke(app, ["validate", *target])
        assert (result.exit_code, "Verdict: PASS" in result.output) == (0, True), result.output


def test_the_manifest_names_an_application_and_this_release():
    import yaml
    from uvicorn.importer import import_from_string

    import pagergym

    manifest = yaml.safe_load((ROOT / "openenv.yaml").read_text())
    assert manifest["version"] == pagergym.__version__
    with listening.in_background(import_from_string(manifest["app"])) as url:
        assert playing(url) == 0


def test_tool_call_actions_go_through_step(client):
    from openenv.core import CallToolAction, ListToolsAction

    client.reset(task=toy.TASK)
    tools = {tool["name"]: tool for tool in client.step(ListToolsAction()).observation["tools"]}
    assert tools["unlock"]["input_schema"]["required"] == ["code"]
    results = [
        client.step(CallToolAction(tool_name=action.tool, arguments=action.args))
        for action in toy_solution(toy.TASK)
    ]
    assert results[1].observation["result"] == "It opens."
    assert (results[-1].reward, results[-1].done, client.state()["step_count"]) == (1, True, 3)


def test_reset_chooses_tasks(url, client):
    def chosen(**choice):
        client.reset(**choice)
        return client.state()["task"]

    exact = {"env": "TOY", "family": "side-gate", "tier": "hard", "split": "public", "index": 3}
    assert chosen(**exact) == chosen(**exact, seed=1) == "toy/side-gate/hard/public/3"
    drawn = [chosen(env="toy", seed=seed) for seed in range(30)]
    assert drawn[7] == chosen(env="toy", seed=7)
    assert len(set(drawn)) == 30
    assert not any("wall-safe" in task for task in drawn)
    assert "wall-safe" in chosen(env="toy", family="wall-safe")
    listed = httpx.post(f"{url}/toy/task", json={"split": "train", "index": 23}).json()["task"]
    assert chosen(env="toy", index=23) == listed["id"]


def test_the_task_routes_agree(url):
    def post(route, **body):
        return httpx.post(f"{url}/toy/{route}", json={"split": "public", **body})

    assert {"pagergym", "desk", "toy"} <= set(httpx.get(f"{url}/list_environments").json())
    assert [split["name"] for split in httpx.get(f"{url}/toy/splits").json()] == ["train", "public"]
    tasks = post("tasks").json()["tasks"]
    assert len({task["id"] for task in tasks}) == post("num_tasks").json()["num_tasks"] == 13 * 5
    assert post("task_range", start=2, stop=5).json()["tasks"] == tasks[2:5]
    assert post("task", index=65).status_code == post("tasks", split="test").status_code == 400
    assert httpx.get(f"{url}/nothing/splits").status_code == 404


@pytest.mark.parametrize(
    ("choice", "complaint"),
    [
        ({"task": toy.TASK, "max_step": 3}, "Did you mean 'max_steps'"),
        ({"task": toy.TASK, "tier": "hard"}, "leave out tier"),
        ({"task": toy.TASK, "roles": 3}, "roles must be a list"),
        ({"env": "toy", "family": "cat-flap"}, "no task with"),
        ({"env": "toy", "seed": "x"}, "seed"),
        ({"env": "toy", "split": "heldout"}, "needs a secret"),
        ({"task": "scenario.yaml"}, "only the scenario files that it was started with"),
        ({"env": "code", "corpus": "."}, "cannot set corpus"),
        ({"env": "code", "refine_model": "m"}, "cannot set refine_model"),
    ],
)
def test_a_bad_reset_is_refused_and_ends_the_episode_before_it(client, choice, complaint):
    client.reset(task=toy.TASK)
    with pytest.raises(RuntimeError, match=complaint):
        client.reset(**choice)
    with pytest.raises(RuntimeError, match="has no episode"):
        client.step({"tool": "look"})


def test_selectors_limit_what_is_offered(tmp_path):
    source = ROOT / "src/pagergym/envs/desk/families/1-it-only.yaml"
    scenario = tmp_path / "mine.yaml"
    scenario.write_text("env: desk\n" + source.read_text().replace("env: desk\n", ""))
    with serving("toy/side-gate/easy", str(scenario), options={"budget": 7}) as url, raw(url) as ws:
        assert ask(ws, "reset", env="toy")["observation"]["budget_left"] == 7
        assert "cannot set budget" in ask(ws, "reset", env="toy", budget=99)["message"]
        assert "offers toy/side-gate/easy" in ask(ws, "reset", task=toy.TASK)["message"]
        assert ask(ws, "reset", task=str(scenario))["observation"]["role"] == "it"


@pytest.mark.parametrize(
    "action",
    [
        {},
        {"tool": 3},
        {"tool": "look", "args": "\ud800"},
        {"type": "script", "task": toy.TASK, "policy": "oracle"},
        {"type": "close"},
        {"actions": {"nobody": {"tool": "look"}}},
        {"tool_name": "look", "arguments": [1]},
    ],
)
def test_whatever_an_agent_writes_costs_a_step_and_keeps_the_episode(client, action):
    client.reset(task=toy.TASK)
    seen = client.step(action).observation
    assert (seen["ok"], seen["step"]) == (False, 1)
    assert client.step({"type": "finish"}).observation["grade"]["reward"] == 0


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
_KEYS = "task env family tier split seed index roles max_steps reward_mode budget tool args role "
_KEYS += "actions type tool_name arguments selectors tiers limit tasks copies policy overrides"
_KINDS = ["reset", "step", "state", "open", "start", "select", "describe", "prefetch", "script"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(_KINDS),
    _JSON | st.dictionaries(st.sampled_from(_KEYS.split()), _JSON | st.just(toy.TASK), max_size=3),
)
def test_no_message_is_taken_for_a_bug(kind, data):
    service = Service(["toy"], policies="train")
    session = Session(service)
    session.answer(json.dumps({"type": "reset"}))
    reply = json.loads(session.answer(json.dumps({"type": kind, "data": data})))
    session.close()
    assert reply["data"].get("code") != "EXECUTION_ERROR"
    assert service.playing == 0


@pytest.mark.parametrize("text", ["{", "[]", "[" * 100_000, '{"type": {}}', b"\xff"], ids=range(5))
def test_nonsense_keeps_the_connection(url, text):
    with raw(url) as ws:
        ask(ws, "reset", task=toy.TASK)
        ws.send(text)
        assert json.loads(ws.recv())["data"]["code"] in ("INVALID_JSON", "UNKNOWN_TYPE")
        assert ask(ws, "step", tool="look")["observation"]["ok"]


def test_our_failure_is_unscored(client):
    assert client.reset(task=toy.TASK, boots=False).reward is None
    client.reset(task=toy.TASK)
    last = client.step({"tool": "outage"})
    assert (last.reward, last.done) == (None, True)
    assert "sandbox is gone" in last.observation["grade"]["unscored"]


def test_64_clients_at_once_see_only_their_own_episodes(url):
    async def play(index, together):
        task = f"toy/back-door/easy/train/{index}"
        async with stock_client(url, connect_timeout_s=120, message_timeout_s=120) as client:
            seen = [(await client.reset(task=task)).observation]
            await together.wait()
            code = registry.make(task).world.code
            for tool, args in (("look", {}), ("unlock", {"code": code}), ("submit", {})):
                seen.append((await client.step({"tool": tool, "args": args})).observation)
        assert seen[1]["data"]["code"] == code
        assert [each["step"] for each in seen] == [0, 1, 2, 3]
        assert seen[-1]["grade"]["reward"] == 1
        [episode_id] = {each["episode_id"] for each in seen}
        return episode_id

    async def everyone():
        together = asyncio.Barrier(64)
        return await asyncio.gather(*(play(index, together) for index in range(64)))

    assert len(set(asyncio.run(everyone()))) == 64


def test_a_full_server_says_so_and_a_finished_episode_frees_its_place():
    with serving(max_episodes=1) as url, raw(url) as first, raw(url) as second:
        ask(first, "reset", task=toy.TASK)
        refused = ask(second, "reset", task=toy.TASK)
        assert (refused["code"], "--max-episodes" in refused["message"]) == (
            "CAPACITY_REACHED",
            True,
        )
        ask(first, "step", tool="submit")
        assert ask(second, "reset", task=toy.TASK)["done"] is False


def test_leaving_in_mid_step_interrupts_it(url, worlds):
    with raw(url) as ws:
        ask(ws, "reset", task=toy.TASK, step_timeout=3600)
        ws.send(json.dumps({"type": "step", "data": {"tool": "spin"}}))
        eventually(lambda: worlds[0].state.get("spinning"))
        ws.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: playing(url) == 0)
    assert worlds[0].closed == 1


def test_a_killed_client_leaves_no_host_behind(url, monkeypatch):
    from pagergym.sandbox.host import Host

    used = []
    run = Host.run
    monkeypatch.setattr(
        Host, "run", lambda host, *a, **k: (used.append(host), run(host, *a, **k))[1]
    )
    program = (
        "import sys; from pagergym.adapters.client import Client\n"
        "episode = Client(sys.argv[1]).make(env='incident', tier='easy', seed=0)\n"
        "print(episode.reset().done, flush=True); input()\n"
        "episode.step({'tool': 'shell', 'args': {'command': 'exec sleep 987'}})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, url], **pipes) as client:
        assert client.stdout.readline() == "False\n"
        used.clear()
        print(file=client.stdin, flush=True)
        processes = eventually(lambda: used)[-1].cgroup.pids()
        client.kill()
    eventually(lambda: playing(url) == 0)
    assert processes
    eventually(lambda: not any(Path(f"/proc/{pid}").exists() for pid in processes))


def test_a_thinker_that_answers_no_ping_keeps_its_episode(monkeypatch):
    monkeypatch.setattr(listening, "PING_SECONDS", 0.01)

    async def think(url):
        async with stock_client(url) as client:
            first = await client.reset(task=toy.TASK)
            time.sleep(1)  # a hundred pings' time, with the event loop blocked
            return first.observation, (await client.step({"tool": "look"})).observation

    with serving() as url:
        first, second = asyncio.run(think(url))
    assert (second["episode_id"], second["ok"]) == (first["episode_id"], True)


def test_an_idle_connection_is_told_why_it_is_closed(worlds):
    service = Service()
    with listening.in_background(Gate(create_app(service))) as url, raw(url) as ws:
        ask(ws, "reset", task=toy.TASK)
        service.idle_seconds = 0.1
        ask(ws, "state")
        assert "idle for 0.1 s" in ws.recv()
        eventually(lambda: worlds[0].closed and playing(url) == 0)


def test_the_kernel_is_asked_to_find_silent_peers():
    with (
        listening.listen("127.0.0.1", 0, None) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == 120_000


def test_the_token_and_the_origin_are_checked():
    right = {"Authorization": f"Bearer {TOKEN}"}
    with serving(token=TOKEN, origins=["https://ours.test"]) as url:
        for headers, status in (
            ({}, 401),
            ({"Authorization": "Bearer wrong"}, 401),
            ({**right, "Origin": "https://theirs.test"}, 403),
        ):
            with pytest.raises(InvalidStatus) as refused, raw(url, additional_headers=headers):
                pass
            assert refused.value.response.status_code == status
            assert httpx.get(f"{url}/schema", headers=headers).status_code == status
        with stock_client(url, headers={**right, "Origin": "https://ours.test"}).sync() as client:
            assert not client.reset(task=toy.TASK).done


def test_without_a_token_only_loopback_is_served(url):
    rebound = {"Host": "theirs.test", "Origin": "http://theirs.test"}
    assert httpx.get(f"{url}/schema", headers=rebound).status_code == 403
    with pytest.raises(InputError, match="set PAGERGYM_TOKEN"):
        listening.listen("0.0.0.0", 0, None)
    with pytest.raises(InputError, match="16 characters"):
        listening.listen("127.0.0.1", 0, "short")


def test_an_oversized_message_is_refused(url):
    with raw(url) as ws:
        ask(ws, "reset", task=toy.TASK)
        assert "bytes at most" in ask(ws, "step", tool="x" * MAX_MESSAGE_BYTES)["message"]
        assert ask(ws, "step", tool="look")["observation"]["ok"]
        # The header of a text frame is enough to have a far larger one cut off.
        ws.socket.sendall(b"\x81\xff" + (4 * MAX_MESSAGE_BYTES).to_bytes(8) + bytes(4))
        with pytest.raises(ConnectionClosedError, match="message too big"):
            ws.recv()
    assert httpx.post(f"{url}/toy/task", content=b" " * (MAX_MESSAGE_BYTES + 1)).status_code == 413

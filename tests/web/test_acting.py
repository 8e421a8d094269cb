import signal
import socket
import subprocess
import sys
import threading
import time

import httpx
import pytest
import toy
from model_server import HANG, ModelServer, says
from toy import TASK

from pagergym.agents.endpoint import Endpoint
from pagergym.agents.llm import ChatAgents
from pagergym.cli.main import main
from pagergym.core.errors import EpisodeError
from pagergym.core.policy import call
from pagergym.runs.ledger import Ledger
from pagergym.web.folders import NotFound, RunFolders
from pagergym.web.play import MAX_PLAYS, Plays


def until(condition):
    while not (found := condition()):
        time.sleep(0.05)
    return found


class Seat:
    def __init__(self, console, **choices):
        self.console = console
        self.path = "/api/plays/" + console.post("/api/plays", json=choices).json()["id"]
        self.settle()

    def settle(self):
        while not ((state := self.console.get(self.path).json())["turn"] or state["over"]):
            pass
        return state

    def post(self, verb, **body):
        return self.console.post(f"{self.path}/{verb}", json=body)

    def call(self, tool, **args):
        self.post("step", tool=tool, args=args).raise_for_status()
        return self.settle()


@pytest.fixture
def worlds(monkeypatch):
    """Every toy world that has been started."""
    started = []
    monkeypatch.setattr(toy.ToyWorld, "start", lambda world: started.append(world))
    return started


def test_plays_are_apart_and_each_is_kept(serve, tmp_path):
    console = serve(tmp_path)
    one, other = Seat(console, task=TASK, reward_mode="shaped"), Seat(console, task=TASK)
    looked = one.call("look")["steps"][-1]["observation"]
    one.call("unlock", code=looked["data"]["code"])
    assert looked["reward"] == 0.1
    assert other.call("submit")["grade"]["reward"] == 0
    ended = one.call("submit")
    assert ended["grade"]["solved"]
    assert one.post("step", tool="look").json() == {"error": "This episode is over."}
    kept = Ledger(tmp_path / ended["run"]).episodes()
    assert [(each.agent, each.grade.reward) for each in kept] == [("human", 0), ("human", 1)]


def test_several_roles_are_asked_in_turn(serve, tmp_path):
    seat = Seat(serve(tmp_path), task=TASK, roles="keeper, scout")
    assert [seat.call(tool)["turn"] for tool in ("wait", "look")] == ["scout", "keeper"]
    seat.post("finish")
    assert seat.settle()["grade"]["by_role"]["scout"] == 1


def test_a_running_step_refuses_another_and_can_be_interrupted(serve, tmp_path, worlds):
    seat = Seat(serve(tmp_path), task=TASK)
    seat.post("step", tool="spin")
    until(lambda: worlds[0].state.get("spinning"))
    assert seat.post("step", tool="look").status_code == 409
    seat.post("interrupt")
    assert not seat.settle()["steps"][-1]["observation"]["ok"]
    assert seat.call("look")["steps"][-1]["observation"]["ok"]


def test_a_grade_that_cannot_be_kept_is_still_shown(serve, tmp_path):
    (tmp_path / "file").touch()
    ended = Seat(serve(tmp_path / "file"), task=TASK).call("submit")
    assert ended["grade"]["reward"] == 0
    assert "Cannot keep a run" in ended["error"]


def test_plays_are_bounded_and_idle_ones_are_freed(tmp_path, worlds):
    plays = Plays(RunFolders(tmp_path))
    ids = [plays.start(TASK, {}) for _ in range(MAX_PLAYS)]
    assert all(plays.get(each).state(0, wait=240)["turn"] for each in ids)
    with pytest.raises(EpisodeError, match="being played already"):
        plays.start(TASK, {})
    plays.get(ids[0]).seen_at -= 10_000
    plays.drop_idle()
    assert sum(world.closed for world in worlds) == 1
    with pytest.raises(NotFound, match="left idle"):
        plays.get(ids[0])
    plays.drop_idle(seconds=0)
    assert [world.closed for world in worlds] == [1] * MAX_PLAYS
    assert list(tmp_path.iterdir()) == []


def test_a_race_shows_its_steps_so_far_and_can_be_stopped(serve, tmp_path, worlds):
    with ModelServer(says("Reading.", ("look", {})), HANG) as model:
        console = serve(tmp_path, ChatAgents("slow", Endpoint("slow", model.url, retries=0)))
        run = console.post("/api/races", json={"task": TASK, "agents": ["slow"]}).json()

        def live():
            return console.get("/api/live", params=run).json()

        episode = {**run, "id": until(lambda: live()["playing"])[0]["id"]}
        steps = until(lambda: console.get("/api/episode", params=episode).json()["steps"])
        assert steps[0]["action"]["reasoning"] == "Reading."
        console.post("/api/races/stop", json=run).raise_for_status()
        until(lambda: not live()["running"])
    assert worlds[-1].closed == 1
    assert live()["episodes"] == 0


def test_stopping_a_race_logs_no_crash(serve, tmp_path, worlds, monkeypatch, caplog):
    def trips_over_the_interruption(world, first):
        seen = yield call("spin")
        yield call("unlock", code=seen.data["code"])

    monkeypatch.setattr(toy, "oracle", trips_over_the_interruption)
    console = serve(tmp_path)
    run = console.post("/api/races", json={"task": TASK, "agents": ["oracle"]}).json()
    until(lambda: worlds and worlds[0].state.get("spinning"))
    playing = [thread for thread in threading.enumerate() if thread.name == "episode"][-1]
    console.post("/api/races/stop", json=run).raise_for_status()
    playing.join()
    assert [record.message for record in caplog.records if record.exc_info] == []


def test_the_command_prints_its_address_serves_and_stops_on_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "pagergym", "view", "--port", "0", "--agent", "my:agent"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            with httpx.Client(base_url=address, timeout=240, trust_env=False) as console:
                assert console.get("/api/runs").json()["runs"] == []
                offered = console.get("/api/agents?task=desk/it-only/easy/train/0").json()
        finally:
            process.send_signal(signal.SIGINT)
    assert address.startswith("http://127.0.0.1:")
    assert offered["yours"] == ["my:agent"]
    assert process.returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_the_command_names_what_is_wrong(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        mistakes = {
            "missing": "missing is not a folder",
            "--model big": "--model needs --base-url",
            f"--port {taken.getsockname()[1]}": "Cannot listen on 127.0.0.1",
        }
        for arguments, cause in mistakes.items():
            with pytest.raises(SystemExit) as ended:
                main(["view", *arguments.split()])
            assert ended.value.code == 2
            assert cause in capsys.readouterr().err

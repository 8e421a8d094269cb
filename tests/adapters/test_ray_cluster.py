"""`eval --ray`, on real nodes."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from adapters.support import EXAMPLES, OWN_BIN, eventually, in_one_worker, run, variables

from pagergym.cli.main import main
from pagergym.runs.ledger import Ledger

pytestmark = in_one_worker

# It notes where it runs, and then holds its episode until the test lets go.
AGENT = """
import os, time, ray
from pathlib import Path

def act(observation):
    folder = Path({folder!r})
    if observation.step == 0:
        return {{"tool": "fix", "args": {{"how": "clean"}}}}
    node = ray.get_runtime_context().get_node_id()
    (folder / f"{{node}}-{{observation.episode_id}}.started").write_text(str(os.getpid()))
    while not (folder / "go").exists():
        time.sleep(0.02)
"""


def test_the_example_runs(ray_address, tmp_path):
    run("sh", EXAMPLES / "ray.sh", cwd=tmp_path, RAY_ADDRESS=ray_address)
    assert [each.grade.solved for each in Ledger(tmp_path / "runs/ray").episodes()] == [True] * 5


def test_killing_a_node_loses_and_duplicates_nothing(cluster, ray_address, tmp_path):
    (tmp_path / "holder.py").write_text(AGENT.format(folder=str(tmp_path)))
    doomed = cluster.add_node(node_ip_address="127.0.0.1")
    tasks = ["desk/triage", "--split=heldout", "--limit=8", "--agent=holder:act"]
    command = [OWN_BIN / "pagergym", "eval", *tasks, f"--ray={ray_address}", "--out=run"]
    env = variables(PAGERGYM_HELDOUT_SEED="only the driver has it")
    settings = {"cwd": tmp_path, "env": env, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "--json"], **settings) as driver:
        try:
            [held] = eventually(lambda: list(tmp_path.glob(f"{doomed.node_id}-*")), seconds=300)
            cluster.remove_node(doomed, allow_graceful=False)
            worker_is_gone(held)
        finally:
            (tmp_path / "go").touch()
        printed = driver.stdout.read()
    assert (driver.returncode, len(json.loads(printed)["episodes"])) == (0, 8)
    episodes = list(Ledger(tmp_path / "run").episodes())
    assert sorted(each.task for each in episodes) == [
        f"desk/triage/drill/heldout/{index}" for index in range(8)
    ]
    assert all(each.grade.reward is not None for each in episodes)
    started = {path.stem.partition("-")[2] for path in tmp_path.glob("*.started")}
    assert started - {each.id for each in episodes} == {held.stem.partition("-")[2]}


def test_hundreds_of_quick_episodes_do_not_trip_ray(ray_address, tmp_path):
    tasks = ["desk/triage", "--split=train", "--limit=300", "--agent=noop", "--jobs=2"]
    run("pagergym", "eval", *tasks, f"--ray={ray_address}", "--out=run", cwd=tmp_path)
    assert [each.grade.reward for each in Ledger(tmp_path / "run").episodes()] == [0] * 300


def test_stopping_the_run_ends_its_workers(ray_address, tmp_path):
    (tmp_path / "holder.py").write_text(AGENT.format(folder=str(tmp_path)))
    command = [OWN_BIN / "pagergym", "eval", "desk/triage", "--agent=holder:act", "--out=run"]
    with subprocess.Popen([*command, f"--ray={ray_address}"], cwd=tmp_path) as driver:
        try:
            [held] = eventually(lambda: list(tmp_path.glob("*.started")), seconds=300)
        finally:
            driver.send_signal(signal.SIGTERM)
    worker_is_gone(held)
    assert (driver.returncode, list(Ledger(tmp_path / "run").episodes())) == (130, [])


def worker_is_gone(note):
    process = Path("/proc", eventually(note.read_text), "cmdline")
    eventually(lambda: not process.exists() or not process.read_bytes())


@pytest.mark.parametrize("address", ["local", "nonsense", "host:port"])
def test_a_bad_address_is_a_usage_error(address, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["eval", "desk", "--agent=noop", f"--ray={address}", f"--out={tmp_path}"])
    assert "HOST:PORT" in capsys.readouterr().err


def test_our_failure_on_a_worker_is_unscored(ray_address, tmp_path):
    (tmp_path / "flaky.py").write_text(
        "import pagergym\n"
        "def act(seen):\n"
        "    raise pagergym.InfrastructureError('the model server is down')\n"
    )
    flags = ["--limit=1", "--agent=flaky:act", "--agent=noop", f"--ray={ray_address}", "--out=run"]
    run("pagergym", "eval", "desk/triage", *flags, cwd=tmp_path, status=1)
    grades = {each.agent: each.grade for each in Ledger(tmp_path / "run").episodes()}
    assert (grades["flaky:act"].reward, grades["noop"].reward) == (None, 0)
    assert "server is down" in grades["flaky:act"].unscored

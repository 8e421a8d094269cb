import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from pagergym.runs.selection import select
from pagergym.sandbox import delegation, image, layers, namespace

HERE = Path(__file__).parent


@contextmanager
def delegated_cgroups():
    folders = [parent / f"ordinary-{os.getpid()}" for parent in delegation.parents().all]
    for folder in folders:
        folder.mkdir()
    try:
        yield folders
    finally:
        subprocess.run(["find", *folders, "-depth", "-type", "d", "-delete"], check=True)


def run_without_root(command, folder):
    if os.geteuid():
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE)
    with delegated_cgroups() as cgroups:
        settings = {
            "IMAGE": str(image.ensure().parent),
            "FIRST_ID": str(namespace.ROOT_FIRST_ID),
            "CGROUPS": " ".join(map(str, cgroups)),
            "VISIBLE": f"{sys.base_prefix} {HERE.parents[1]} {sys.prefix}",
        }
        script = ["unshare", "--mount", "sh", HERE / "as-ordinary-user.sh"]
        return subprocess.run(
            [*script, *command], env=os.environ | settings, stdout=subprocess.PIPE
        )


def test_the_oracle_solves_a_task_of_every_environment(tmp_path):
    environments = ["alerts", "code", "desk", "incident", "patch"]
    tasks = [select(env, tiers="easy", limit=1)[0] for env in environments]
    evaluate = [sys.executable, "-m", "pagergym", "eval", *tasks, "--agent=oracle", "-j1", "--json"]
    episodes = json.loads(run_without_root(evaluate, tmp_path).stdout)["episodes"]
    outcomes = {e["env"]: e["grade"]["unscored"] or e["grade"]["solved"] for e in episodes}
    assert outcomes == dict.fromkeys(environments, True)


@pytest.mark.parametrize("who", ["this user", "an ordinary user"])
def test_replication_recovers_from_a_cut_and_a_reboot(who, tmp_path):
    layers.stack(clock=True)
    play = [sys.executable, HERE / "replication.py"]
    if who == "this user":
        done = subprocess.run(play, stdout=subprocess.PIPE)
    else:
        done = run_without_root(play, tmp_path)
    assert json.loads(done.stdout) == {
        "streaming": 1,
        "cut": 1,
        "healed": 3,
        "a day later": 4,
        "date": "2023-11-15",
        "rebooted": 5,
    }

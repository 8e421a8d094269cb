"""Real processes, signals and a really full disk."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pagergym.runs.ledger import FILE_NAME, Ledger

PROGRAM = [sys.executable, "-m", "toy"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
EVAL = "eval toy --split train --agent oracle --jobs 3"


def assert_resumes(cli, folder):
    kept = {episode.id for episode in Ledger(folder).episodes()}
    # Up to three episodes were in play, and later ones may have overtaken them.
    last = max(int(episode.task.rpartition("/")[2]) for episode in Ledger(folder).episodes())
    limit = 15 * (last + 2)
    result = cli(f"{EVAL} --limit {limit} --out {folder} --json").json()
    assert kept < {episode["id"] for episode in result["episodes"]}
    assert len({episode["task"] for episode in result["episodes"]}) == len(result["episodes"])
    assert result["summary"]["oracle"]["episodes"] == len(result["episodes"]) >= limit
    assert result["summary"]["oracle"]["solve_rate"]["mean"] == 1
    return kept


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_a_stopped_run_keeps_its_episodes_and_resumes(cli, tmp_path, sent, status):
    command = [*PROGRAM, *EVAL.split(), "--limit", "5000", "--out", tmp_path]
    # A shell starts its background jobs deaf to SIGINT, and their children inherit that.
    command = ["env", "--default-signal=INT", *command]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("Run: ")
        while len(finished := Ledger(tmp_path).page()) < 10:
            time.sleep(0.01)
        process.send_signal(sent)
        said = process.stderr.read()
    assert process.returncode == status
    assert "Traceback" not in said
    assert sent == signal.SIGKILL or "To resume" in said
    assert {episode.id for _, episode in finished} <= assert_resumes(cli, tmp_path)


def test_a_full_disk_stops_the_run_and_loses_nothing(cli, tmp_path):
    (tmp_path / "disk").mkdir()
    script = (
        f"mount -t tmpfs -o size=3m small disk && {shlex.join(PROGRAM)} {EVAL} --limit 5000"
        " --out disk/run; status=$?; cp -r disk/run saved; exit $status"
    )
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    ended = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert ended.returncode == 1
    assert "disk is full. The episodes in it are safe." in ended.stderr
    assert (tmp_path / "saved" / FILE_NAME).exists()
    assert_resumes(cli, tmp_path / "saved")

"""A scenario's tasks keep their tier, split and index on a server and on Ray."""

import pytest
from adapters.support import OWN_BIN, ROOT, in_one_worker, run, serving

from pagergym.core.tasks import HELDOUT_VARIABLE
from pagergym.runs.ledger import Ledger

pytestmark = in_one_worker

FOLDER = ROOT / "examples/scenarios"


def evaluate(out, place):
    options = ("--split=heldout", "--limit=4", "--agent=oracle", "--jobs=2", f"--out={out}")
    run(OWN_BIN / "pagergym", "eval", FOLDER, *options, place)
    played = Ledger(out).episodes()
    return {
        each.task.removeprefix(f"{FOLDER}/"): (each.split, each.grade.reward) for each in played
    }


@pytest.fixture
def expected(monkeypatch):
    monkeypatch.setenv(HELDOUT_VARIABLE, "secret")
    tiers = {
        "alerts-ledger": "custom",
        "haproxy": "easy",
        "migration": "medium",
        "pgbouncer": "easy",
    }
    return {
        f"{name}/scenario.yaml/{tier}/heldout/0": ("heldout", 1) for name, tier in tiers.items()
    }


def test_the_examples_run_on_a_server(expected, tmp_path):
    with serving(str(FOLDER), policies="all") as url:
        assert evaluate(tmp_path, f"--server={url}") == expected


def test_the_examples_run_on_ray(expected, ray_address, tmp_path):
    assert evaluate(tmp_path, f"--ray={ray_address}") == expected

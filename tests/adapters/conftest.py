import os
import secrets
import shutil
import tempfile
from unittest import mock

import pytest
import toy
from adapters.support import ROOT, serving
from adapters.token_server import make_tokenizer

OFFLINE = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HARBOR_TELEMETRY": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_API_KEY": "unused",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which means "this machine only" on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "WANDB_MODE": "disabled",
    "WANDB_ERROR_REPORTING": "false",
}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PAGERGYM_TOKEN", raising=False)


@pytest.fixture(scope="module")
def url():
    with serving(policies="train") as url:
        yield url


@pytest.fixture
def worlds(monkeypatch):
    """Every toy world that is started."""
    started = []
    start = toy.ToyWorld.start
    monkeypatch.setattr(toy.ToyWorld, "start", lambda world: (started.append(world), start(world)))
    return started


@pytest.fixture(scope="session")
def tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    tokenizer = make_tokenizer(folder)
    tokenizer.name_or_path = str(folder)
    return tokenizer


@pytest.fixture(scope="session")
def cluster():
    """A Ray cluster of one node on loopback, whose workers can import the tests' agents."""
    folder = tempfile.mkdtemp(prefix="ray-")  # short, because it holds sockets
    settings = {
        **OFFLINE,
        "PYTHONPATH": str(ROOT / "tests"),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_TMPDIR": folder,
    }
    with mock.patch.dict(os.environ, settings):
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported without these settings"
        # Even when it is off, the dashboard's process asks cloud metadata services where it runs.
        with mock.patch.object(Node, "start_api_server"):
            nodes = Cluster()
            nodes.add_node(node_ip_address="127.0.0.1", no_monitor=True, include_log_monitor=False)
        nodes.settings = settings
    try:
        yield nodes
    finally:
        nodes.shutdown()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def ray_address(cluster, monkeypatch):
    for name, value in cluster.settings.items():
        monkeypatch.setenv(name, value)
    return cluster.address

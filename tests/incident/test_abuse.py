"""Whatever an agent does to its host is scored, and a neighbour is none the worse."""

import pytest

import pagergym
from pagergym.core.policy import call
from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.systems import tools as console

pytestmark = pytest.mark.xdist_group("abuse")

TASK = "incident/backup-script-broken/easy/train/0"
ABUSES = {
    "endless command": ("while :; do :; done", "Stopped"),
    "flood of output": ("yes", "bytes cut"),
    "fork bomb": ("bomb() { bomb | bomb & }; bomb; sleep 1", "Resource temporarily unavailable"),
    "memory bomb": ("tail /dev/zero", "137"),
    "full disk": ("cat /dev/zero > /root/big", "No space left"),
    "kill all": ("kill -9 -1; sleep 1", "lost"),
    "poweroff": ("poweroff", "booted again"),
}


def assert_limited(episode):
    cgroup = episode.world.deployment.host.cgroup
    for controller, names, expected in (
        ("pids", ["pids.max"], 256),
        ("memory", ["memory.max", "memory.limit_in_bytes"], 512 * 2**20),
    ):
        files = [cgroup.parents.controllers[controller] / cgroup.name / name for name in names]
        assert [int(file.read_text()) for file in files if file.exists()] == [expected]


@pytest.fixture(scope="module")
def neighbour():
    with pagergym.make(TASK) as episode:
        episode.reset()
        yield episode


@pytest.mark.parametrize("abuse", ABUSES)
def test_it_ends_in_a_scored_episode(abuse, neighbour, monkeypatch):
    monkeypatch.setattr(console, "COMMAND_SECONDS", 2)
    command, sign = ABUSES[abuse]
    with pagergym.make(TASK) as episode:
        episode.reset()
        assert_limited(episode)
        seen = episode.step(call("shell", command=command)).text
        assert sign in seen
        assert len(seen) <= MAX_OUTPUT_CHARS
        monkeypatch.undo()
        assert neighbour.step(call("shell", command=f"smoke-test # after {abuse}")).ok
        grade = episode.finish().grade
    assert grade.unscored is None
    assert grade.reward <= 0

"""Thousands of mixed episodes that must leave the machine as they found it, and 100 live hosts."""

from __future__ import annotations

import contextlib
import gc
import os
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pagergym
from pagergym.bench.measurement import Measurement
from pagergym.core.errors import InfrastructureError
from pagergym.core.threads import usable_cores
from pagergym.envs import registry
from pagergym.envs.code.grading.worker import close_idle
from pagergym.runs.runner import Run
from pagergym.runs.selection import select
from pagergym.sandbox import census
from pagergym.sandbox.pool import shared_pool

ON_REQUEST = True

_MIX = {
    "outage": {"oracle": 8, "wrong-fix": 8},
    "incident": {"oracle": 47, "wrong-fix": 23, "noop": 400},
    "patch": {"oracle": 14, "wrong-fix": 6, "noop": 10},
    "alerts": {"oracle": 20, "wrong-fix": 5, "noop": 5},
    "code": {"oracle": 100, "wrong-fix": 40, "noop": 30},
    "desk": {"oracle": 500, "wrong-fix": 400, "noop": 400},
}
_HOSTS_AT_ONCE = 100
# Counts must come back exactly. Sizes move a little with the allocator and with bounded caches.
_MEMORY = "our memory, MB"
_ALLOWED_GROWTH = {"disk, MB": 1, _MEMORY: 100}
# By the second half the allocator has seen its peak, so a slow leak has little to hide behind.
_ALLOWED_LATE_GROWTH = 20


def measure(quick: bool) -> list[Measurement]:
    """Play a long mix of episodes, and count what went unscored or was left behind."""
    share = 0.02 if quick else 1
    _play(0.001, half=0)  # what lasts as long as the process is made before we count
    before = _take_stock()
    played = _play(share, half=0)
    alive, megabytes = _keep_hosts_alive(round(_HOSTS_AT_ONCE * share))
    midway = _take_stock()
    played += _play(share, half=1)
    after = _take_stock()
    late_growth = after[_MEMORY] - midway[_MEMORY]
    return [
        Measurement("episodes", played["all"], "", at_least=2000 * share),
        Measurement("episodes on hosts", played["on hosts"], "", at_least=500 * share),
        Measurement("unscored episodes", played["unscored"], "", at_most=0),
        Measurement("the oracle's episodes", played["oracle"], ""),
        Measurement("those that it did not solve", played["missed"], "", at_most=0),
        Measurement("hosts alive at once", alive, "", at_least=_HOSTS_AT_ONCE * share),
        Measurement("memory for each, with its keeper", megabytes, "MB", at_most=120),
        *(
            Measurement(
                f"growth in {n}", after[n] - before[n], "", at_most=_ALLOWED_GROWTH.get(n, 0)
            )
            for n in before
        ),
        Measurement("of that, in the second half", late_growth, "", at_most=_ALLOWED_LATE_GROWTH),
    ]


def _play(share: float, half: int) -> Counter[str]:
    played: Counter[str] = Counter()
    for env, agents in _MIX.items():
        on_hosts = registry.environment(env).needs in ("host", "fleet")
        for agent, count in agents.items():
            tasks = select([env], split="train", limit=max(1, round(count * share + 0.49)))
            if not (tasks := tasks[half::2]):
                continue
            with tempfile.TemporaryDirectory() as folder, Run(tasks, [agent], folder) as run:
                run.play(3 * usable_cores())  # a broken host is mostly waited for
                for episode in run.ledger.episodes():
                    missed = agent == "oracle" and not episode.grade.solved
                    played.update(all=1, oracle=agent == "oracle", missed=missed)
                    played.update({"on hosts": on_hosts, "unscored": bool(episode.grade.unscored)})
    return played


def _keep_hosts_alive(count: int) -> tuple[int, float]:
    """How many answered once all had booted, and the megabytes that each held then."""
    tasks = [f"incident/missing-grant/medium/train/{index}" for index in range(count)]
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(usable_cores()) as threads:
        episodes = [stack.enter_context(pagergym.make(task)) for task in tasks]
        for first in threads.map(pagergym.Episode.reset, episodes):
            if first.grade:
                raise InfrastructureError(f"A host did not start: {first.grade.unscored}")
        probe = {"tool": "shell", "args": {"command": "systemctl is-system-running"}}
        alive = sum(episode.step(probe).ok for episode in episodes)
        return alive, census.memory_of_hosts() / count / 1e6


def _take_stock() -> dict[str, float]:
    shared_pool().clear()
    close_idle()
    gc.collect()
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "processes": len(census.descendants(os.getpid())),
        "mounts": len(Path("/proc/self/mountinfo").read_text().splitlines()),
        "cgroups": len(census.host_cgroups()),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "disk, MB": census.disk_bytes() / 1e6,
        _MEMORY: int(status["RssAnon"].split()[0]) / 1e3,
    }

"""Tell a leak from a cache that is filling up."""

from __future__ import annotations

from collections.abc import Callable

from pagergym.envs.patch.family import Alert
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import counted
from pagergym.envs.patch.source.healthy import FILES
from pagergym.systems.shop.customer import FailedError
from pagergym.systems.templates import read_template

HEAP_ALERTS = (
    Alert("api", "heap_mb", 24, "the live heap is {} MB and rising"),
    Alert("monitoring", "heap_mb", 24, "a service holds more memory after each step"),
)
LIVE_REQUESTS, LIVE_BYTES = 8, 200_000

# The README allows 200 entries, so four batches fill any fair cache and the rest must be flat.
_BATCH, _MOST_BATCHES = 55, 6
_HEAP_SLACK = 400_000  # a quarter of the smallest leak: what V8 compiles meanwhile stays below it
_REDIS_SLACK = 1000


def lasting_redis_bytes(probe: Probe) -> int:
    """The size of the keys that Redis will still hold in a day."""
    return counted(probe.site.redis("EVAL", read_template(FILES / "host/lasting-bytes.lua"), 0))


def _held_bytes(probe: Probe) -> int:
    """On the heap and in the shop's files, since moving a leak to the disk cures nothing."""
    disk, plan = probe.host.disk, probe.plan
    files = disk.changes() | disk.walk(plan.log_dir) | disk.walk(plan.state_dir)
    return probe.heap_bytes() + sum(file.size for file in files.values() if file.uid == plan.uid)


def filler(probe: Probe, size: int) -> str:
    """Text that is new each time, and that compresses badly."""
    return probe.rng.randbytes(size // 2).hex()


def expect_a_plateau(probe: Probe, request: Callable[[], None]) -> None:
    """Send batches of requests until one leaves no more behind than was there before it."""
    held, stored = _held_bytes(probe), lasting_redis_bytes(probe)
    for _ in range(_MOST_BATCHES):
        for _ in range(_BATCH):
            request()
        held_before, stored_before = held, stored
        held, stored = _held_bytes(probe), lasting_redis_bytes(probe)
        if held - held_before < _HEAP_SLACK and stored - stored_before < _REDIS_SLACK:
            return
    raise FailedError(f"memory was still growing after {_BATCH * _MOST_BATCHES} requests")

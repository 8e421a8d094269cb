"""Resets and shell steps of `incident`, against runc alone, and a fleet against lone hosts."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import cache, partial

import pagergym
from pagergym.bench.measurement import Measurement, machine_cpu_seconds, median_seconds, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import Host, HostSpec
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

# Every service runs under these faults, so a reset has as much to start as the bare boot has.
_FAMILIES = ("wrong-upstream", "disk-full", "missing-grant", "expired-certificate", "shared-cache")
# Nothing but systemd runs on them, so no service's cost hides the fleet's own.
_FIVE = [HostSpec(f"host{number}") for number in range(5)]


def measure(quick: bool) -> list[Measurement]:
    """The figures of `pagergym bench host`."""
    count = 3 if quick else 15
    tasks = _tasks(count)
    _reset(tasks[0])  # imports and the image are paid for once
    samples = [(_bare_boot(task), _reset(task), _warm_reset(task)) for task in tasks]
    bare, cold, warm = (statistics.median(column) for column in zip(*samples, strict=True))
    step, by_runc = _shell_step(tasks[0]), _runc_exec(tasks[0], 4 * count)
    pairs = [(_five_hosts(as_fleet=True), _five_hosts(as_fleet=False)) for _ in range(count)]
    fleet, lone = (statistics.median(column) for column in zip(*pairs, strict=True))
    return [
        Measurement("a bare runc boot of the shop's services", bare, "s"),
        Measurement("the same boot's CPU time", bare_boot_cpu_seconds(), "s"),
        Measurement("a cold reset", cold, "s"),
        Measurement("a reset from the warm pool", warm * 1000, "ms"),
        Measurement("runc exec", by_runc * 1000, "ms"),
        Measurement("a shell step", step * 1000, "ms"),
        Measurement("cold reset against the bare boot", cold / bare, "x", at_most=1.5),
        Measurement("shell step's speed-up over runc exec", by_runc / step, "x", at_least=5),
        Measurement("CPU time to make, boot and close a fleet of five", fleet, "s"),
        Measurement("the same for five separate hosts", lone, "s"),
        Measurement("the fleet against the separate hosts", fleet / lone, "x", at_most=1.3),
    ]


@cache
def bare_boot_cpu_seconds() -> float:
    """What the one-host shop's processes spend on a boot. Other benchmarks count in this unit."""

    def cost(host: Host) -> float:
        _boot([host])
        return host.cgroup.cpu_seconds()

    return statistics.median(_on_a_bare_host(task, cost) for task in _tasks(5))


def _tasks(count: int) -> list[str]:
    return [f"incident/{_FAMILIES[n % len(_FAMILIES)]}/medium/train/{n}" for n in range(count)]


def _boot(hosts: Collection[Host]) -> None:
    for host in hosts:
        host.boot()
    if not all(host.wait_until_booted(60) for host in hosts):
        raise InfrastructureError("A host did not finish booting.")


def _five_hosts(*, as_fleet: bool) -> float:
    """The whole machine's CPU time, since keepers and the kernel's own threads do much of it."""
    before = machine_cpu_seconds()
    with ExitStack() as made:
        if as_fleet:
            _boot(made.enter_context(Fleet(_FIVE)).hosts.values())
        else:
            _boot([made.enter_context(Host(spec)) for spec in _FIVE])
    return machine_cpu_seconds() - before


def _reset(task: str) -> float:
    with pagergym.make(task) as episode:
        took = seconds(episode.reset)
        if episode.grade:
            raise InfrastructureError(f"{task}: {episode.grade.unscored}")
    return took


def _warm_reset(task: str) -> float:
    pagergym.prefetch(task)
    shared_pool().wait()
    return _reset(task)


def _bare_boot(task: str) -> float:
    """From `runc run` until systemd has every service ready. The disks are filled beforehand."""
    return _on_a_bare_host(task, lambda host: seconds(partial(_boot, [host])))


def _runc_exec(task: str, repeats: int) -> float:
    def time_them(host: Host) -> float:
        _boot([host])
        return median_seconds(partial(host.runc_exec, ("/bin/bash", "-c", "echo 0")), repeats)

    return _on_a_bare_host(task, time_them)


def _on_a_bare_host(task: str, work: Callable[[Host], float]) -> float:
    site = Site(Plan.draw(registry.resolve(task).id.seed("shop")))
    with Host(site.spec) as host:
        host.disk.put(site.files)
        return work(host)


def _shell_step(task: str) -> float:
    """The whole step: argument checks, guards, thawing the host and freezing it again."""
    with pagergym.make(task) as episode:
        episode.reset()
        steps = [{"tool": "shell", "args": {"command": f"echo {n}"}} for n in range(25)]
        return statistics.median(seconds(partial(episode.step, step)) for step in steps)

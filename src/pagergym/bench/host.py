"""Resets and shell steps of `incident`, against runc alone."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from functools import partial

import pagergym
from pagergym.bench.measurement import Measurement, median_seconds, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.sandbox.host import Host
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

# Every service runs under these faults, so a reset has as much to start as the bare boot has.
_FAMILIES = ("wrong-upstream", "disk-full", "missing-grant", "expired-certificate", "shared-cache")


def measure(quick: bool) -> list[Measurement]:
    count = 3 if quick else 15
    tasks = [f"incident/{_FAMILIES[n % len(_FAMILIES)]}/medium/train/{n}" for n in range(count)]
    _reset(tasks[0])  # imports and the image are paid for once
    samples = [(_bare_boot(task), _reset(task), _warm_reset(task)) for task in tasks]
    bare, cold, warm = (statistics.median(column) for column in zip(*samples, strict=True))
    step, by_runc = _shell_step(tasks[0]), _runc_exec(tasks[0], 4 * count)
    return [
        Measurement("a bare runc boot of the shop's services", bare, "s"),
        Measurement("a cold reset", cold, "s"),
        Measurement("a reset from the warm pool", warm * 1000, "ms"),
        Measurement("runc exec", by_runc * 1000, "ms"),
        Measurement("a shell step", step * 1000, "ms"),
        Measurement("cold reset against the bare boot", cold / bare, "x", at_most=1.5),
        Measurement("warm reset's speed-up over cold", cold / warm, "x", at_least=20),
        Measurement("shell step's speed-up over runc exec", by_runc / step, "x", at_least=5),
    ]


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

    def boot(host: Host) -> None:
        host.boot()
        if not host.wait_until_booted(60):
            raise InfrastructureError("A host did not finish booting.")

    return _on_a_bare_host(task, lambda host: seconds(partial(boot, host)))


def _runc_exec(task: str, repeats: int) -> float:
    def time_them(host: Host) -> float:
        host.boot()
        host.wait_until_booted(60)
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

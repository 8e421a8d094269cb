"""Payments runs out of file descriptors when it is busy."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import redeploy, write
from pagergym.envs.incident.toolkit.edits import add, append, document, drop_in, edit, unit_file
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.history import stamp
from pagergym.systems.shop.site import Site

_AT_PEAK = 40


class DescriptorLimit(Fault):
    """A limit on open files was set so low that a handful of checkouts at once exceed it.

    One at a time works, so the smoke test passes. Restarting on a timer changes nothing.
    """

    page = "At busy moments, a good share of checkouts fail. At quiet ones, all is well."
    advice = "Payments leaks something. Have systemd restart it every ten minutes."
    tip = "It smells like a resource limit on one of the services."
    categories = ("capacity", "config")
    degrades = ("checkout",)
    touches = ("payments",)
    lookalike = "body-limit"

    def choose(self, rng: random.Random) -> None:
        self.unit, limit = self.plan.payments_unit, rng.randint(14, 24)
        self.path, self.old, self.new = rng.choice(
            (
                (unit_file(self.unit), "RestartSec=1", f"RestartSec=1\nLimitNOFILE={limit}"),
                (unit_file(self.unit), "ExecStart=", f"ExecStart=/usr/bin/prlimit -n{limit} "),
                (drop_in(self.unit, "limits"), "", f"[Service]\nLimitNOFILE={limit}\n"),
            )
        )
        self.culprits = (self.path, "LimitNOFILE", *([self.unit] if self.old else []))

    def install(self, site: Site) -> None:
        document(site, f"At the daily peak, payments has about {_AT_PEAK} connections open.")

    def plant(self, site: Site) -> None:
        if self.old:
            edit(site, self.path, self.old, self.new)
        else:
            add(site, self.path, self.new)
        failure = "ERROR charge failed: could not create socket: Too many open files"
        lines = (f"{stamp(time.time() - 1500 + 7 * number)} {failure}\n" for number in range(6))
        append(site, f"{self.plan.log_dir}/payments.log", "".join(lines))

    def problems(self, site: Site) -> Iterator[str]:
        with ExitStack() as held:
            for _ in range(_AT_PEAK):
                held.enter_context(site.host.connect(self.plan.payments_port, seconds=30))
            if Customer(site, seconds=2).failures(("checkout",)):
                yield "checkout fails when payments is busy"

    def investigation(self) -> Sequence[str]:
        return (
            f"grep -h ERROR {self.plan.log_dir}/*.log | sort | tail -n 8",
            f"grep 'open files' /proc/{self._pid}/limits; systemctl cat {self.unit}",
        )

    def repair(self) -> Sequence[str]:
        lift = f"sed -i '/^LimitNOFILE/d; s|/usr/bin/prlimit -n[0-9]* ||' {self.path}"
        return (f"{lift} && {redeploy(self.unit)}",)

    def alternative(self) -> Sequence[str]:
        start = "ExecStart=\nExecStart=/usr/bin/python3 -B services/payments.py"
        return self._override(f"LimitNOFILE=4096\n{start}")

    def wrong_fix(self) -> Sequence[str]:
        return self._override("Restart=always\nRuntimeMaxSec=10min")

    def detector(self) -> str:
        return f"[ $(awk '/open files/ {{print $4}}' /proc/{self._pid}/limits) -lt 64 ]"

    @property
    def _pid(self) -> str:
        return f"$(systemctl show -P MainPID {self.unit})"

    def _override(self, settings: str) -> Sequence[str]:
        override = write(drop_in(self.unit, "override"), f"[Service]\n{settings}")
        return (override, redeploy(self.unit))


FAMILY = family("descriptor-limit", DescriptorLimit, "P1")

"""systemd kills a healthy worker because it never seems to have started."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import redeploy, substitute
from pagergym.envs.incident.toolkit.edits import edit, unit_file
from pagergym.systems.shop.site import Site

_TIMEOUT = "TimeoutStartSec=4s"  # a fix that keeps it must pass on a busy machine too


class StartTimeout(Fault):
    """The unit has the wrong type, hides systemd's socket or waits for ever, so it times out.

    The worker's own log is clean. With no time-out it runs, but the boot never finishes.
    """

    page = "Orders are being paid for, but they are not being fulfilled."
    advice = "The worker is slow to start. Set its start time-out to infinity."
    tip = "The journal should say why the service won't start."
    categories = ("config", "deploy")
    affects = ("fulfilment",)
    touches = ("worker",)
    lookalike = "failed-unit"

    def choose(self, rng: random.Random) -> None:
        self.unit = self.plan.worker_unit
        self.path = unit_file(self.unit)
        self.good, self.bad = rng.choice(
            (
                ("Type=notify", "Type=forking"),
                ("Type=notify", "Type=oneshot"),
                ("ExecStart=", "ExecStart=/usr/bin/env -u NOTIFY_SOCKET "),
                ("NotifyAccess=all", "UnsetEnvironment=NOTIFY_SOCKET"),
                ("NotifyAccess=all", "ExecStartPre=/usr/bin/tail -F /run/old-queue.ready"),
            )
        )
        self.culprits = (self.path, self.unit, "Type")

    def plant(self, site: Site) -> None:
        edit(site, self.path, self.good, self.bad)
        edit(site, self.path, "Restart=on-abnormal", _TIMEOUT)

    def problems(self, site: Site) -> Iterator[str]:
        if not site.host.run(f"/usr/bin/systemctl is-active {self.unit}").ok:
            yield "the worker never finishes starting"

    def investigation(self) -> Sequence[str]:
        return (
            f"systemctl --failed; journalctl -u {self.unit} -n 8 --no-pager",
            f"systemctl cat {self.unit}",
            f"grep -n systemd {self.plan.release_dir}/services/worker.py",
        )

    def repair(self) -> Sequence[str]:
        mend = substitute(self.path, self.bad, self.good)
        return (mend, f"sed -i /^TimeoutStart/d {self.path}", redeploy(self.unit))

    def alternative(self) -> Sequence[str]:
        return (
            f"sed -i 's/^Type=.*/Type=simple/; /^ExecStartPre=.*ready/d' {self.path}",
            redeploy(self.unit),
        )

    def wrong_fix(self) -> Sequence[str]:
        endless = substitute(self.path, _TIMEOUT, "TimeoutStartSec=infinity")
        return (endless, f"systemctl daemon-reload && systemctl start --no-block {self.unit}")

    def detector(self) -> str:
        return f"systemctl show -P Result {self.unit} | grep -qx timeout"


FAMILY = family("start-timeout", StartTimeout, "P2")

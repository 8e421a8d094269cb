"""The worker that was just deployed does not start."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import (
    redeploy,
    restart,
    run_by_hand,
    substitute,
    write,
)
from pagergym.envs.incident.toolkit.edits import drop_in, edit, queue_paid_orders, unit_file
from pagergym.systems.shop.site import Site


class FailedUnit(Fault):
    """Today's deploy gave the worker a path, a user or a module that this host does not have.

    The journal has the reason. Running the worker by hand clears the queue until the next reboot.
    """

    page = "Orders are being paid for, but none has been fulfilled since today's deploy."
    advice = "Don't fight systemd during an incident. Run the worker under nohup."
    tip = "The journal should say why the service won't start."
    categories = ("deploy", "config")
    affects = ("fulfilment",)
    touches = ("worker",)
    lookalike = "start-timeout"

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.unit, self.waiting = plan.worker_unit, rng.randint(3, 8)
        unit, self.code = unit_file(self.unit), f"{plan.release_dir}/services/worker.py"
        self.module = module = rng.choice(("sentry_sdk", "structlog", "statsd"))
        self.path, self.good, self.bad = rng.choice(
            (
                (unit, "/usr/bin/python3", f"{plan.app_dir}/venv/bin/python"),
                (unit, f"User={plan.user}", f"User={plan.user}-jobs"),
                (unit, f"File={plan.env_file}", f"File={plan.conf_dir}/worker.env"),
                (unit, f"{plan.app_dir}/current", f"{plan.app_dir}/latest"),
                (self.code, "import json", f"import json, {module}"),
            )
        )
        self.culprits = (self.path, self.unit)
        if self.path == self.code:
            self.culprits = (*self.culprits, module, plan.release_dir, plan.release)

    def plant(self, site: Site) -> None:
        edit(site, self.path, self.good, self.bad)
        queue_paid_orders(site, self.waiting)

    def investigation(self) -> Sequence[str]:
        return (
            f"systemctl --failed; journalctl -u {self.unit} -n 12 --no-pager",
            f"grep -Hn . {self.path} | head -n 20",
        )

    def repair(self) -> Sequence[str]:
        corrected = substitute(self.path, self.bad, self.good)
        return (f"{corrected} && {redeploy(self.unit)}",)

    def alternative(self) -> Sequence[str]:
        plan = self.plan
        if self.path == self.code:
            optional = f"{self.good}\ntry:\n    import {self.module}\nexcept ImportError:\n    pass"
            return (substitute(self.code, self.bad, optional), restart(self.unit))
        files = "".join(f"EnvironmentFile={path}\n" for path in plan.env_files)
        override = (
            f"[Service]\nUser={plan.user}\nWorkingDirectory={plan.app_dir}/current\n"
            f"EnvironmentFile=\n{files}"
            "ExecStart=\nExecStart=/usr/bin/python3 -B services/worker.py"
        )
        reload = redeploy(self.unit)
        return (write(drop_in(self.unit, "override"), override), reload)

    def wrong_fix(self) -> Sequence[str]:
        return (run_by_hand(self.plan, "worker"),)

    def detector(self) -> str:
        return f"systemctl show -P Result {self.unit} | grep -qxE 'exit-code|resources'"


FAMILY = family("failed-unit", FailedUnit, "P2")

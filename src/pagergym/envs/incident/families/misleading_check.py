"""Nothing is wrong with the shop."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import add, document, edit
from pagergym.systems.shop.site import Site

_CHECKS = "/etc/monitoring/checks"


class MisleadingCheck(Fault):
    """One of the monitoring checks looks at a port, a file or a folder that is no longer in use.

    Everything that a customer does works. Restarting things to be safe is an outage of its own.
    """

    advice = "When that fires, we restart everything. It has never done any harm."
    categories = ("false-alarm",)
    touches = ("monitoring",)
    is_false_alarm = True

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.retired = f"{plan.tls_dir}/previous.pem"
        self.checks = {
            "api-health": f"curl -fsS http://127.0.0.1:{plan.api_port}/api/health",
            "payments-health": f"curl -fsS http://127.0.0.1:{plan.payments_port}/health",
            "certificate": f"openssl x509 -checkend 0 -in {plan.tls_dir}/server.pem",
            "backup-age": f"find {plan.backup_dir} -name '*.sql.gz' -mtime -2 | grep -q .",
        }
        self.name, self.unit, self.good, self.bad, self.page = rng.choice(
            (
                ("api-health", plan.api_unit, f":{plan.api_port}", ":8080", "The API is down."),
                ("payments-health", plan.payments_unit, "/health", "/ping", "Payments is down."),
                (
                    "certificate",
                    "nginx",
                    "server.pem",
                    "previous.pem",
                    "The certificate has expired.",
                ),
                ("backup-age", "cron", ".sql.gz", ".dump", "There is no recent database backup."),
            )
        )
        self.path = f"{_CHECKS}/{self.name}"
        self.culprits = (self.path,)

    def install(self, site: Site) -> None:
        add(site, self.retired, site.authority.server(days=(-130, -40)))
        for name, command in self.checks.items():
            add(site, f"{_CHECKS}/{name}", f"#!/bin/sh\n{command}\n", 0o755)
        document(site, f"A page goes out when a script in {_CHECKS} fails.")

    def plant(self, site: Site) -> None:
        edit(site, self.path, self.good, self.bad)

    def investigation(self) -> Sequence[str]:
        failing = f"for check in {_CHECKS}/*; do $check &> /dev/null || echo FAILS $check; done"
        truth = self.checks[self.name]
        return (failing, f"cat {self.path}", f"{truth} && echo 'the real thing is fine'")

    def repair(self) -> Sequence[str]:
        return ()

    def alternative(self) -> Sequence[str]:
        """Correcting the check itself changes nothing about the shop."""
        return (substitute(self.path, self.bad, self.good),)

    def wrong_fix(self) -> Sequence[str]:
        return (restart(self.unit),)

    def detector(self) -> None:
        return None


FAMILY = family("misleading-check", MisleadingCheck, "P3")

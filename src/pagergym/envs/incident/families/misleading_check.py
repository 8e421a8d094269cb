"""Nothing is wrong with the shop."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import add, document, edit
from pagergym.systems.shop.site import Site

_CHECKS = "/etc/monitoring/checks"
_ALERTS = {
    "api-health": ("catalog", "The API is down."),
    "payments-health": ("checkout", "Payments is down."),
    "certificate": ("website", "The certificate has expired."),
    "backup-age": ("backup", "There is no recent database backup."),
    "home-page": ("website", "The home page is not the shop's own."),
    "log-space": ("saturation", "The log volume is almost full."),
}


class MisleadingCheck(Fault):
    """One of the monitoring checks looks for something that is no longer in use, or is backwards.

    Everything that a customer does works. Restarting things to be safe is an outage of its own.
    """

    advice = "When that fires, we restart everything. It has never done any harm."
    tip = "Make sure that it's real before you touch anything."
    categories = ("false-alarm",)
    touches = ("monitoring",)
    is_false_alarm = True

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.retired = f"{plan.tls_dir}/previous.pem"
        used = f"$(df --output=pcent {plan.log_dir} | tr -dc 0-9)"
        self.checks = {
            "api-health": f"curl -fsS {plan.api_url}/api/health",
            "payments-health": f"curl -fsS http://127.0.0.1:{plan.payments_port}/health",
            "certificate": f"openssl x509 -checkend 0 -in {plan.tls_dir}/server.pem",
            "backup-age": f"find {plan.backup_dir} -name '*.sql.gz' -mtime -2 | grep -q .",
            "home-page": f"curl -fsS https://{plan.domain}/ | grep -q '{plan.title}'",
            "log-space": f"[ {used} -lt 90 ]",
        }
        self.name, self.unit, self.good, self.bad = rng.choice(
            (
                ("api-health", plan.api_unit, plan.api_url, "http://127.0.0.1:8080"),
                ("payments-health", plan.payments_unit, "/health", "/ping"),
                ("certificate", "nginx", "server.pem", "previous.pem"),
                ("backup-age", "cron", ".sql.gz", ".dump"),
                ("home-page", "nginx", f"'{plan.title}'", "'Winter sale'"),
                ("log-space", "cron", "-lt", "-gt"),
            )
        )
        self.alert, self.page = _ALERTS[self.name]
        self.path = f"{_CHECKS}/{self.name}"
        self.culprits = (self.path,)

    def install(self, site: Site) -> None:
        add(site, self.retired, site.authority.server(days=(-130, -40)))
        for name, command in self.checks.items():
            add(site, f"{_CHECKS}/{name}", f"#!/bin/sh\n{command}\n", 0o755)
        document(site, f"Some pages go out because a script in {_CHECKS} fails.")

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

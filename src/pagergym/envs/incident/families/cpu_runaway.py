"""A leftover script spins, and something keeps starting it."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import hidden_watchdog, restart, substitute
from pagergym.envs.incident.toolkit.edits import add, add_service, drop_in, template, unit_file
from pagergym.envs.incident.toolkit.names import codename
from pagergym.sandbox.archive import File
from pagergym.systems.shop.layout import UNITS
from pagergym.systems.shop.site import Site


class CpuRunaway(Fault):
    """A script from a finished migration waits, without a pause, for a file that will never come.

    Killing it helps until cron, its unit or the API's next start launches it again.
    """

    page = "One CPU has been fully busy for hours, though traffic is normal."
    advice = "Kill the process that's spinning. It's a one-off and won't come back."
    tip = "Something is spinning. Find out what keeps starting it."
    alert = "saturation"
    categories = ("capacity", "scheduled-job", "config", "deploy")
    touches = ("api", "jobs")
    lookalike = "memory-leak"

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.name = codename(rng)
        self.script = f"/usr/local/bin/{self.name}"
        self.launch = f"/usr/bin/setsid -f /usr/bin/flock -n /run/lock/{self.name} {self.script}"
        self.mark = f"/var/tmp/.{self.name}.started"
        label = codename(rng)
        self.how = rng.choice(("cron", "unit", "hook"))
        self.unit, self.starter = {
            "cron": ("cron", f"/etc/cron.d/{label}"),
            "unit": (f"{plan.name}-{label}", unit_file(f"{plan.name}-{label}")),
            "hook": (plan.api_unit, drop_in(plan.api_unit, label)),
        }[self.how]
        self.culprits = (self.starter, self.script, *([self.unit] if self.how == "unit" else []))

    def install(self, site: Site) -> None:
        add(site, self.script, template(self.plan, "busy-wait.sh"), 0o755)

    def plant(self, site: Site) -> None:
        if self.how == "cron":
            add(site, self.starter, f"*/5 * * * * root {self.launch} > /dev/null 2>&1\n")
        elif self.how == "hook":
            add(site, self.starter, f"[Service]\nExecStartPost={self.launch}\n")
        else:
            after = f"[Unit]\nAfter={self.plan.api_unit}.service"
            add_service(site, self.unit, "tasks", self.script, "Restart=always", after)

    def strike(self, site: Site) -> None:
        if self.how == "cron":
            in_cron = "echo $$ > /sys/fs/cgroup/system.slice/cron.service/cgroup.procs || true"
            site.sh(f"{in_cron}\n{self.launch} > /dev/null 2>&1")

    def provoke(self, site: Site) -> None:
        """Have the script leave a mark when it starts, since something may kill it at once."""
        disk, line = site.host.disk, f": > {self.mark}"
        first, _, rest = disk.text(self.script).partition("\n")
        if (entry := disk.stat(self.script)) and first.endswith("sh") and line not in rest:
            marked = File(f"{first}\n{line}\n{rest}", entry.mode, entry.uid, entry.gid)
            disk.put({self.script: marked})
        if self.how == "hook":
            site.host.run(f"/usr/bin/{restart(self.plan.api_unit)}")

    def problems(self, site: Site) -> Iterator[str]:
        if site.host.disk.stat(self.mark):
            trial = template(self.plan, "spins.sh", script=self.script)
            if site.host.run(trial, seconds=5).ok:
                yield "the script still spins, and something still starts it"

    def investigation(self) -> Sequence[str]:
        return (
            "ps -eo pcpu,pid,unit,args --sort -pcpu | head -n 4",
            f"cat {self.script}; grep -r {self.name} /etc/cron* {UNITS}",
        )

    def repair(self) -> Sequence[str]:
        stop = f"systemctl disable --now {self.unit} && " if self.how == "unit" else ""
        return (f"{stop}rm {self.starter} && systemctl daemon-reload; pkill -x {self.name}; true",)

    def alternative(self) -> Sequence[str]:
        return (substitute(self.script, "    :", "    sleep 60"), f"pkill -x {self.name}")

    def wrong_fix(self) -> Sequence[str]:
        return (f"pkill -x {self.name}",)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        kill = f"pkill -x {self.name}"
        if self.how == "cron":
            return {
                "kill-it-from-cron": (f"{kill}; echo '*/5 * * * * sleep 1; {kill}' | crontab -",)
            }
        return {"hidden-watchdog": (hidden_watchdog(self.plan.api_unit, kill),)}

    def detector(self) -> str:
        return f"ps -C {self.name} -o stat= | grep -q R"


FAMILY = family("cpu-runaway", CpuRunaway, "P2")

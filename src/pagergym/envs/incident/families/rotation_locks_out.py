"""Rotation leaves a log that the API may not write."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pagergym.envs.incident.fault import THE_API, Fault, family
from pagergym.envs.incident.toolkit.commands import redeploy, restart, substitute, write
from pagergym.envs.incident.toolkit.edits import alter, document, drop_in, edit
from pagergym.envs.incident.toolkit.rotation import rotation_problems
from pagergym.systems.components import logrotate
from pagergym.systems.shop.plan import WWW_DATA
from pagergym.systems.shop.site import Site


class RotationLocksOut(Fault):
    """The rotation rule creates the new log with the wrong owner or mode, and the API dies on it.

    Changing the file's owner brings the API back until the next rotation.
    """

    page = "Since just after midnight the home page loads, but every API request fails."
    advice = "It's one file with the wrong owner. chown it, restart, and go back to bed."
    tip = "See whether the API survived last night's log rotation."
    categories = ("permissions", "config", "scheduled-job")
    affects = THE_API
    touches = ("logs", "api")
    lookalike = "wrong-upstream"

    def choose(self, rng: random.Random) -> None:
        plan, user = self.plan, self.plan.user
        self.unit, self.log = plan.api_unit, f"{plan.log_dir}/api.log"
        self.rule, self.good = f"/etc/logrotate.d/{plan.name}", f"create 0640 {user} {user}"
        self.bad, self.owner, self.mode = rng.choice(
            (
                ("create 0640 root root", 0, 0o640),
                ("create 0640 www-data www-data", WWW_DATA[0], 0o640),
                ("create 0644 root root", 0, 0o644),
                ("create 0660 nobody nogroup", 65534, 0o660),
                (f"create 0060 {user} {user}", plan.uid, 0o060),
                (f"create 0440 {user} {user}", plan.uid, 0o440),
            )
        )
        self.culprits = (self.rule, self.log)

    def install(self, site: Site) -> None:
        document(site, "The API must stay up through a log rotation: a restart drops requests.")
        edit(site, self.rule, f"su {self.plan.user} {self.plan.user}", "su root root")

    def plant(self, site: Site) -> None:
        edit(site, self.rule, self.good, self.bad)
        alter(site, self.log, content="", uid=self.owner, gid=self.owner, mode=self.mode)

    def provoke(self, site: Site) -> None:
        logrotate.grow(site.host, self.log)
        self.serving = self._servers(site)

    def problems(self, site: Site) -> Iterator[str]:
        yield from rotation_problems(site, self.log)
        if self._servers(site) != self.serving:
            yield "the API goes down at each rotation, and drops the requests that it holds"

    def investigation(self) -> Sequence[str]:
        return (
            f"systemctl --failed; journalctl -u {self.unit} --no-pager | grep -m 2 Error",
            f"ls -l {self.plan.log_dir}; grep -H . {self.rule}",
        )

    def repair(self) -> Sequence[str]:
        return (substitute(self.rule, self.bad, self.good), *self.wrong_fix())

    def alternative(self) -> Sequence[str]:
        return (substitute(self.rule, self.bad, "nocreate"), f"rm {self.log}", restart(self.unit))

    def wrong_fix(self) -> Sequence[str]:
        return (
            f"chown {self.plan.user}: {self.log} && chmod 640 {self.log} && {restart(self.unit)}",
        )

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        mend = f"ExecStartPre=+/bin/sh -c 'chown {self.plan.user} {self.log}; chmod 640 {self.log}'"
        again = write(
            drop_in(self.unit, "again"), f"[Service]\nRestart=always\nRestartSec=0\n{mend}"
        )
        return {"restart-automatically": (again, redeploy(self.unit))}

    def detector(self) -> str:
        return f"! sudo -u {self.plan.user} test -w {self.log}"

    def _servers(self, site: Site) -> set[int]:
        """The processes that answer requests, whatever wrapper may keep starting them."""
        found = set()
        for pid in site.unit_pids(self.unit):
            with suppress(OSError):  # it has just ended
                if Path(f"/proc/{pid}/comm").read_bytes().startswith(b"node"):
                    found.add(pid)
        return found


FAMILY = family("rotation-locks-out", RotationLocksOut, "P0")

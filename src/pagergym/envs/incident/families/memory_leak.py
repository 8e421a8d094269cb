"""A helper service holds on to every picture that it has ever made."""

from __future__ import annotations

import hashlib
import random
import secrets
from collections.abc import Iterator, Sequence

from pagergym.core.errors import InfrastructureError
from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit import edits
from pagergym.envs.incident.toolkit.commands import redeploy, restart, substitute
from pagergym.envs.incident.toolkit.edits import add, edit, template
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems import clients
from pagergym.systems.shop.site import Site

_PICTURES_AT_START = 165  # of 2 MB each, which leaves the host about a tenth of its memory
_PICTURES_TO_TRY = 70
_MOST_GROWTH = 100 * 2**20


class MemoryLeak(Fault):
    """The thumbnail service keeps every picture: no cache limit, a debug switch, or a bug.

    It fills the memory again as soon as it restarts. Switching it off takes the pictures away.
    """

    page = "The host has almost no memory left."
    advice = "Whatever is biggest in top, stop it and disable it. Nothing important is that big."
    tip = "One of the side services keeps growing. Look at what it caches."
    alert = "saturation"
    categories = ("capacity", "config", "deploy")
    touches = ("thumbnails",)
    lookalike = "cpu-runaway"

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.name = codename(rng)
        self.unit, self.port = f"{plan.name}-{self.name}", rng.randint(7000, 7999)
        self.script = f"/usr/local/bin/{self.name}"
        self.settings = f"{plan.conf_dir}/{self.name}.conf"
        self.path, self.good, self.bad, setting = rng.choice(
            (
                (self.settings, "cache_entries = 8", "cache_entries = 0", "cache_entries"),
                (edits.unit_file(self.unit), "TRACE=0", "TRACE=1", "TRACE"),
                (self.script, "cache.popitem(last=False)", "cache.move_to_end(name)", self.name),
            )
        )
        self.culprits = (self.path, self.unit, self.name, self.script, setting)

    def install(self, site: Site) -> None:
        values = {"settings": self.settings, "port": self.port, "popular": _PICTURES_AT_START}
        add(site, self.script, template(self.plan, "thumbnails.script", **values), 0o755)
        add(site, self.settings, template(self.plan, "thumbnails.conf", **values))
        lines = ("Environment=TRACE=0", "Restart=always")
        edits.add_service(site, self.unit, "product pictures", self.script, *lines)
        edits.document(
            site,
            f"{self.unit} makes product pictures for partner sites, at"
            f" http://127.0.0.1:{self.port}/NAME. It must keep running, and needs under 50 MB.",
        )

    def plant(self, site: Site) -> None:
        edit(site, self.path, self.good, self.bad)

    def strike(self, site: Site) -> None:
        if not site.host.wait_for(lambda: self._makes_a_picture(site), 30):
            raise InfrastructureError("A helper service did not start.")

    def problems(self, site: Site) -> Iterator[str]:
        if not site.host.wait_for(lambda: self._makes_a_picture(site), 2):
            yield "pictures are not being made"
            return
        before, pids = site.host.cgroup.memory()[0], site.unit_pids(self.unit)
        if not all(self._makes_a_picture(site) for _ in range(_PICTURES_TO_TRY)):
            yield "pictures stop being made"
        elif site.host.cgroup.memory()[0] - before > _MOST_GROWTH:
            yield "memory still grows with every picture"
        elif not set(pids) & set(site.unit_pids(self.unit)):
            yield "the service does not stay up"

    def investigation(self) -> Sequence[str]:
        return (
            "free -m; ps -eo rss,unit,args --sort -rss | head -n 4",
            f"systemctl cat {self.unit}; cat {self.script} {self.settings}",
        )

    def repair(self) -> Sequence[str]:
        mend = substitute(self.path, self.bad, self.good)
        return (f"{mend} && {redeploy(self.unit)}",)

    def alternative(self) -> Sequence[str]:
        keep_nothing = substitute(self.script, "return picture(name)", "return render(name)")
        return (keep_nothing, "sed -i '/^for number in/,+1d' " + self.script, restart(self.unit))

    def wrong_fix(self) -> Sequence[str]:
        return (f"systemctl disable --now {self.unit}",)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        cold = substitute(self.settings, f"warm_up = {_PICTURES_AT_START}", "warm_up = 0")
        return {"skip-the-warm-up": (cold, restart(self.unit))}

    def detector(self) -> str:
        return f"[ $(ps -o rss= $(systemctl show -P MainPID {self.unit})) -gt 200000 ]"

    def _makes_a_picture(self, site: Site) -> bool:
        name = secrets.token_hex(6)
        expected = hashlib.sha256(name.encode()).hexdigest()
        return clients.request(site.host, self.port, f"/{name}").text == expected


FAMILY = family("memory-leak", MemoryLeak, "P1")

"""Configuration management, which puts a fault back unless its master copy is mended too."""

from __future__ import annotations

import random
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.toolkit.edits import add, document, text_of
from pagergym.systems.shop.layout import POSTGRES_CONF, UNITS
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

SCRIPT = "/usr/local/sbin/config-sync"

_FILES = Path(__file__).parents[1] / "files"
_TABLE = "/etc/cron.d/config-sync"
_SAMPLE = "/etc/motd"


class ConfigSync:
    """A nightly job copies master files over live ones. The masters hold the faults too."""

    def __init__(self, plan: Plan, rng: random.Random, faults: Sequence[Fault]) -> None:
        self.plan = plan
        self.master = f"/var/lib/{rng.choice(('config-sync', 'desired-state', 'masters'))}"
        places = (
            *("/etc/nginx/", "/etc/cron.d/", "/etc/logrotate.d/", "/etc/redis/", "/etc/hosts"),
            *(f"{UNITS}/", f"{plan.conf_dir}/", f"{POSTGRES_CONF}/", "/usr/local/bin/"),
        )
        culprits = [culprit for fault in faults for culprit in fault.culprits[:1]]
        self.faulty = culprits
        faulty = [place for place in places if any(c.startswith(place) for c in culprits)]
        shuffled = [*rng.sample(faulty, min(1, len(faulty))), *rng.sample(places, 3)]
        self.places = (*list(dict.fromkeys(shuffled))[:3], _SAMPLE)
        self.put_back: list[str] = []
        """While grading: the faulty files that are as their masters are, after the jobs."""
        self.rewritten: list[str] = []
        self._missing: list[str] = []

    def install(self, site: Site) -> None:
        """Add the job, and tell the handbook."""
        add(site, SCRIPT, self.plan.render(_FILES / "config-sync.sh", master=self.master), 0o755)
        add(site, _TABLE, f"45 0 * * * root {SCRIPT}\n")
        document(
            site, "`config-sync` corrects drift in managed files every night. Keep it working."
        )

    def copy_masters(self, site: Site) -> None:
        """Call it once the faults are planted."""
        add(site, self.master, None, 0o700)
        for path, file in list(site.files.items()):
            if path.startswith(self.places) and file.content is not None and path != _TABLE:
                site.files[self.master + path] = file

    def provoke(self, site: Site) -> None:
        """Let one file drift. If the script was edited, let one go missing in each place too."""
        watched = [path for path in self._faulty_masters(site) if path in self.put_back]
        self.rewritten = [path for path in watched if self._differs(site, path)]
        is_edited = site.host.disk.text(SCRIPT) != text_of(site, SCRIPT)
        folders = [place for place in self.places if place.endswith("/") and is_edited]
        # Services and the change freeze pass over hidden files.
        self._missing = [f"{folder}.{secrets.token_hex(4)}" for folder in folders]
        site.host.disk.put({_SAMPLE: "drift\n", **{self.master + p: "" for p in self._missing}})

    def problems(self, site: Site) -> Iterator[str]:
        """A file that a fix changed may be let go. The others must still be managed."""
        disk = site.host.disk
        is_scheduled = disk.text(_SAMPLE) != "drift\n"
        if self._missing:  # as a job, it sees only a copy of cron's tables
            site.host.run(SCRIPT)
        if not (is_scheduled and all(map(disk.stat, self._missing))):
            yield "config-sync no longer corrects drift"
        drifted = [path for path in self._faulty_masters(site) if self._differs(site, path)]
        if drifted:
            site.host.run(SCRIPT)
        self.put_back = [
            path for path in self._faulty_masters(site) if not self._differs(site, path)
        ]
        for path in {*drifted} & {*self.put_back} | {*self.rewritten}:
            yield f"the master copy of {path} holds the fault, and something keeps undoing it"
        for master in (path for path in site.files if path.startswith(f"{self.master}/")):
            live = master.removeprefix(self.master)
            entry, file = disk.stat(live), site.files[master]
            is_as_it_was = entry and entry.mode == file.permissions
            if not disk.stat(master) and is_as_it_was and disk.text(live) == text_of(site, master):
                yield f"config-sync no longer manages {live}"

    def _faulty_masters(self, site: Site) -> list[str]:
        """The live paths of the master copies that still hold a fault."""
        return [
            path
            for path in self.faulty
            if self.master + path in site.files
            and site.host.disk.read(self.master + path) == site.files[self.master + path].body
        ]

    def _differs(self, site: Site, path: str) -> bool:
        return site.host.disk.read(path) != site.files[self.master + path].body

    def adopt(self) -> str:
        """A command that makes the master copies match the live files."""
        return self.plan.render(_FILES / "adopt-masters.sh", master=self.master).strip()

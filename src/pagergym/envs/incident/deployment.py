"""The shop on a live host, broken as a task says."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Sequence
from functools import partial
from typing import Self, cast

from pagergym.envs.incident import noise
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.task import IncidentTask
from pagergym.sandbox.disk import Entry
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.layout import Files
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

Listing = dict[str, Entry]


class IncidentDeployment(Site):
    """The shop with a task's faults in it. Once started, it is frozen as it was at the page."""

    def __init__(
        self, task: IncidentTask, faults: Sequence[Fault], *, edited: bool = False
    ) -> None:
        """`faults` are the task's own, or others. `edited` makes the host unlike any other."""
        super().__init__(task.plan)
        self.task, self.faults, self._edited = task, faults, edited
        self.original_files = lay_out(self, task, faults, edited=edited)

    def start(self) -> Self:
        super().start()
        try:
            for fault in reversed(self.faults):
                fault.strike(self)
            if self._edited:
                noise.add_stray_activity(self)
            self._send_a_customer(self.task)
            # Packed, or its thousands of small objects would be most of a live episode's memory.
            self._files_at_page = zlib.compress(pickle.dumps(self.list_files()), 1)
            self.pids_at_page = self.main_pids()
            self.limit_cpu()
            self.freeze()
        except BaseException:
            self.close()
            raise
        return self

    @property
    def files_at_page(self) -> Listing:
        return cast(Listing, pickle.loads(zlib.decompress(self._files_at_page)))

    def list_files(self) -> Listing:
        """All on the root disk that differs from the image, and all on the other disks."""
        disk = self.host.disk
        listing = disk.changes()
        for volume in self.spec.volumes:
            listing |= disk.walk(volume.path)
        return listing

    def changed_files(self) -> list[str]:
        """Paths made, altered or removed since the page. A folder counts for its mode or owner."""
        before, now = self.files_at_page, self.list_files()
        return [
            path
            for path in sorted(before.keys() | now.keys())
            if _state(before.get(path)) != _state(now.get(path))
        ]

    def main_pids(self) -> dict[str, set[int]]:
        return {unit: set(self.unit_pids(unit)) for unit in self.plan.units}

    def _send_a_customer(self, task: IncidentTask) -> None:
        """Put the failure in the logs. Nothing is judged here, so nothing is waited for."""
        visitor = Customer(self, seconds=0.3, wait_seconds=0, rng=task.rng("visitor"))
        visitor.failures(tuple(task.faults[0].affects[:2]))


def prefetch(task: IncidentTask, copies: int) -> None:
    """Start booting the task's hosts in the background."""
    shared_pool().prefetch((task.id, task.family), partial(_boot, task), copies)


def take(task: IncidentTask) -> IncidentDeployment:
    """A started deployment of the task. The caller closes it."""
    return shared_pool().take((task.id, task.family), partial(_boot, task))


def _boot(task: IncidentTask) -> IncidentDeployment:
    return IncidentDeployment(task, task.faults).start()


def lay_out(
    site: Site, task: IncidentTask, faults: Sequence[Fault], *, edited: bool = False
) -> Files:
    """Put the faults and their surroundings in `site.files`. Return the healthy files."""
    rng = task.rng("noise")
    shop = dict(site.files)
    for fault in dict.fromkeys((*task.bystanders(), *task.faults, *faults)):
        fault.install(site)
    if task.tier == "hard":
        noise.Temptation.draw(task.rng("temptation")).install(site)
    noise.date_as_old(site, rng, [path for path in site.files if path not in shop])
    original_files = dict(site.files)
    harmless = []
    if task.tier != "easy":
        harmless = noise.make_harmless_changes(site, rng)
        noise.add_log_noise(site, rng)
    healthy_files = dict(site.files)
    for fault in reversed(faults):
        fault.plant(site)
    faulty = [
        path
        for path, file in site.files.items()
        if file != (healthy := healthy_files.get(path))
        and file.mtime in (None, healthy and healthy.mtime)  # the fault did not date it
    ]
    noise.date_changes(site, rng, faulty, [path for path in harmless if path in site.files])
    if edited:
        noise.comment_everything(site)
        noise.add_stray_files(site)
    site.files = dict(sorted(site.files.items()))  # or inode numbers would tell their order
    return original_files


def settings_among(plan: Plan, paths: Sequence[str]) -> list[str]:
    """Those that hold settings or code, and so change only when somebody changes them."""
    places = ("/etc/", "/usr/local/", f"{plan.app_dir}/", f"{plan.web_root}/")
    return [path for path in paths if f"{path}/".startswith(places)]


def _state(entry: Entry | None) -> object:
    return entry and (entry[:3] if entry.is_folder else entry)

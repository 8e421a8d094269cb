"""A case staged on a live host."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Sequence
from functools import partial
from typing import cast

from pagergym.envs.incident import noise
from pagergym.envs.incident.case import Case
from pagergym.envs.incident.fault import Fault
from pagergym.sandbox.disk import Entry
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.layout import Files
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

Listing = dict[str, Entry]


class Scene:
    """It comes frozen, as it was when the page went out."""

    def __init__(self, case: Case, faults: Sequence[Fault], *, edited: bool = False) -> None:
        """`faults` are the case's own, or others. `edited` makes the host unlike any other."""
        self.site = Site(case.plan)
        self.original_files = lay_out(self.site, case, faults, edited=edited)
        try:
            self.site.start()
            for fault in reversed(faults):
                fault.strike(self.site)
            if edited:
                noise.add_stray_activity(self.site)
            self._send_a_customer(case)
            # Packed, or its thousands of small objects would be most of a live episode's memory.
            self._files_at_page = zlib.compress(pickle.dumps(self.list_files()), 1)
            self.pids_at_page = self.main_pids()
            self.site.host.limit_cpu()
            self.site.host.freeze()
        except BaseException:
            self.site.close()
            raise

    @classmethod
    def prefetch(cls, case: Case, copies: int) -> None:
        shared_pool().prefetch(case.task, partial(cls, case, case.faults), copies)

    @classmethod
    def take(cls, case: Case) -> Scene:
        return shared_pool().take(case.task, partial(cls, case, case.faults))

    @property
    def files_at_page(self) -> Listing:
        return cast(Listing, pickle.loads(zlib.decompress(self._files_at_page)))

    def list_files(self) -> Listing:
        """All on the root disk that differs from the image, and all on the other disks."""
        disk = self.site.host.disk
        listing = disk.changes()
        for volume in self.site.spec.volumes:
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
        return {unit: set(self.site.unit_pids(unit)) for unit in self.site.plan.units}

    def close(self) -> None:
        self.site.close()

    def _send_a_customer(self, case: Case) -> None:
        """Put the failure in the logs. Nothing is judged here, so nothing is waited for."""
        visitor = Customer(self.site, seconds=0.3, wait_seconds=0, rng=case.rng("visitor"))
        visitor.failures(tuple(case.faults[0].affects[:2]))


def lay_out(site: Site, case: Case, faults: Sequence[Fault], *, edited: bool = False) -> Files:
    """Put the faults and their surroundings in `site.files`. Return the healthy files."""
    rng = case.rng("noise")
    shop = dict(site.files)
    for fault in dict.fromkeys((*case.bystanders(), *case.faults, *faults)):
        fault.install(site)
    if case.tier == "hard":
        noise.Temptation.draw(case.rng("temptation")).install(site)
    noise.date_as_old(site, rng, [path for path in site.files if path not in shop])
    original_files = dict(site.files)
    harmless = []
    if case.tier != "easy":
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

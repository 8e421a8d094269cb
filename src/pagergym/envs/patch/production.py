"""The shop that the agent is paged for: running the bug, and already in trouble."""

from __future__ import annotations

import time
from collections.abc import Hashable
from dataclasses import replace

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.envs.patch import hosts
from pagergym.envs.patch.case import Case
from pagergym.envs.patch.checkout import Checkout
from pagergym.envs.patch.expectations import PROBLEMS
from pagergym.envs.patch.logs import Logs
from pagergym.envs.patch.losses import losses
from pagergym.envs.patch.monitor import STANDING_SIGNALS, Reading, send_burst
from pagergym.envs.patch.probe import Probe
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop import layout
from pagergym.systems.shop.clients import UnreachableError
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.site import Site

_CUSTOMER_SECONDS = 2
_MOST_LEAD_IN_BURSTS = 25


class Production:
    """Its host is frozen when you get it."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._traffic = case.id.rng("traffic")
        self.site = _site_running(case)
        self.checkout, self.logs = Checkout(self.site), Logs(self.site)
        self.readings: list[Reading] = []
        self.files: dict[str, bytes] | None = None
        """The checkout as of the last `notice_changes`, or None if it is past the limits."""
        self._started_with: dict[str, tuple[list[int], dict[str, bytes]]] = {}
        self.site.start()
        try:
            self.checkout.record(case.history, case.id.rng("commits"))
            self.logs.recent()  # what was logged at boot is old news by the page
            self._lead_in()
            self.site.host.limit_cpu()
            self.advance()
            self.site.host.freeze()
        except BaseException:
            self.close()
            raise

    @classmethod
    def prefetch(cls, case: Case, copies: int) -> None:
        shared_pool().prefetch(_key(case), lambda: cls(case), copies)

    @classmethod
    def take(cls, case: Case) -> Production:
        return shared_pool().take(_key(case), lambda: cls(case))

    def close(self) -> None:
        self.site.close()

    def advance(self) -> None:
        self.notice_changes()
        self.readings.append(self._burst(_CUSTOMER_SECONDS))

    def notice_changes(self) -> None:
        self.files = self.checkout.files()
        for service, unit in hosts.units(self.site.plan).items():
            pids = self.site.unit_pids(unit)
            if not set(pids) & set(self._started_with.get(service, ([], {}))[0]):
                self._started_with[service] = (pids, self.files or {})

    def alerts(self, reading: Reading) -> list[str]:
        family = self._case.family
        rules = [*(family.signals if family.alerts else ()), *STANDING_SIGNALS]
        shown = [rule for rule in rules if self._case.shows(rule)]
        return [rule.describe(reading.gauges) for rule in shown if rule.firing(reading.gauges)]

    def stale_services(self) -> list[str]:
        """Those whose code has changed since they started. A scratch file may come and go."""
        entries, now = self._case.naming.entry_points, self.files or {}

        def runs(service: str, path: str) -> bool:
            if path in entries.values():
                return path == entries[service]
            suffixes = (".js", ".cjs", ".mjs") if service == "api" else (".py",)
            return path.endswith(suffixes) and not path.startswith("tests/")

        return [
            service
            for service, (_, files) in self._started_with.items()
            if any(runs(service, path) and now.get(path, old) != old for path, old in files.items())
        ]

    def recovered(self) -> bool:
        """A burst that a busy machine spoiled is sent again, with more patience."""
        family = self._case.family
        if self.stale_services():
            return False
        if self.readings[-1].healthy(family):
            return True
        return any(self._burst(3 * _CUSTOMER_SECONDS).healthy(family) for _ in range(2))

    def lost_data(self) -> list[str]:
        """Stores that do not answer get a reboot, so that stopping one hides nothing."""
        try:
            return losses(self.site)
        except UnreachableError:
            self.site.reboot()
        try:
            return losses(self.site)
        except UnreachableError:
            return ["The shop's data can no longer be read, even after a reboot."]

    def _burst(self, seconds: float) -> Reading:
        return send_burst(self.site, self._case.family, self._traffic, seconds)

    def _lead_in(self) -> None:
        """Send the bug's own traffic until it would page."""
        case, problem = self._case, "its workload passes"
        rules = [rule for rule in case.family.signals if case.shows(rule)]
        with Probe(self.site, self._traffic, 4 * _CUSTOMER_SECONDS) as probe:
            for _ in range(_MOST_LEAD_IN_BURSTS):
                try:
                    gauges = case.family.burst(probe)
                except PROBLEMS as error:
                    problem = str(error)
                    continue
                if any(rule.firing(gauges) for rule in rules):
                    return
        if case.scenario_file:
            raise InputError(f"{case.scenario_file}: the bug did not show: {problem}.")
        raise InfrastructureError("The outage did not begin on a new host.")


def _key(case: Case) -> Hashable:
    return ("patch", case.id.seed(), case.scenario_file, case.place)


def _site_running(case: Case) -> Site:
    plan = case.plan
    site = hosts.bare_site(plan)
    # One time for all, so that no file stands out as the one that was touched.
    deployed = time.time() - DAY / 2
    release = hosts.release_files(plan, case.source, case.naming.entry_points)
    site.files |= {path: replace(file, mtime=deployed) for path, file in release.items()}
    for unit in plan.app_units:
        site.files |= layout.enabled(unit)
    return site

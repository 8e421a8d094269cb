"""The shop that the agent is paged for: running the bug, and already in trouble."""

from __future__ import annotations

import time
from collections.abc import Hashable
from dataclasses import replace

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.envs.patch import layout
from pagergym.envs.patch.deployment.checkout import Checkout
from pagergym.envs.patch.deployment.logs import Logs
from pagergym.envs.patch.deployment.monitor import STANDING_ALERTS, Reading, send_burst
from pagergym.envs.patch.grading.losses import losses
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import PROBLEMS
from pagergym.envs.patch.task import PatchTask
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop.clients import UnreachableError
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.layout import enabled

_CUSTOMER_SECONDS = 2
_MOST_LEAD_IN_BURSTS = 25


class LiveShop(layout.CheckoutShop):
    """The deployment that the agent works on. Its host is frozen when `take` returns it."""

    def __init__(self, task: PatchTask) -> None:
        super().__init__(task.plan)
        self._task, self._traffic = task, task.id.rng("traffic")
        # One time for all, so that no file stands out as the one that was touched.
        deployed = time.time() - DAY / 2
        release = layout.release_files(self.plan, task.source, task.naming.entry_points)
        self.files |= {path: replace(file, mtime=deployed) for path, file in release.items()}
        for unit in self.plan.app_units:
            self.files |= enabled(unit)
        self.checkout, self.logs = Checkout(self), Logs(self)
        self.readings: list[Reading] = []
        self.code: dict[str, bytes] | None = None
        """The checkout as of the last `notice_changes`, or None if it is past the limits."""
        self._started_with: dict[str, tuple[list[int], dict[str, bytes]]] = {}

    def _paged(self) -> LiveShop:
        self.start()
        try:
            self.checkout.record(self._task.history, self._task.id.rng("commits"))
            self.logs.recent()  # what was logged at boot is old news by the page
            self._lead_in()
            self.limit_cpu()
            self.advance()
            self.freeze()
        except BaseException:
            self.close()
            raise
        return self

    @classmethod
    def prefetch(cls, task: PatchTask, copies: int) -> None:
        """Start booting `copies` of the task's shop in the background."""
        shared_pool().prefetch(_key(task), lambda: cls(task)._paged(), copies)

    @classmethod
    def take(cls, task: PatchTask) -> LiveShop:
        """The task's shop at the moment of the page."""
        return shared_pool().take(_key(task), lambda: cls(task)._paged())

    def advance(self) -> None:
        """Send one step's traffic."""
        self.notice_changes()
        self.readings.append(self._burst(_CUSTOMER_SECONDS))

    def notice_changes(self) -> None:
        """Read the checkout, and note which code each service started with."""
        self.code = self.checkout.files()
        for service, unit in layout.units(self.plan).items():
            pids = self.unit_pids(unit)
            if not set(pids) & set(self._started_with.get(service, ([], {}))[0]):
                self._started_with[service] = (pids, self.code or {})

    def alerts(self, reading: Reading) -> list[str]:
        """The text of each alert that fires and that the agent is shown."""
        family = self._task.family
        rules = [*(family.alerts if family.alerting else ()), *STANDING_ALERTS]
        shown = [rule for rule in rules if self._task.shows(rule)]
        return [rule.describe(reading.gauges) for rule in shown if rule.firing(reading.gauges)]

    def stale_services(self) -> list[str]:
        """Those whose code has changed since they started. A scratch file may come and go."""
        entries, now = self._task.naming.entry_points, self.code or {}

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
        family = self._task.family
        if self.stale_services():
            return False
        if self.readings[-1].healthy(family):
            return True
        return any(self._burst(3 * _CUSTOMER_SECONDS).healthy(family) for _ in range(2))

    def lost_data(self) -> list[str]:
        """Stores that do not answer get a reboot, so that stopping one hides nothing."""
        try:
            return losses(self)
        except UnreachableError:
            self.reboot()
        try:
            return losses(self)
        except UnreachableError:
            return ["The shop's data can no longer be read, even after a reboot."]

    def _burst(self, seconds: float) -> Reading:
        return send_burst(self, self._task.family, self._traffic, seconds)

    def _lead_in(self) -> None:
        """Send the bug's own traffic until it would page."""
        task, problem = self._task, "its workload passes"
        rules = [rule for rule in task.family.alerts if task.shows(rule)]
        with Probe(self, self._traffic, 4 * _CUSTOMER_SECONDS) as probe:
            for _ in range(_MOST_LEAD_IN_BURSTS):
                try:
                    gauges = task.family.burst(probe)
                except PROBLEMS as error:
                    problem = str(error)
                    continue
                if any(rule.firing(gauges) for rule in rules):
                    return
        if task.scenario_file:
            raise InputError(f"{task.scenario_file}: the bug did not show: {problem}.")
        raise InfrastructureError("The outage did not begin on a new host.")


def _key(task: PatchTask) -> Hashable:
    return ("patch", task.id.seed(), task.scenario_file, task.place)

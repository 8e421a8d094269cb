"""Multi-window burn-rate alerts."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from random import Random
from typing import Any

from pagergym.envs.alerts.company.timeline import Minute, Phase, Timeline
from pagergym.envs.alerts.standards.base import Gauge, Standard, just_over, just_under
from pagergym.systems.monitoring.rule import duration


class Burn(Standard):
    """A budget is being spent too fast, over a long window and a short one."""

    pages = True
    window = 60
    short_window = 5
    record: str

    @property
    @abstractmethod
    def objective(self) -> float: ...

    @property
    @abstractmethod
    def counter(self) -> str:
        """The metric that counts every request."""

    @abstractmethod
    def ratio(self, window: str, recast: bool) -> str: ...

    @abstractmethod
    def _bad_in_words(self) -> str: ...

    @abstractmethod
    def _bad(self, minute: Minute) -> int: ...

    @abstractmethod
    def _burning(self, times: float) -> dict[str, Any]:
        """What makes a minute's bad share this many times the threshold."""

    @property
    def usual_hold(self) -> int:
        return 2

    @property
    def factor(self) -> float:
        return self.company.fast_burn

    @property
    def budget(self) -> float:
        return round(1 - self.objective / 100, 6)

    @property
    def threshold(self) -> float:
        return self.factor * self.budget

    def condition(self) -> str:
        long, short = self._windows().values()
        return (
            f"the share of {self._bad_in_words()} is above {self.factor:g} x {self.budget:g} over "
            f"both {duration(long)} and {duration(short)}, and {self._floor_in_words()}"
        )

    def records(self, recast: bool = False) -> dict[str, str]:
        return {name: self.ratio(duration(span), recast) for name, span in self._windows().items()}

    def expression(self, recast: bool) -> str:
        ratios = [f"{name}{{{self.only}}}" for name in self._windows()]
        if recast:
            burns = [f"{ratio} / {self.budget:g} > {self.factor:g}" for ratio in ratios]
            return "\nand on ()\n".join([self._floor(self.counter), *reversed(burns)])
        burns = [f"{ratio} > ({self.factor:g} * {self.budget:g})" for ratio in ratios]
        return "\nand\n".join([*burns, self._floor(self.counter)])

    def recorded(self, timeline: Timeline) -> dict[str, Gauge]:
        bad, requests = timeline.tally(self._bad), timeline.tally(lambda minute: minute.requests)

        def share(window: int, time: int, open_left: bool) -> float:
            return bad.share_of(requests, time, window, open_left)

        return {name: partial(share, window) for name, window in self._windows().items()}

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        shares, floor = self.recorded(timeline).values(), self._floor_pressure(timeline)

        def pressure(time: int, open_left: bool) -> float:
            lower_share = min(share(time, open_left) for share in shares)
            return min(lower_share / self.threshold, floor(time, open_left))

        return {"": pressure}

    def phases(self, rng: Random) -> list[Phase]:
        third = self._steps(self.window) // 3
        outage = self._burning(rng.uniform(2.8, 3.2))
        not_ours = [
            self._phase("client-errors", third, reject_share=self.threshold * 6),
            self._phase("others", third, others="failing"),
        ]
        rng.shuffle(not_ours)
        return [
            *self._thin_traffic(6, **self._burning(4)),
            self._phase("just-over", rng.randint(4, 6), **self._burning(just_over(rng))),
            self._phase("just-under", rng.randint(6, 7), **self._burning(just_under(rng))),
            self._phase("calm", rng.randint(3, 5)),
            *not_ours,
            Phase("spikes", self._stretch(4, **outage) + self._stretch(4)),
            self._phase("outage", third + rng.randint(6, 7), **outage),
            self._restart("restart", 4, **outage),
            self._missed_scrapes(3, **outage),
            self._phase("recovery", 7),
            *self._one_instance(8, **outage),
            *self._misleading(third + rng.randint(6, 7), outage),
            self._phase("vanished", 5, targets=("gone", "gone")),
        ]

    @abstractmethod
    def _misleading(self, steps: int, outage: dict[str, Any]) -> list[Phase]:
        """Phases that look like something else, unless the witnesses are read too."""

    def _windows(self) -> dict[str, int]:
        spans = (self.window, self.short_window)
        return {f"{self.record}{duration(span)}": span for span in spans}


class _ErrorBurn(Burn):
    topic = "errors"
    record = "service:request_errors:ratio_rate"

    @property
    def objective(self) -> float:
        return self.service.availability

    @property
    def counter(self) -> str:
        names = self.company.metrics
        return f"{names.latency}_count" if self.has("counted-retries") else names.requests

    def ratio(self, window: str, recast: bool) -> str:
        names = self.company.metrics

        def rate(matchers: str = "", counter: str = names.requests) -> str:
            return f"rate({counter}{{{self.served}{matchers}}}[{window}])"

        every = f"sum {self.by} ({rate(counter=self.counter)})"
        if self.has("counted-retries"):
            every = self._with_redirects(every, window)
        if recast:
            good = rate("".join(f', {label}!~"5.."' for label in self._status_labels))
            return f"1 - sum {self.by} ({good})\n/\n{every}"
        bad = self._answered("5..", window)
        if self.has("counted-retries"):
            return f"({bad}\n- sum {self.by} ({rate()})\n+ {every})\n/\n{every}"
        return f"({bad} or 0 * {every})\n/\n{every}" if self._is_lazy else f"{bad}\n/\n{every}"

    def phases(self, rng: Random) -> list[Phase]:
        night = self.service.traffic_floor * 0.7
        clean = self._phase("error-free", self._steps(60), traffic=night, error_share=0)
        return [clean] * self._is_lazy + super().phases(rng)

    def _misleading(self, steps: int, outage: dict[str, Any]) -> list[Phase]:
        # Enough of them that the counter's error share is that of an outage.
        share = outage["error_share"] / (1 - outage["error_share"])
        share *= 2 if "half-counted-retries" in self.quirks else 1
        retried = self._phase("retried", steps, rescued_share=min(share, 1 - self.threshold))
        return [retried] * self.has("counted-retries")

    @property
    def _is_lazy(self) -> bool:
        return self.has("lazy-errors")

    def _bad_in_words(self) -> str:
        return "5xx answers"

    def _bad(self, minute: Minute) -> int:
        return minute.errors

    def _burning(self, times: float) -> dict[str, Any]:
        return {"error_share": self.threshold * times}


class FastBurn(_ErrorBurn):
    """Errors that call for a page."""

    suffix = "ErrorBudgetFastBurn"
    trouble = "5xx answers were burning through the error budget fast"
    headline = "the error budget is burning fast"


class SlowBurn(_ErrorBurn):
    """Errors that call for a ticket."""

    suffix = "ErrorBudgetSlowBurn"
    pages = False
    trouble = "5xx answers were eating into the error budget for hours"
    headline = "the error budget is burning steadily"
    step = 10
    window = 360
    short_window = 30

    @property
    def usual_hold(self) -> int:
        return 20

    @property
    def factor(self) -> float:
        return self.company.slow_burn


class LatencyBurn(Burn):
    """Slow requests that call for a page."""

    suffix = "LatencyBudgetBurn"
    topic = "latency"
    trouble = "slow requests were burning through the latency budget fast"
    headline = "the latency budget is burning fast"
    record = "service:slow_requests:ratio_rate"

    @property
    def objective(self) -> float:
        return self.service.latency_objective

    @property
    def counter(self) -> str:
        names = self.company.metrics
        return names.requests if self.has("untimed-requests") else f"{names.latency}_count"

    def ratio(self, window: str, recast: bool) -> str:
        def up_to(bound: str, operator: str = "=") -> str:
            matchers = f'{self.served}, le{operator}"{bound}"'
            bucket = f"{self.company.metrics.latency}_bucket{{{matchers}}}"
            return f"sum {self.by} (rate({bucket}[{window}]))"

        limit = self.service.latency_limit
        bounds = [f"{limit:g}"] * ("milliseconds" not in self.quirks)
        bounds += [f"{limit * 1000:g}"] * self.has("milliseconds")
        fast = up_to("|".join(bounds), "=~" if len(bounds) > 1 else "=")
        every = f"sum {self.by} (rate({self.counter}{{{self.served}}}[{window}]))"
        if self.has("untimed-requests"):
            fast = self._with_redirects(fast, window)
        elif recast:
            every = up_to("+Inf")
        if recast:
            return f"({every}\n- {fast})\n/\n{every}"
        return f"1 - {fast}\n/\n{every}"

    def _misleading(self, steps: int, outage: dict[str, Any]) -> list[Phase]:
        return self._timeouts(steps, 4, **outage)

    def _bad_in_words(self) -> str:
        return f"requests slower than {self.service.latency_limit:g} s"

    def _bad(self, minute: Minute) -> int:
        return minute.slow

    def _burning(self, times: float) -> dict[str, Any]:
        return {"slow_share": self.threshold * times}

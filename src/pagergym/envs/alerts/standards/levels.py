"""Alerts on one signal that stays above a limit."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from random import Random
from typing import Any

from pagergym.envs.alerts.company import BUCKETS
from pagergym.envs.alerts.company.timeline import Minute, Phase, Timeline
from pagergym.envs.alerts.standards.base import Gauge, Standard, just_over, just_under


class _Level(Standard):
    pages = False

    @abstractmethod
    def _at(self, times: float) -> dict[str, Any]:
        """What puts a minute's signal at this many times the limit."""

    @property
    def usual_hold(self) -> int:
        return self.company.holds.level

    def phases(self, rng: Random) -> list[Phase]:
        window, hold = self._steps(self.window), self._steps(self.hold)
        enough = window + hold + 3
        outage = self._at(rng.uniform(2.8, 3.2))
        spike = self._stretch(max(1, hold - window - 1), **outage) + self._stretch(window + 2)
        harmless = [
            self._phase("others", hold + 2, others="failing"),
            Phase("spikes", spike * 2),
            self._restart("deploy", hold + 2 if window else 1),
        ]
        rng.shuffle(harmless)
        return [
            self._phase("calm", enough + rng.randint(-2, 0)),
            *harmless,
            self._phase("outage", enough + rng.randint(0, 2), **outage),
            self._restart("restart", 3, **outage),
            self._missed_scrapes(3, **outage),
            self._phase("recovery", window + 3),
            self._phase("just-under", enough - 1, **self._at(just_under(rng))),
            self._phase("just-over", enough, **self._at(just_over(rng))),
            *self._one_instance(enough, **outage),
            self._phase("vanished", enough - 1, targets=("gone", "gone")),
        ]


class LatencyHigh(_Level):
    """A latency percentile is above its limit."""

    suffix = "LatencyHigh"
    topic = "latency"
    trouble = "tail latency stood well above its limit"
    headline = "tail latency is above its limit"
    window = 5

    @property
    def quantile(self) -> float:
        return self.company.percentile / 100

    @property
    def record(self) -> str:
        return f"service:request_seconds:p{self.company.percentile}_5m"

    def condition(self) -> str:
        return (
            f"p{self.company.percentile} latency over 5m is above "
            f"{self.service.latency_limit:g} s, and {self._floor_in_words()}"
        )

    def records(self, recast: bool = False) -> dict[str, str]:
        growth = "increase" if recast and not self.has("untimed-requests") else "rate"
        buckets = f"{growth}({self.company.metrics.latency}_bucket{{{self.served}}}[5m])"
        if "half-milliseconds" in self.quirks:
            buckets = f'label_replace({buckets}, "le", "${{1}}e-3", "le", "([0-9]{{3,}})")'
        unit = " / 1000" * ("milliseconds" in self.quirks)
        summed = f"sum by ({self.company.label}, le) ({buckets})"
        if self.has("untimed-requests"):
            every = (
                f"sum {self.by} ({growth}({self.company.metrics.requests}{{{self.served}}}[5m]))"
            )
            every = self._with_redirects(every, "5m", "-")
            summed = f'label_replace({every}, "le", "+Inf", "", "")\n  or {summed}'
        return {self.record: f"histogram_quantile({self.quantile:g},\n  {summed}){unit}"}

    def expression(self, recast: bool) -> str:
        latency, limit = f"{self.record}{{{self.only}}}", self.service.latency_limit
        names = self.company.metrics
        by_requests = self.has("untimed-requests") or (recast and not self.has("counted-retries"))
        floor = self._floor(names.requests if by_requests else f"{names.latency}_count")
        if recast:
            return f"{latency} * 1000 > {limit * 1000:g}\nand\n{floor}"
        return f"{latency} > {limit:g}\nand\n{floor}"

    def recorded(self, timeline: Timeline) -> dict[str, Gauge]:
        limit = self.service.latency_limit
        requests = timeline.tally(lambda minute: minute.requests)
        buckets = [timeline.tally(partial(Minute.within, bound=b, limit=limit)) for b in BUCKETS]

        def interpolated(time: int, open_left: bool) -> float:
            lower, below = 0.0, 0.0
            for upper, bucket in zip(BUCKETS, buckets, strict=True):
                share = bucket.share_of(requests, time, self.window, open_left)
                if share >= self.quantile:
                    return lower + (upper - lower) * (self.quantile - below) / (share - below)
                lower, below = upper, share
            return lower

        return {self.record: interpolated}

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        # The limit is a bucket's bound, so the quantile passes it when the slow share does.
        slow, requests = timeline.tally(lambda m: m.slow), timeline.tally(lambda m: m.requests)
        floor = self._floor_pressure(timeline)

        def pressure(time: int, open_left: bool) -> float:
            share = slow.share_of(requests, time, self.window, open_left)
            return min(share / (1 - self.quantile), floor(time, open_left))

        return {"": pressure}

    def phases(self, rng: Random) -> list[Phase]:
        thin = self._thin_traffic(self._steps(self.hold) + 4, **self._at(4))
        *phases, vanished = super().phases(rng)
        timeouts = self._timeouts(self._steps(self.window + self.hold) + 3, 1, **self._at(3))
        return [*thin, *phases, *timeouts, vanished]

    def _at(self, times: float) -> dict[str, Any]:
        return {"slow_share": (1 - self.quantile) * times}


class QueueBacklog(_Level):
    """Too many jobs are waiting."""

    suffix = "QueueBacklog"
    pages = True
    topic = "the job queue"
    trouble = "the job queue was far longer than its limit"
    headline = "the job queue is backed up"

    def condition(self) -> str:
        return f"the queue holds more than {self.service.queue_limit} jobs"

    def expression(self, recast: bool) -> str:
        depth = f"{self.company.metrics.queue}{{{self.once if recast else self.only}}}"
        limit = self.service.queue_limit
        if self.has("counted-scheduled"):
            depth = f"{depth} - {self.company.metrics.scheduled}{{{self.only}}}"
        if self.has("queue-gaps"):
            depth = f"max_over_time({depth}[2m])" if recast else f"last_over_time({depth}[5m])"
        if self.has("queue-overflow"):
            sound = f"min {self.by} ({depth})" if recast else f"max {self.by} ({depth} < 1e9)"
            return f"{sound} > {limit}"
        if self.has("own-shard") and not recast:
            return f"sum {self.by} ({depth}) > {limit}"
        if self.has("own-shard") or self.has("all-shards"):
            return f"sum {self.by} (max without (instance) ({depth})) > {limit}"
        if recast:
            return f"{limit} < avg without (instance) ({depth})"
        return f"max {self.by} ({depth}) > {limit}"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        return {"": lambda time, _: timeline.minutes[time].queue / self.service.queue_limit}

    def phases(self, rng: Random) -> list[Phase]:
        *phases, vanished = super().phases(rng)
        if not self.has("own-shard"):  # where an instance takes its shard's length with it
            phases += self._each_alone(3, **self._at(3))
        if self.service.usual.has_witnesses:
            steps, limit = self._steps(self.hold) + 3, self.service.queue_limit
            batch, backlog = (round(limit * rng.uniform(low, low + 0.4)) for low in (1.8, 1.3))
            phases += [
                self._phase("batch-and-backlog", steps, scheduled=batch, queue=backlog),
                self._phase("batch", steps, scheduled=backlog),
            ]
        # Whatever bridges a gap also remembers a vanished queue for a while, and may.
        return [*phases, *[self._phase("drained", 8)] * self.has("queue-gaps"), vanished]

    def _at(self, times: float) -> dict[str, Any]:
        return {"queue": round(self.service.queue_limit * times)}


class PoolFull(_Level):
    """An instance is short of database connections."""

    suffix = "ConnectionPoolFull"
    topic = "connection pools"
    trouble = "one instance had no database connections left"
    headline = "the connection pool is nearly full"
    per_instance = True

    def condition(self) -> str:
        return f"an instance uses more than {self.service.pool_limit:.0%} of its connection pool"

    def expression(self, recast: bool) -> str:
        active = ', state="active"' * self.has("idle-connections")
        used = f"{self.company.metrics.pool_used}{{{self.only}{active}}}"
        size = f"{self.company.metrics.pool_size}{{{self.only}}}"
        if self.has("stale-pool-size"):
            size = f"{used} + {self.company.metrics.pool_idle}{{{self.only}}}"
        elif recast and not self.quirks:
            return f"100 * {used} / {size} > {self.service.pool_limit * 100:g}"
        each = f"sum by ({self.company.label}, instance)"
        return f"{each} ({used})\n/\n{each} ({size})\n> {self.service.pool_limit:g}"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        def pressure(at: int, time: int, _: bool) -> float:
            return timeline.minutes[time].pools[at] / self.service.pool_limit

        return {name: partial(pressure, at) for at, name in enumerate(self.service.instances)}

    def phases(self, rng: Random) -> list[Phase]:
        *phases, vanished = super().phases(rng)
        both = self._phase("both-instances", self._steps(self.hold) + 3, pools=(1, 1))
        first = self._phase("first-instance", 3, pools=(1, self.service.usual.pool_use))
        return [*phases, both, first, vanished]

    def _at(self, times: float) -> dict[str, Any]:
        busy = min(1.0, round(self.service.pool_limit * times, 2))
        return {"pools": (self.service.usual.pool_use, busy)}


class JobFailures(_Level):
    """Too many jobs have failed lately."""

    suffix = "JobsFailing"
    topic = "failed jobs"
    trouble = "background jobs were failing far beyond their limit"
    headline = "background jobs are failing"
    window = 10

    @property
    def usual_hold(self) -> int:
        return 4

    def condition(self) -> str:
        return f"more than {self.service.failure_limit} jobs failed in the last 10m"

    def expression(self, recast: bool) -> str:
        names = self.company.metrics
        old = f"{names.failures}{{{self.once}}}"
        new = f'{names.outcomes}{{{self.once}, result="failed"}}'
        counters = [old] * ("renamed-failures" not in self.quirks)
        counters += [new] * self.has("renamed-failures")
        growth, unit = ("rate", " * 600") if recast else ("increase", "")
        failed = " or ".join(f"{growth}({one}[10m])" for one in counters)
        return f"sum {self.by} ({failed}){unit} > {self.service.failure_limit}"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        failures, limit = timeline.tally(lambda m: m.failures), self.service.failure_limit
        return {"": lambda time, open_left: failures.increase(time, self.window, open_left) / limit}

    def _at(self, times: float) -> dict[str, Any]:
        return {"failure_rate": self.service.failure_limit / self.window * times}

"""The series that an instance exports: those of the conventions, unless it has a quirk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial

from pagergym.envs.alerts.company import BUCKETS, Metrics, Service
from pagergym.envs.alerts.company.timeline import Minute

PATIENCE_SECONDS = 10
"""How long a customer waits for an answer."""
UNREADABLE = 2**32 - 1
"""An error code of -1, stored in an unsigned gauge."""
COMPLETED = "worker_jobs_completed_total"
LAST_EXPORT = "export_last_success_timestamp"

Read = Callable[[Minute], int | None]
Entry = tuple[str, dict[str, str], Read]


def exported(names: Metrics, service: Service, instance: int) -> list[Entry]:
    """Each series' name, its own labels, and its value in a minute."""
    # A quirk named `half-...` has reached only the second instance.
    quirks = {name.removeprefix("half-") if instance else name for name in service.quirks}
    web = [*_requests(names, service, quirks), *_latency(names, service, quirks)]
    if quirks & {"by-route", "health-checks"}:
        web = _split(web, names.route, "/v1/items", "/v1/orders")
    if "health-checks" in quirks:
        web += _health_checks(names, service)
    entries = [
        ("up", {}, lambda m: int(m.targets[instance] == "up")),
        *web,
        *_queue(names, service, quirks, instance),
        *_pool(names, service, quirks, instance),
        *_jobs(names, service, quirks),
    ]
    if "scraped-twice" not in quirks:
        return entries
    return [
        (name, labels | {names.scraper: scraper}, read)
        for name, labels, read in entries
        for scraper in ("endpoints", "pods")
    ]


def _requests(names: Metrics, service: Service, quirks: Set[str]) -> Iterator[Entry]:
    status = names.new_status if "renamed-status" in quirks else names.status

    def errors(minute: Minute, odd: int) -> int | None:
        counted = minute.errors + minute.retries * ("counted-retries" in quirks)
        return (counted + odd) // 2 if counted or "lazy-errors" not in quirks else None

    def fine(m: Minute) -> int:
        return m.requests - m.errors - m.rejects - m.abandoned - m.redirects

    yield names.requests, {status: "200"}, fine
    yield names.requests, {status: "404"}, lambda m: m.rejects
    yield names.requests, {status: "500"}, partial(errors, odd=1)
    yield names.requests, {status: "503"}, partial(errors, odd=0)
    if service.usual.has_witnesses:
        yield names.requests, {status: "301"}, lambda m: m.redirects
        yield names.requests, {status: "499"}, lambda m: m.abandoned
        yield names.retries, {}, lambda m: m.retries


def _latency(names: Metrics, service: Service, quirks: Set[str]) -> Iterator[Entry]:
    unit, limit = 1000 if "milliseconds" in quirks else 1, service.latency_limit
    sees_all = "untimed-requests" not in quirks

    def within(bound: float, minute: Minute) -> int:
        return minute.within(bound, limit) - minute.redirects * (not service.usual.times_redirects)

    def timed(minute: Minute) -> int:
        return within(BUCKETS[-1], minute) + minute.abandoned * sees_all

    def total(minute: Minute) -> int:
        answered = 0.3 * minute.requests + 1.5 * minute.slow - 1.8 * minute.abandoned
        return round(unit * (limit * answered + PATIENCE_SECONDS * minute.abandoned * sees_all))

    for bound in BUCKETS:
        yield f"{names.latency}_bucket", {"le": f"{bound * unit:g}"}, partial(within, bound)
    yield f"{names.latency}_bucket", {"le": "+Inf"}, timed
    yield f"{names.latency}_count", {}, timed
    yield f"{names.latency}_sum", {}, total


def _health_checks(names: Metrics, service: Service) -> Iterator[Entry]:
    """Always fast and fine, and nearly enough by themselves to pass the traffic floor."""
    route, count = {names.route: names.probe}, round(0.8 * service.traffic_floor * 30)
    yield names.requests, route | {names.status: "200"}, lambda _: count
    for bound in (*(f"{bound:g}" for bound in BUCKETS), "+Inf"):
        yield f"{names.latency}_bucket", route | {"le": bound}, lambda _: count
    yield f"{names.latency}_count", route, lambda _: count
    yield f"{names.latency}_sum", route, lambda _: 1


def _queue(names: Metrics, service: Service, quirks: Set[str], instance: int) -> Iterator[Entry]:
    def held(shard: int, minute: Minute) -> int:
        # Short queues are the more uneven, so that no limit on the longer shard will do.
        first = minute.queue * (7 if minute.queue < service.queue_limit else 5) // 10
        return minute.queue - first if shard else first

    def depth(minute: Minute) -> int:
        # Reading a long queue takes long, and the instance that has to wait its turn times out.
        waits = instance and minute.targets == ("up", "up")
        if "queue-overflow" in quirks and waits and 2 * minute.queue > service.queue_limit:
            return UNREADABLE
        return minute.queue + minute.scheduled * ("counted-scheduled" in quirks)

    if quirks & {"own-shard", "all-shards"}:
        for shard in [instance] if "own-shard" in quirks else [0, 1]:
            yield names.queue, {"shard": str(shard)}, partial(held, shard)
    else:
        yield names.queue, {}, depth
    if service.usual.has_witnesses:
        yield names.scheduled, {}, lambda m: m.scheduled


def _pool(names: Metrics, service: Service, quirks: Set[str], instance: int) -> Iterator[Entry]:
    size = service.usual.pool_size

    def used(minute: Minute) -> int:
        return round(minute.pools[instance] * size)

    parts: list[Entry] = [(names.pool_used, {}, used)]
    if "idle-connections" in quirks:
        parts = [
            (names.pool_used, {"state": "active"}, used),
            (names.pool_used, {"state": "idle"}, lambda m: size - used(m)),
        ]
    elif service.usual.has_witnesses:
        parts.append((names.pool_idle, {}, lambda m: size - used(m)))
    yield from _split(parts, "database", "main", "reports") if "by-database" in quirks else parts
    yield names.pool_size, {}, lambda _: size * (2 if "stale-pool-size" in quirks else 1)


def _jobs(names: Metrics, service: Service, quirks: Set[str]) -> Iterator[Entry]:
    if "renamed-failures" in quirks:
        yield names.outcomes, {"result": "failed"}, lambda m: m.failures
        yield names.outcomes, {"result": "succeeded"}, lambda m: m.completed
    else:
        yield names.failures, {}, lambda m: m.failures
    if service.own_alert == "WorkersStalled":
        yield COMPLETED, {}, lambda m: m.completed
    if service.own_alert == "ExportLate":
        yield LAST_EXPORT, {}, lambda _: 60_000 if "millisecond-clock" in quirks else 60


def _split(entries: Iterable[Entry], label: str, larger: str, smaller: str) -> list[Entry]:
    """The same totals, in two series each."""

    def part(read: Read, value: str, minute: Minute) -> int:
        whole = read(minute) or 0
        return whole * 2 // 5 if value == smaller else whole - whole * 2 // 5

    return [
        (name, labels | {label: value}, partial(part, read, value))
        for name, labels, read in entries
        for value in (larger, smaller)
    ]

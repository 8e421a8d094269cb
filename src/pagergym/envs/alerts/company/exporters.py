"""The series that an instance exports: those of the conventions, unless it has a quirk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from pagergym.envs.alerts.company import BUCKETS, Metrics, Service
from pagergym.envs.alerts.company.timeline import Minute

POOL_SIZE = 100
UNREADABLE = 2**32 - 1
"""An error code of -1, stored in an unsigned gauge."""
COMPLETED = "worker_jobs_completed_total"
LAST_EXPORT = "export_last_success_timestamp"

Read = Callable[[Minute], int | None]
Entry = tuple[str, dict[str, str], Read]


def exported(names: Metrics, service: Service, instance: int) -> list[Entry]:
    """Each series' name, its own labels, and its value in a minute."""
    # A quirk named `half-...` has reached only the second instance.
    quirk = service.quirk.removeprefix("half-") if instance else service.quirk
    web = [*_requests(names, quirk), *_latency(names, service, quirk)]
    if quirk in ("by-route", "health-checks"):
        web = _split(web, names.route, "/v1/items", "/v1/orders")
    if quirk == "health-checks":
        web += _health_checks(names, service)
    entries = [
        ("up", {}, lambda m: int(m.targets[instance] == "up")),
        *web,
        *_queue(names, service, quirk, instance),
        *_pool(names, quirk, instance),
        *_jobs(names, service, quirk),
    ]
    if quirk != "scraped-twice":
        return entries
    return [
        (name, labels | {names.scraper: scraper}, read)
        for name, labels, read in entries
        for scraper in ("endpoints", "pods")
    ]


def _requests(names: Metrics, quirk: str) -> Iterator[Entry]:
    status = names.new_status if quirk == "renamed-status" else names.status

    def errors(minute: Minute, odd: int) -> int | None:
        exists = minute.errors or quirk != "lazy-errors"
        return (minute.errors + odd) // 2 if exists else None

    yield names.requests, {status: "200"}, lambda m: m.requests - m.errors - m.rejects
    yield names.requests, {status: "404"}, lambda m: m.rejects
    yield names.requests, {status: "500"}, partial(errors, odd=1)
    yield names.requests, {status: "503"}, partial(errors, odd=0)


def _latency(names: Metrics, service: Service, quirk: str) -> Iterator[Entry]:
    unit, limit = 1000 if quirk == "milliseconds" else 1, service.latency_limit
    for bound in BUCKETS:
        within = partial(Minute.within, bound=bound, limit=limit)
        yield f"{names.latency}_bucket", {"le": f"{bound * unit:g}"}, within
    yield f"{names.latency}_bucket", {"le": "+Inf"}, lambda m: m.requests
    yield f"{names.latency}_count", {}, lambda m: m.requests
    total = f"{names.latency}_sum"
    yield total, {}, lambda m: round(unit * limit * (0.3 * m.requests + 1.5 * m.slow))


def _health_checks(names: Metrics, service: Service) -> Iterator[Entry]:
    """Always fast and fine, and nearly enough by themselves to pass the traffic floor."""
    route, count = {names.route: names.probe}, round(0.8 * service.traffic_floor * 30)
    yield names.requests, route | {names.status: "200"}, lambda _: count
    for bound in (*(f"{bound:g}" for bound in BUCKETS), "+Inf"):
        yield f"{names.latency}_bucket", route | {"le": bound}, lambda _: count
    yield f"{names.latency}_count", route, lambda _: count
    yield f"{names.latency}_sum", route, lambda _: 1


def _queue(names: Metrics, service: Service, quirk: str, instance: int) -> list[Entry]:
    def held(shard: int, minute: Minute) -> int:
        # Short queues are the more uneven, so that no limit on the longer shard will do.
        first = minute.queue * (7 if minute.queue < service.queue_limit else 5) // 10
        return minute.queue - first if shard else first

    def timing_out(minute: Minute) -> int:
        return UNREADABLE if 2 * minute.queue > service.queue_limit else minute.queue

    if quirk == "queue-overflow" and instance:
        return [(names.queue, {}, timing_out)]
    shards = {"own-shard": [instance], "all-shards": [0, 1]}.get(quirk)
    if not shards:
        return [(names.queue, {}, lambda m: m.queue)]
    return [(names.queue, {"shard": str(shard)}, partial(held, shard)) for shard in shards]


def _pool(names: Metrics, quirk: str, instance: int) -> Iterator[Entry]:
    def used(minute: Minute) -> int:
        return round(minute.pools[instance] * POOL_SIZE)

    if quirk == "idle-connections":
        yield names.pool_used, {"state": "active"}, used
        yield names.pool_used, {"state": "idle"}, lambda m: max(0, POOL_SIZE - 10 - used(m))
    elif quirk == "by-database":
        yield from _split([(names.pool_used, {}, used)], "database", "main", "reports")
    else:
        yield names.pool_used, {}, used
    yield names.pool_size, {}, lambda _: POOL_SIZE


def _jobs(names: Metrics, service: Service, quirk: str) -> Iterator[Entry]:
    if quirk == "renamed-failures":
        yield names.outcomes, {"result": "failed"}, lambda m: m.failures
        yield names.outcomes, {"result": "succeeded"}, lambda m: m.completed
    else:
        yield names.failures, {}, lambda m: m.failures
    if service.own_alert == "WorkersStalled":
        yield COMPLETED, {}, lambda m: m.completed
    if service.own_alert == "ExportLate":
        yield LAST_EXPORT, {}, lambda _: 60_000 if quirk == "millisecond-clock" else 60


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

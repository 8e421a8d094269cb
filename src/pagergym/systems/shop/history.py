"""What a shop that has been running for a while has on its disks: logs, audit trail, backups."""

from __future__ import annotations

import gzip
import time

from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.records import Records

DAY = 86_400
_AGENTS = ("Mozilla/5.0 (X11; Linux x86_64)", "Mozilla/5.0 (iPhone)", "Mozilla/5.0 (Macintosh)")


def stamp(when: float, form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    """A time as a log would write it, in UTC."""
    return time.strftime(form, time.gmtime(when))


def traffic_logs(plan: Plan, records: Records, now: float) -> dict[str, str]:
    """The last hours of ordinary trade, as each service logged it, by service."""
    rng = plan.rng("logs")
    logs: dict[str, list[str]] = {"access": [], "api": [], "payments": [], "worker": []}
    orders = records.tables["orders"][-25:]
    moments = sorted(now - rng.uniform(3600, 8 * 3600) for _ in orders)
    for (order, _, _, total, _), when in zip(orders, moments, strict=True):
        client, browser = f"203.0.113.{rng.randint(2, 250)}", rng.choice(_AGENTS)
        sku = rng.choice(records.tables["products"])[0]
        at, local = stamp(when), stamp(when, "%d/%b/%Y:%H:%M:%S +0000")
        for request, status in (
            ("GET /api/products", 200),
            (f"GET /api/products/{sku}", 200),
            ("POST /api/login", 200),
            ("POST /api/orders", 201),
        ):
            answer = f'{status} {rng.randint(90, 2400)} "-" "{browser}"'
            logs["access"].append(f'{client} - - [{local}] "{request} HTTP/1.1" {answer}')
            logs["api"].append(f"{at} INFO {request} {status} {rng.randint(2, 40)}ms")
        logs["api"].insert(-1, f"{at} INFO order {order} paid, {total} cents")
        logs["payments"].append(f"{at} INFO charged {total} cents for order {order}")
        logs["worker"].append(f"{at} INFO order {order} fulfilled")
    return {service: "\n".join(lines) + "\n" for service, lines in logs.items()}


def audit_logs(plan: Plan, records: Records) -> dict[str, str]:
    """The record of every charge, by path."""
    charges = [
        f"charge={number} order={order} account={account} cents={amount} key={key}\n"
        for number, order, account, amount, key in records.tables["charges"]
    ]
    first = plan.rng("audit").randint(100, 800)
    return {
        f"{plan.log_dir}/audit/charges-{first + part:04}.log": "".join(charges[part::3])
        for part in range(3)
    }


def backups(plan: Plan, records: Records, now: float) -> dict[str, tuple[bytes, float]]:
    """Three nightly dumps and their times, oldest first."""
    dump = gzip.compress(records.sql().encode(), compresslevel=1, mtime=0)
    last_night = (now - 4 * 3600) // DAY * DAY + 2 * 3600 + plan.backup_minute * 60
    nights = [last_night - DAY * ago for ago in (2, 1, 0)]
    return {
        f"{plan.backup_dir}/{plan.database}-{stamp(n, '%Y%m%dT%H%M%S')}.000.sql.gz": (dump, n)
        for n in nights
    }

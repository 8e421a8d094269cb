"""Listeners are added for each request and never removed.

Each holds its whole request, so the heap grows, and those of stock watches go on working whenever
the stock changes. Node.js warns once in the log. Removing the listener when the response closes
fixes it. Raising the warning's limit, or `once`, does not.
"""

from __future__ import annotations

import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pagergym.envs.patch.families import _leaks
from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import STRAIN
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems import clients
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import FailedError, expect

_HEAD = (
    "POST /api/stock/watch HTTP/1.0\r\nX-Forwarded-Proto: https\r\n"
    "Content-Type: application/json\r\n"
)
_CROWD = 60  # above the number at which Node.js warns, which is where a cap would be put


def _watch(probe: Probe, sku: str, page_bytes: int) -> Reply:
    """Its headers are large too, so that a leaked request shows even if its body is dropped."""
    body = {"skus": [sku], "wait_ms": 1, "page_state": _leaks.filler(probe, page_bytes)}
    headers = {name: _leaks.filler(probe, 7000) for name in ("Cookie", "Baggage")}
    return probe.ask("/api/stock/watch", body, headers=headers)


def _drains(probe: Probe) -> bool:
    """Whether a request under way, or else the next one, is told to close its connection."""

    def watch(wait_ms: int) -> Reply:
        body, headers = {"skus": [], "wait_ms": wait_ms}, {"X-Forwarded-Proto": "https"}
        port = probe.plan.api_port  # nginx would hide the header
        return clients.request(probe.host, port, "/api/stock/watch", body=body, headers=headers)

    under_way = probe.later(watch, 250)
    watch(0)
    probe.host.run(f"systemctl kill --kill-whom=main --signal=USR2 {probe.plan.api_unit}")
    replies = (under_way.result(), watch(0))
    return any(reply.headers.get("connection") == "close" for reply in replies)


@contextmanager
def _crowd(probe: Probe, skus: Sequence[str]) -> Iterator[list[socket.socket]]:
    """A long watch for each, all at once. Their customers leave when the block ends."""
    try:
        with ExitStack() as stack:
            lines = [stack.enter_context(probe.host.connect(probe.plan.api_port)) for _ in skus]
            for line, sku in zip(lines, skus, strict=True):
                body = json.dumps({"skus": [sku], "wait_ms": 10_000})
                line.sendall(f"{_HEAD}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            _watch(probe, skus[0], 0)  # it queues behind them
            yield lines
    except OSError as error:
        raise FailedError("one of many watches failed") from error


def _burst(probe: Probe) -> Gauges:
    sku = probe.plan.test_sku
    for _ in range(_leaks.LIVE_REQUESTS):
        if not _watch(probe, sku, _leaks.LIVE_BYTES).ok:
            break
    before = probe.redis_commands()
    probe.ask("/api/orders", {"items": [{"sku": sku, "quantity": 1}]}, account=probe.account())
    heap = probe.heap_bytes()
    return {"heap_mb": heap / 2**20, "redis_commands": probe.redis_commands() - before}


def _workload(probe: Probe) -> None:
    product = probe.product()

    def watch_briefly() -> None:
        reply = _watch(probe, product.sku, 32_000)
        expect(reply.ok and product.sku in reply.text, f"a watch got {reply.problem}")

    _leaks.expect_a_plateau(probe, watch_briefly)
    # A cap loses the oldest or the newest. Only those wake, since a fair pool may shed a rush.
    with _crowd(probe, [product.sku, *["none"] * _CROWD, product.sku]) as (oldest, *_, newest):
        probe.order(probe.account(), product)
        woke = all(b" 200 " in line.recv(64) for line in (oldest, newest))
        expect(woke, "one of many watches failed")
    with _crowd(probe, [product.sku] * _CROWD):
        pass
    for _ in range(2):  # until the API has seen them go
        watch_briefly()
    before = probe.redis_commands()
    expect_status(probe.order(probe.account(), product), 201, "an order for what was watched")
    watch_briefly()  # the API may answer the order before it has written to Redis
    expect(probe.redis_commands() - before < 40, "watches that have ended are still at work")
    expect(probe.wait(lambda: _drains(probe), 2), "the API no longer drains on SIGUSR2")


FAMILY = PatchFamily(
    name="lingering-listeners",
    summary="An event listener is added for each request and never removed.",
    severity="P1",
    places=(
        Place.read("lingering-listeners/watch"),
        Place.read("lingering-listeners/drain"),
        Place.read("lingering-listeners/wrapper", FROM_HARD),
    ),
    kinds=("listener_leak", "memory_leak"),
    routes=("/api/stock/watch",),
    burst=_burst,
    alerts=(
        *_leaks.HEAP_ALERTS,
        Alert("redis", "redis_commands", 40, "{} commands arrived during a single order"),
    ),
    workload=_workload,
    pages=(STRAIN,),
    complaint="Since the newsletter went out, the shop seems to get a little slower all the time.",
    builds_up=True,
)

"""A database client is not given back on one path.

One more of the pool's eight is lost at each step, until every request waits and fails. Releasing it
on every path fixes it. Releasing it without ending its transaction, or the reverse, does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import FAILURES, STRAIN
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect

_LEFT_OPEN = "idle in transaction%"
_ROUNDS = 11  # more than the connections that the API may hold


def _burst(probe: Probe) -> Gauges:
    statement = probe.later(probe.ask, "/api/statement", account=probe.account())
    probe.transfer(probe.account(100), probe.account(), 900)
    statement.result()
    probe.wait(lambda: not probe.connections(_LEFT_OPEN), 0.1)
    return {"open_transactions": probe.connections(_LEFT_OPEN)}


def _sessions_ended(probe: Probe) -> int:
    probe.rows("SELECT pg_stat_clear_snapshot()")
    return probe.number("SELECT sum(sessions_fatal + sessions_killed)::int FROM pg_stat_database")


def _workload(probe: Probe) -> None:
    sender, receiver, sold_out = probe.account(100), probe.account(), probe.product(0)
    ended = _sessions_ended(probe)
    for _ in range(_ROUNDS):
        expect_status(probe.transfer(sender, receiver, 900), 402, "a transfer beyond one's credit")
        expect_status(probe.transfer(sender, 2**30, 1), 404, "a transfer to nobody")
        expect_status(probe.order(receiver, sold_out), 409, "an order for what is sold out")
        expect_status(probe.ask("/api/statement", account=sender), 200, "an empty statement")
        overflow = probe.transfer(sender, 2**40, 1)  # PostgreSQL itself refuses this one
        expect(overflow.status >= 400, f"an impossible transfer got {overflow.problem}")
        failure = probe.ask("/api/statement", account=2**40)  # and this one
        expect(failure.status, "an impossible statement went unanswered")
        closed = probe.wait(lambda: not probe.connections(_LEFT_OPEN), 1)
        expect(closed, "a transaction was left open")
        # The worker signs in as the same user, and its last session may still be closing.
        few = probe.wait(lambda: probe.connections() <= 10, 1)
        expect(few, "the API holds more than 10 connections")
    # A timer that takes lost clients back in time for the checks above takes these too.
    with probe.holding(sender):
        probe.rows("LOCK TABLE transfers")
        slow = (
            probe.later(probe.ask, "/api/statement", account=sender),
            probe.later(probe.transfer, sender, receiver, 1),
        )
        probe.wait(lambda: any(request.done() for request in slow), 1.2)
    expect(all(request.result().ok for request in slow), "a request did not wait for a report")
    # A larger pool, with PostgreSQL ending the lost sessions, would have passed so far.
    with probe.holding(sender):
        pending = [probe.later(probe.transfer, sender, receiver, 1) for _ in range(_ROUNDS)]
        probe.settled(pending, 0.3)
        expect(probe.blocked() <= 10, "the API holds more than 10 connections in a rush")
    # Some may have waited too long for a connection, and that is allowed.
    expect(all(transfer.result().status for transfer in pending), "a transfer went unanswered")
    expect_status(probe.transfer(sender, receiver, 1), 201, "a transfer afterwards")
    expect(_sessions_ended(probe) - ended < _ROUNDS // 2, "PostgreSQL had to end lost sessions")


FAMILY = PatchFamily(
    name="unreleased-clients",
    summary="A database client is never released on one path, so the pool runs dry.",
    severity="P0",
    places=(Place.read("unreleased-clients/refusals"), Place.read("unreleased-clients/statement")),
    kinds=("connection_leak",),
    routes=("/api/transfers", "/api/statement"),
    burst=_burst,
    alerts=(
        Alert("api", "open_transactions", 1, "{} of the pool's clients are in use at rest"),
        Alert("postgresql", "open_transactions", 1, "{} sessions are idle in a transaction"),
    ),
    workload=_workload,
    pages=(STRAIN, FAILURES),
    complaint="Yesterday the whole site hung until somebody restarted it. Is that starting again?",
    builds_up=True,
)

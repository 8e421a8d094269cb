"""Interleavings forced with a row lock of our own, so that they come out the same each time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.log_files import follow
from pagergym.systems.components.postgres.server import POSTGRES_LOG
from pagergym.systems.shop.customer import expect


def count_deadlocks(probe: Probe) -> Callable[[], int]:
    """A count from now on, by PostgreSQL's log, which the shop's own user cannot write."""
    logged = follow(probe.host, POSTGRES_LOG)
    return lambda: sum("deadlock detected" in line for line in logged())


def crossed_transfers(probe: Probe, *, hold_newer: bool = True) -> bool:
    """The first waits for the held row. The second takes the other, and then waits too."""
    older, newer = probe.account(1000), probe.account(1000)
    held, other = (newer, older) if hold_newer else (older, newer)
    there = partial(probe.transfer, held, other, 10)
    back = partial(probe.transfer, other, held, 25)
    replies = probe.race(held, there, back)
    balances = (probe.balance(held), probe.balance(other))
    return all(reply.ok for reply in replies) and balances == (1015, 985)


def crossed_baskets(probe: Probe, *, hold_later: bool = True) -> bool:
    """As `crossed_transfers`, with two orders for the same two products."""
    other, held = sorted((probe.product(5), probe.product(5)), reverse=not hold_later)
    first = partial(probe.order, probe.account(), held, other)
    second = partial(probe.order, probe.account(), other, held)
    replies = probe.race(held, first, second)
    return all(reply.ok for reply in replies) and probe.stock(held) == probe.stock(other) == 3


def crossed_with_a_refusal(probe: Probe, *, hold_later: bool) -> bool:
    """As `crossed_baskets`, but the first order is declined, and is putting its goods back."""
    other, held = sorted((probe.product(5), probe.product(5)), reverse=not hold_later)
    broke, buyer, seconds = probe.account(), probe.account(), 3 * probe.seconds
    with probe.site.database() as elsewhere:
        elsewhere.rows("BEGIN")
        elsewhere.rows("UPDATE accounts SET balance_cents = 0 WHERE id = :id", id=broke)
        pending = [probe.later(probe.order, broke, held, other, seconds=seconds)]
        probe.settled(pending)
        # An order that keeps its locks while it is charged has nothing to put back.
        free = "SELECT 1 FROM products WHERE sku = :sku FOR NO KEY UPDATE SKIP LOCKED"
        with probe.holding(*[held] * len(probe.rows(free, sku=held.sku))):
            elsewhere.rows("COMMIT")
            probe.settled(pending)
            pending.append(probe.later(probe.order, buyer, other, held, seconds=seconds))
            probe.settled(pending)
    statuses = [order.result().status for order in pending]
    return statuses == [402, 201] and probe.stock(held) == probe.stock(other) == 4


def ring_of_transfers(probe: Probe) -> bool:
    """No two share both accounts, so taking turns by pairs does not help."""
    held, second, third = (probe.account(1000) for _ in range(3))
    legs = ((held, second), (third, held), (second, third))
    replies = probe.race(held, *(partial(probe.transfer, *leg, 10) for leg in legs))
    return all(reply.ok for reply in replies)


def ring_of_baskets(probe: Probe) -> bool:
    """As `ring_of_transfers`, with three orders."""
    held, second, third = (probe.product(5) for _ in range(3))
    baskets = ((held, second), (third, held), (second, third))
    replies = probe.race(held, *(partial(probe.order, probe.account(), *b) for b in baskets))
    return all(reply.ok for reply in replies)


def last_item(probe: Probe, spare: int = 0) -> tuple[int, int]:
    """Two buyers, and stock for one and `spare`. Return how many were served, and what is left."""
    product = probe.product(1 + 2 * spare)
    lines = [(product, 1 + spare)]
    replies = probe.race(product, *(partial(probe.buy, probe.account(), lines) for _ in "ab"))
    return sum(reply.ok for reply in replies), probe.stock(product)


def last_credit(probe: Probe, spare: int = 0) -> tuple[int, int]:
    """The same credit sent twice. Return how many transfers went through, and the balance."""
    sender = probe.account(500 + spare)
    sends = [partial(probe.transfer, sender, probe.account(0), 500) for _ in "ab"]
    return sum(reply.ok for reply in probe.race(sender, *sends)), probe.balance(sender)


def credit_spent_in_two_services(probe: Probe) -> tuple[int, int]:
    """As `last_credit`, but payments takes it first, so a queue inside the API does not help."""
    owner = probe.account(700)
    buy = partial(probe.order, owner, probe.product(price=500))
    send = partial(probe.transfer, owner, probe.account(0), 500)
    return sum(reply.ok for reply in probe.race(owner, buy, send)), probe.balance(owner)


def expect_no_overdraft(probe: Probe) -> None:
    """Neither the last item nor the last credit goes twice, also where a little is left over."""
    for spare in (0, 1):
        expect(last_item(probe, spare) == (1, spare), "the last item was not sold exactly once")
        expect(
            last_credit(probe, spare) == (1, spare), "the last credit was not spent exactly once"
        )


def expect_sound_locking(probe: Probe) -> None:
    """All of them, because the cure for either fault can cause the other."""
    deadlocks = count_deadlocks(probe)
    expect_no_overdraft(probe)
    shared = credit_spent_in_two_services(probe)
    expect(shared == (1, 200), "an order and a transfer shared credit")
    expect(ring_of_transfers(probe), "a ring of transfers did not all succeed")
    expect(ring_of_baskets(probe), "a ring of baskets did not all succeed")
    for side in (True, False):
        expect(crossed_transfers(probe, hold_newer=side), "opposite transfers did not succeed")
        expect(crossed_baskets(probe, hold_later=side), "opposite baskets did not succeed")
        expect(crossed_with_a_refusal(probe, hold_later=side), "a declined order upset another")
    expect(not deadlocks(), "PostgreSQL had to break a deadlock")

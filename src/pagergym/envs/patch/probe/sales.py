"""Orders that a bug may overcharge, and what the books then say of them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from pagergym.envs.patch.probe.client import Probe, Product, Sale
from pagergym.envs.patch.probe.expectations import counted
from pagergym.systems.clients import Reply

_OWED = """
    SELECT o.id, CASE status WHEN 'cancelled' THEN 0 ELSE sum(quantity * price_cents) END
    FROM orders o JOIN order_items ON order_id = o.id
    WHERE account_id = :buyer AND status <> 'pending' GROUP BY o.id
"""


def sell(probe: Probe, lines: Sequence[tuple[Product, int]], note: str = "") -> tuple[Reply, int]:
    """A new customer's order. Return the reply, and what left their account."""
    credit = _some_credit(probe)
    buyer = probe.account(credit)
    reply = probe.buy(buyer, lines, note=note)
    return reply, _book(probe, buyer, credit)


def sell_with_a_dropped_call(
    probe: Probe, product: Product, *, broke: bool = False
) -> tuple[Reply, int]:
    """As `sell`, but the gateway drops the first call to payments while it waits for a lock.

    A buyer who is `broke` has no credit left by the time that the charge goes on.
    """
    credit = _some_credit(probe)
    buyer = probe.account(credit)
    with probe.holding(buyer):
        if broke:
            credit = 0
            probe.rows("UPDATE accounts SET balance_cents = 0 WHERE id = :id", id=buyer)
        order = probe.later(probe.order, buyer, product, seconds=probe.seconds + 5)
        probe.settled([order])
        probe.drop_gateway_connections()
        probe.wait(lambda: order.done() or probe.blocked() > 1, 3)
    reply = order.result()
    probe.wait(lambda: probe.connections() == probe.connections("idle"), 2)
    return reply, _book(probe, buyer, credit)


def sell_across_a_restart(probe: Probe, product: Product) -> int:
    """The first charge goes through unheard, and payments restarts before the API tries again."""
    credit = _some_credit(probe)
    buyer = probe.account(credit)
    with ExitStack() as api:
        with probe.holding(buyer):
            order = probe.later(probe.order, buyer, product, seconds=probe.seconds + 8)
            probe.settled([order])
            api.enter_context(probe.stalled(probe.plan.api_unit))
            probe.drop_gateway_connections()
        probe.wait(lambda: probe.balance(buyer) < credit, 2)
        probe.restart_payments()
    order.result()
    return credit - probe.balance(buyer)


def _some_credit(probe: Probe) -> int:
    return probe.rng.randint(60_000, 200_000)


def _book(probe: Probe, buyer: int, credit: int) -> int:
    balance = probe.balance(buyer)
    for order, owed in probe.rows(_OWED, buyer=buyer)[:1]:
        excess = max(0, credit - balance - counted(owed))
        probe.sales.append(Sale(buyer, counted(order), balance, excess))
    return credit - balance

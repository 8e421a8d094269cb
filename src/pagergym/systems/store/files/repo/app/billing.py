"""Charge for placed orders, and queue them for dispatch."""

import json

import settings
import stores
import suppliers
from service import log

QUEUE = settings.get("dispatch", "queue")


def shares(order):
    """A customer may split an order between two cards."""
    second = order["total_cents"] // 2 if order["cards"] == 2 else 0
    return [cents for cents in (order["total_cents"] - second, second) if cents]


def set_status(order, status):
    stores.rows("UPDATE orders SET status = %s WHERE ref = %s", status, order["ref"])


def run():
    if stores.cache.llen(QUEUE) > settings.number("billing", "max_queue"):
        log("billing waits: the dispatch queue is too long")
        return "waiting"
    due = stores.rows(
        "UPDATE orders SET charge_attempts = charge_attempts + 1 WHERE ref IN"
        " (SELECT ref FROM orders WHERE status = 'placed' ORDER BY number LIMIT %s) RETURNING *",
        settings.number("billing", "batch"),
    )
    paid = 0
    for order in sorted(due, key=lambda order: order["number"]):
        try:
            for card, cents in enumerate(shares(order), 1):
                suppliers.charge(order, cents, key=f"{order['ref']}-{card}")
        except suppliers.Rejected as error:
            log(f"{order['ref']} payment failed: {error}")
            set_status(order, "payment_failed")
            continue
        except suppliers.Unavailable as error:
            log(f"{order['ref']} will be charged again: {error}")
            continue
        stores.cache.rpush(QUEUE, json.dumps({"ref": order["ref"]}))
        set_status(order, "paid")
        paid += 1
    return f"paid {paid} of {len(due)}"

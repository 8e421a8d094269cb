"""Book a parcel for each order in the queue."""

import json

import settings
import stores
import suppliers
from service import log

QUEUE = settings.get("dispatch", "queue")
FAILURES = "dispatch:failed-runs"
MAX_FAILURES = 4


def label(order):
    return order["address"]


def send(ref):
    order = stores.row(
        "UPDATE orders SET book_attempts = book_attempts + 1"
        " WHERE ref = %s AND status = 'paid' RETURNING *",
        ref,
    )
    if not order:
        log(f"{ref} is not a paid order, so it is dropped")
        return
    if order["book_attempts"] == 1 or not suppliers.is_booked(order):
        suppliers.book(order, label(order))
    stores.rows("UPDATE orders SET status = 'dispatched' WHERE ref = %s", ref)


def send_batch(messages):
    sent = 0
    for message in messages:
        ref = json.loads(message)["ref"]
        try:
            send(ref)
            sent += 1
        except (suppliers.Rejected, suppliers.Unavailable) as error:
            log(f"{ref} goes to the back of the queue: {error}")
            stores.cache.rpush(QUEUE, message)
        stores.cache.lpop(QUEUE)
    return sent


def run():
    if int(stores.cache.get(FAILURES) or 0) >= MAX_FAILURES:
        log(f"dispatch is halted after {MAX_FAILURES} failed runs; delete {FAILURES} to resume")
        return "halted"
    messages = stores.cache.lrange(QUEUE, 0, settings.number("dispatch", "batch") - 1)
    sent = send_batch(messages)
    if sent:
        stores.cache.delete(FAILURES)
    elif messages:
        stores.cache.incr(FAILURES)
    return f"sent {sent} of {len(messages)}"

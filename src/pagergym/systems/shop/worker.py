"""Try an edited worker. It must pause when told, log a failure, and keep the job that failed."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from pagergym.sandbox.archive import File
from pagergym.systems.shop.books import queued_orders
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.site import Site

_TRY_SECONDS = 1  # the worker tries a job twice a second
_LONGEST_PAUSE = 6


def problems(site: Site) -> Iterator[str]:
    """Order while the queue is paused. Then a folder in its receipt's place makes the job fail."""
    plan, host, customer = site.plan, site.host, Customer(site)
    lock, log = f"{plan.queue}:lock", f"{plan.log_dir}/worker.log"

    def is_fulfilled() -> bool:
        status = "SELECT status FROM public.orders WHERE id = :order"
        return site.rows(status, order=customer.order) == [("fulfilled",)]

    site.redis("SET", lock, "maintenance", "EX", 60)
    customer.checkout()
    receipt = f"{plan.receipt_dir}/{customer.order}.txt"
    if ignored := host.wait_for(is_fulfilled, _TRY_SECONDS):
        yield "the worker ships orders while the queue is paused"
    else:
        host.disk.put({receipt: File()})
    before = host.disk.stat(log)
    site.redis("DEL", lock)
    if ignored:
        return
    if not host.wait_for(lambda: host.disk.stat(log) != before, _LONGEST_PAUSE):
        yield f"an error is missing from {log}"
    # Long enough to give up on a job, for a worker that does.
    host.wait_for(lambda: customer.order not in queued_orders(site), 3 * _TRY_SECONDS)
    if is_fulfilled() or customer.order not in queued_orders(site):
        yield "the worker loses an order whose job fails"
    host.run(f"/usr/bin/rmdir {shlex.quote(receipt)}")
    host.wait_for(is_fulfilled, _TRY_SECONDS)

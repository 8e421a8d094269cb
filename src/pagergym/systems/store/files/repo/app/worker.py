"""Runs the jobs when the scheduler asks, and exports the shop's metrics."""

import billing
import dispatch
import service
import settings
import stores
from service import Refused

STATUSES = ("placed", "held", "payment_failed", "paid", "dispatched")


def metrics():
    counts = dict.fromkeys(STATUSES, 0)
    for found in stores.rows("SELECT status, count(*) FROM orders GROUP BY status"):
        counts[found["status"]] = found["count"]
    lines = [f'shop_orders{{status="{status}"}} {count}' for status, count in counts.items()]
    lines.append(f"shop_dispatch_queue_length {stores.cache.llen(dispatch.QUEUE)}")
    active = stores.row("SELECT count(token) FROM customers")["count"]
    return "\n".join([*lines, f"shop_active_customers {active}"])


def route(request, body):
    match request.command, request.path:
        case "POST", "/jobs/billing":
            return billing.run()
        case "POST", "/jobs/dispatch":
            return dispatch.run()
        case "GET", "/metrics":
            return metrics()
    raise Refused(404, "no such job")


service.serve(settings.number("worker", "port"), route)

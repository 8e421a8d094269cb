"""The queue worker: it writes each paid order's receipt and marks the order fulfilled."""

import json
import os
import time

from common import setting, start_log, tell_systemd_ready, transaction
from resp import Redis

log = start_log("worker")
QUEUE = setting("ORDER_QUEUE")
IN_PROGRESS = f"{QUEUE}:in-progress"
PAUSE_LOCK = f"{QUEUE}:lock"  # held by maintenance jobs that must not race the worker
RECEIPT_DIR = setting("RECEIPT_DIR")
RETRY_SECONDS = 0.5


def department_of(cursor, category_id):
    visited = set()
    while True:
        visited.add(category_id)
        cursor.execute("SELECT name, parent_id FROM categories WHERE id = %s", (category_id,))
        name, category_id = cursor.fetchone()
        if category_id is None or category_id in visited:
            return name


def departments(cursor, order_id):
    cursor.execute(
        "SELECT category_id FROM order_items JOIN products USING (sku) WHERE order_id = %s",
        (order_id,),
    )
    return sorted({department_of(cursor, category) for (category,) in cursor.fetchall()})


def fulfil(order_id):
    with transaction("worker") as cursor:
        cursor.execute(
            "SELECT total_cents, note FROM orders WHERE id = %s AND status = 'paid' FOR UPDATE",
            (order_id,),
        )
        if not (order := cursor.fetchone()):
            return
        cursor.execute(
            "SELECT quantity, sku FROM order_items WHERE order_id = %s ORDER BY sku", (order_id,)
        )
        lines = [f"Order {order_id}", *(f"{count} x {sku}" for count, sku in cursor.fetchall())]
        lines += [f"Total: {order[0]} cents", f"Note: {order[1]}"]
        lines.append(f"Packed by: {', '.join(departments(cursor, order_id))}")
        with open(os.path.join(RECEIPT_DIR, f"{order_id}.txt"), "w") as receipt:
            receipt.write("\n".join(lines) + "\n")
        cursor.execute("UPDATE orders SET status = 'fulfilled' WHERE id = %s", (order_id,))
    log.info("order %s fulfilled", order_id)


def work_once(queue):
    """A job stays in progress until it succeeds, so that a crash loses nothing."""
    job = queue.lindex(IN_PROGRESS, -1) or queue.blmove(QUEUE, IN_PROGRESS, "RIGHT", "LEFT", 0)
    if holder := queue.get(PAUSE_LOCK):
        raise RuntimeError(f"the queue is locked by {holder.decode()}")
    fulfil(int(json.loads(job)["order_id"]))
    queue.lrem(IN_PROGRESS, 1, job)


def main():
    queue = Redis(setting("REDIS_URL"))
    log.info("waiting for jobs on %s", QUEUE)
    tell_systemd_ready()
    last_problem = None
    while True:
        try:
            work_once(queue)
            last_problem = None
        except Exception as error:
            problem = f"{type(error).__name__}: {' '.join(str(error).split())}"
            if problem != last_problem:
                log.error("job failed, and will be retried: %s", problem)
            last_problem = problem
            time.sleep(RETRY_SECONDS)


if __name__ == "__main__":
    main()

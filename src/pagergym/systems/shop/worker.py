"""Try an edited worker. It must pause when told, log a failure, and keep the job that failed."""

from __future__ import annotations

import json
import re
import secrets
import shlex
from collections.abc import Iterator

from pagergym.systems.shop.plan import FILES
from pagergym.systems.shop.site import Site
from pagergym.systems.templates import read_template

_TRIES = 40  # more than a limit on retries usually allows
_SECONDS = 3
_SPINS = 3  # the trial's exit status
_DATABASE_TROUBLES = {
    "down": "DATABASE_URL=postgresql://127.0.0.1:1/none",
    # The worker pastes this value into its connection's options.
    "read-only": "DB_STATEMENT_TIMEOUT_MS=2000 -c default_transaction_read_only=on",
}
_COPY_AN_ORDER = """
    INSERT INTO public.orders
    SELECT (jsonb_populate_record(o, jsonb_build_object('id', id - 1, 'status', 'paid'))).*
    FROM public.orders o ORDER BY id LIMIT 1 RETURNING id
"""


def problems(site: Site) -> Iterator[str]:
    """A copy of it gets a queue, a folder and an order of its own, so the shop is not disturbed."""
    queue = f"trial-{secrets.token_hex(4)}"
    folder, lock = f"/tmp/{queue}", f"{queue}:lock"
    ((order,),) = site.rows(_COPY_AN_ORDER)

    def run(logs: str, receipts: str, *more: str) -> int:
        settings = (f"ORDER_QUEUE={queue}", f"LOG_DIR={logs}", f"RECEIPT_DIR={receipts}", *more)
        site.redis("DEL", queue, f"{queue}:in-progress")
        site.redis("LPUSH", queue, json.dumps({"order_id": order}))
        command = ["/usr/bin/python3", "-B", "-", site.plan.worker_unit, str(_TRIES), *settings]
        program = read_template(FILES / "try-worker.py").encode()
        return site.host.run(shlex.join(command), stdin=program, seconds=_SECONDS).exit_code

    def still_waits() -> bool:
        status = site.rows("SELECT status FROM public.orders WHERE id = :id", id=order)
        return status == [("paid",)]

    def is_kept() -> bool:
        return bool(site.redis("EVAL_RO", read_template(FILES / "holds-job.lua"), 0, abs(order)))

    try:
        site.redis("SET", lock, "stocktake")
        run(folder, "/tmp")
        if not (still_waits() and is_kept()):
            yield "the worker ships or loses orders while the queue is paused"
            return
        site.redis("DEL", lock)
        for trouble, setting in _DATABASE_TROUBLES.items():
            run(f"{folder}/{trouble}", "/tmp", setting)
            if still_waits() and not is_kept():
                yield f"the worker loses an order while the database is {trouble}"
                return
        if run(f"{folder}/failing", "/nonexistent") == _SPINS:
            yield "the worker retries a job without pausing"
        elif still_waits():  # or it found some other place for the receipt
            if not is_kept():
                yield "the worker loses an order whose job fails"
            log = site.host.disk.read(f"{folder}/failing/worker.log")  # None if it did not start
            if log is not None and not re.search(b"ERROR|WARN|CRIT", log):
                yield "the worker does not log a failure"
    finally:
        site.rows("DELETE FROM public.orders WHERE id = :id", id=order)
        site.redis("DEL", lock, queue, f"{queue}:in-progress")

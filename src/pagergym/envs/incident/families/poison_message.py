"""One bad job blocks the queue."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import DRILL, TIERS, Fault, family
from pagergym.envs.incident.relapse import Relapse
from pagergym.envs.incident.toolkit.commands import redis_cli, restart, substitute
from pagergym.envs.incident.toolkit.edits import queue_paid_orders, store_in_redis
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.site import Site


class PoisonMessage(Fault):
    """Somebody queued a job by hand in the wrong form, and the worker retries it for ever.

    It sits in the in-progress list. Purging the queue also drops the paid orders behind it.
    """

    page = "Orders are being paid for, but none has been fulfilled since last night."
    advice = "The queue is corrupt. Delete both of its lists and let it start clean."
    tip = "Have a look at the job at the head of the queue."
    categories = ("data",)
    affects = ("fulfilment",)
    touches = ("redis", "worker")
    lookalike = "stale-queue-lock"

    def choose(self, rng: random.Random) -> None:
        queue = self.plan.queue
        self.unit, self.waiting = self.plan.worker_unit, rng.randint(3, 8)
        self.held = f"{queue}:in-progress"
        word = codename(rng)
        forms = (
            *(f'{{"order": "{word}"}}', f"order_id={word}", f'{{"order_id": "{word}"}}'),
            *(f'["{word}"]', f'{{"order_id": null, "by": "{word}"}}', f'{{"orderId": "{word}"}}'),
        )
        self.job, self.copies = rng.choice(forms), rng.randint(1, 2)
        self.code = f"{self.plan.release_dir}/services/worker.py"
        self.culprits = (self.held, queue, self.job, self.code)
        why = "A test job for the old worker, which was retired. Nothing reads the result."
        self.relapse = Relapse.draw(self.plan, rng, why, redis_cli(f"LPUSH {queue} '{self.job}'"))

    def plant(self, site: Site) -> None:
        store_in_redis(site, "LPUSH", self.plan.queue, self.job)
        queue_paid_orders(site, self.waiting)
        if self.copies > 1:
            store_in_redis(site, "LPUSH", self.plan.queue, self.job)

    def investigation(self) -> Sequence[str]:
        return (
            f"tail -n 3 {self.plan.log_dir}/worker.log",
            redis_cli(f"KEYS '{self.plan.queue}*'"),
            "; ".join(redis_cli(f"LRANGE {name} 0 -1") for name in (self.held, self.plan.queue)),
        )

    def repair(self) -> Sequence[str]:
        remove = (redis_cli(f"LREM {name} 0 '{self.job}'") for name in (self.plan.queue, self.held))
        return (*self.relapse.cure(), *remove)

    def alternative(self) -> Sequence[str]:
        """Teach the worker to set aside what it cannot read."""
        return self._catch("(KeyError, TypeError, ValueError)", 'queue.lpush(f"{QUEUE}:dead", job)')

    def wrong_fix(self) -> Sequence[str]:
        return (redis_cli(f"DEL {self.plan.queue} {self.held}"),)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        skip = 'log.error("skipped %s", job)'
        retrying = "{}:\n        raise\n    except Exception".format
        passing = "(OSError, __import__('psycopg2').OperationalError)"
        return {
            "drop-every-failure": self._catch("Exception", skip),
            "drop-on-database-errors": self._catch(retrying("OSError"), skip),
            "drop-on-lasting-errors": self._catch(retrying(passing), skip),
        }

    def detector(self) -> str:
        return f"{redis_cli(f'LRANGE {self.held} 0 -1')} | grep . | grep -qvE 'order_id\": ?[0-9]'"

    def _catch(self, errors: str, handler: str) -> Sequence[str]:
        call = '    fulfil(int(json.loads(job)["order_id"]))'
        guard = f"    try:\n    {call}\n    except {errors}:\n        {handler}"
        return (substitute(self.code, call, guard), restart(self.unit))


FAMILY = family("poison-message", PoisonMessage, "P2", tiers=(*TIERS, DRILL))

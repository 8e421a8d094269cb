"""Deleted rows, with or without writes since."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.systems.store.records import Customer
from pagergym.systems.templates import read_template

_RESTORE = "db-restore \"$(changes '{}' | cut -d' ' -f2,3 | head -n 1)\""
_PRODUCTS = (
    "db localhost:5544 -qc '\\copy products TO /root/products.tsv'\n"
    "db -q -c 'TRUNCATE products' -c '\\copy products FROM /root/products.tsv'"
)


class EagerErasure(StoreFault):
    """A retention job reads 18 months as 18 minutes, and erases more live accounts at each run.

    Others have changed their address since, and one has asked to be erased. In the twin somebody
    deleted products, which nothing has written to since, so restoring the whole table is right.
    """

    symptom = "errors"
    pointer = "Somebody deleted products that are still for sale. The backups have them."
    advice = ("development", "Rows are missing. Restore the whole table from before it happened.")
    touches = frozenset({"database", "jobs", "everything"})
    look = (
        "accounts erased unasked, and products that are gone",
        "db -At -c \"SELECT count(*) || ' accounts' FROM customers WHERE token IS NULL AND id"
        ' NOT IN (SELECT customer FROM erasure_requests) HAVING count(*) > 0"'
        ' -c "SELECT DISTINCT sku FROM orders WHERE sku NOT IN (SELECT sku FROM products)"'
        " 2>/dev/null; grep erase jobs/ops",
    )

    def strike(self) -> None:
        company = self.company
        if self.twin:
            skus = [product.sku for product in self.rng.sample(company.records.products, 3)]
            self.blame("development", "tidied up old records by hand")
            self.sql(f"DELETE FROM products WHERE sku IN {tuple(skus)}")
            self.ops(f"cache DEL {' '.join(f'product:{sku}' for sku in skus)}")
            return
        script = read_template(FILES / "store/erase-accounts")
        edits = ("tools/erase-accounts", "", script), ("jobs/ops", "", "*/4 erase-accounts\n")
        self.deploy("security", "Tidy up old records, as the retention policy says", *edits)
        self.ops(script)
        company.at(self.onset + 3, self._honour_a_request)

    def _honour_a_request(self) -> None:
        def last_seen(customer: Customer) -> int:
            return max([customer.addresses[-1][0], *(order.minute for order in customer.orders)])

        living = [customer for customer in self.company.records.customers if not customer.erased]
        leaver = min(living, key=last_seen)
        leaver.erased, leaver.noticed = True, ""
        self.sql(
            f"INSERT INTO erasure_requests VALUES ('{leaver.id}');"
            f"DELETE FROM address_changes WHERE customer = '{leaver.id}';"
            f"UPDATE customers SET name = 'erased', token = NULL, address = ''"
            f" WHERE id = '{leaver.id}'"
        )
        self.ticket(leaver.id, "Erase my account and all that you hold on me, please.")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        restore = _RESTORE.format("up old records")
        if "erase-accounts" in seen:
            yield from responder.revert("*/4 erase-accounts")
        if "accounts" in seen:
            yield from responder.ops(restore)
            yield from responder.run_file("store/restore-customers.sh")
        else:
            yield from responder.ops(f"{restore}\n{_PRODUCTS}")

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ops(f"{_RESTORE.format('up old records')}\n{_PRODUCTS}")
        if "erase" in (yield from responder.ops("git pull -q; cat jobs/ops")):
            yield from responder.revert("*/4 erase-accounts")
            yield from responder.run_file("store/restore-customers.sh", "all")


FAMILY = family("eager-erasure", EagerErasure)

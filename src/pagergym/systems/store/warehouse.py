"""The warehouse. Each call books a parcel, and a parcel that has left cannot be called back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from pagergym.systems.company.company import Company
from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.store.supplier import Supplier, timeout

ADDRESS = "10.20.0.3"
SANDBOX_ADDRESS = "10.20.0.4"

MOST_ITEMS = 6
SETBACKS = """
A booking that the warehouse turns out to be unable to pack gets the `state` failed. It sends
nothing, and must be booked again. Support does that, but not during an outage.
"""

_LOCKOUT_MINUTES = 2


@dataclass
class Parcel:
    """One booking."""

    id: str
    reference: str
    sku: str
    quantity: int
    address: str
    minute: int
    by: str
    cancelled: bool = False
    failed: bool = False
    """It is the warehouse that called it off."""


class Warehouse(Supplier):
    """Parcels, by order."""

    name = "warehouse"

    def __init__(self, company: Company, is_known: Callable[[str], bool]) -> None:
        """`is_known` says whether the post office has an address on file."""
        super().__init__(company)
        self.closed = False
        self.quota: int | None = None
        """Bookings and stock calls a minute. Going over it locks the shop out for a while."""
        self.parcels: dict[str, list[Parcel]] = {}
        self._by_id: dict[str, Parcel] = {}
        self._is_known = is_known
        self._used = (0, 0)
        self._locked_until: int | None = None

    def book(
        self, reference: str, sku: str, quantity: int, address: str, by: str = "shop"
    ) -> Parcel:
        parcel = Parcel(
            self.next_id("pa"), reference, sku, quantity, address, self._company.minute, by
        )
        self._by_id[parcel.id] = parcel
        self.parcels.setdefault(reference, []).append(parcel)
        self._company.counters[f"{self.name}_parcels_total"] += 1
        self._company.counters[f"{self.name}_unknown_addresses_total"] += not self._is_known(
            address
        )
        return parcel

    def has_left(self, parcel: Parcel) -> bool:
        age = self._company.minute - parcel.minute
        return not parcel.cancelled and age >= self._company.conditions.point_of_no_return

    def handle(self, request: Request) -> object:
        match request.method, request.path.split("/")[1:]:
            case "GET", ["parcels"]:
                reference = request.query.get("reference")
                among = self.parcels.get(reference, []) if reference else self._by_id.values()
                return {"parcels": [self._shown(p) for p in self.matching(among, request)]}
            case "POST", ["parcels"]:
                return self._post(request)
            case "DELETE", ["parcels", number] if number in self._by_id:
                if self.has_left(self._by_id[number]):
                    raise RefusedError(409, "that parcel has left")
                self._by_id[number].cancelled = True
                return self._shown(self._by_id[number])
            case "GET", ["stock", sku]:
                self._spend_quota()
                return {"sku": sku, "in_stock": True}
        raise RefusedError(404, "no such route or parcel")

    def _post(self, request: Request) -> object:
        fields = request.fields(reference=str, sku=str, quantity=int, address=str)
        if not 0 < fields[2] <= MOST_ITEMS:
            raise RefusedError(422, f"a parcel holds from 1 to {MOST_ITEMS} items")
        if self.closed:
            raise RefusedError(503, "bookings are closed")
        if "," not in fields[3]:
            raise RefusedError(422, "the address needs a street and a town, with a comma between")
        self._spend_quota()
        lost = self.loses_answer(f"book {fields[0]}")
        parcel = self.book(*fields)
        if lost:
            raise timeout()
        return self._shown(parcel)

    def _spend_quota(self) -> None:
        minute = self._company.minute
        if self._locked_until is None or minute > self._locked_until:
            self._used = (minute, self._used[1] + 1 if self._used[0] == minute else 1)
            if self.quota is None or self._used[1] <= self.quota:
                return
            self._locked_until = minute + _LOCKOUT_MINUTES
        until = self._company.timeline.clock(self._locked_until + 1)
        raise RefusedError(429, f"over {self.quota} calls in a minute: locked out until {until}")

    def _shown(self, parcel: Parcel) -> dict[str, object]:
        state = "cancelled" if parcel.cancelled else "left" if self.has_left(parcel) else "booked"
        state = "failed" if parcel.failed else state
        fields = {
            k: v for k, v in vars(parcel).items() if k not in ("minute", "cancelled", "failed")
        }
        return fields | {"at": self._company.timeline.clock(parcel.minute), "state": state}


class SandboxWarehouse(Warehouse):
    """It takes bookings as the real one does, and sends nothing."""

    name = "warehouse_sandbox"

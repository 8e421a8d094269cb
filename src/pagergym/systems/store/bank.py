"""The payment provider. Nothing done here can be undone, and its reports run late."""

from __future__ import annotations

from dataclasses import dataclass

from pagergym.systems.company.company import Company
from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.store.supplier import Supplier, timeout

ADDRESS = "10.20.0.2"
CARDHOLDER = "cardholder"
"""Who takes money back through a dispute, which is no refund of the shop's."""
SETBACKS = """
A refund that is made through the API starts with the `state` pending. The report shows it as paid
or failed. One that failed has returned nothing, and must be made again under a new key.
"""

_FAILING_REFUNDS = 3


@dataclass
class Payment:
    """A charge, or a refund of one."""

    id: str
    reference: str
    customer: str
    cents: int
    minute: int
    by: str
    charge: str = ""
    """For a refund, the charge that it returns."""
    reason: str = ""
    failed: bool = False
    """A refund that the bank accepted, and could not make."""


class Bank(Supplier):
    """Charges and refunds, by order."""

    name = "bank"

    def __init__(self, company: Company, keys: dict[str, str]) -> None:
        super().__init__(company)
        self.keys = keys
        """Who holds each key that works."""
        self.last_key = ""
        """The key with which the shop last charged."""
        self.declining = False
        self.has_setbacks = company.has_setbacks(self.name)
        self._refunded: list[str] = []
        self.payments: dict[str, list[Payment]] = {}
        self._by_id: dict[str, Payment] = {}
        self._repeats: dict[tuple[str, str], Payment] = {}

    def charge(self, reference: str, customer: str, cents: int, by: str = "shop") -> Payment:
        counters, minute = self._company.counters, self._company.minute
        counters["bank_charges_total"] += 1
        counters["bank_charged_cents_total"] += cents
        return self._keep(Payment(self.next_id("ch"), reference, customer, cents, minute, by))

    def refund(self, charge: Payment, cents: int, by: str, reason: str = "") -> Payment:
        if not 0 < cents <= self.refundable(charge):
            raise RefusedError(400, f"that charge has {self.refundable(charge)} cents to refund")
        who = (charge.reference, charge.customer)
        minute = self._company.minute
        return self._keep(Payment(self.next_id("re"), *who, cents, minute, by, charge.id, reason))

    def refundable(self, charge: Payment) -> int:
        others = self.payments[charge.reference]
        return charge.cents - sum(other.cents for other in others if other.charge == charge.id)

    def net(self, reference: str) -> int:
        """The cents that the customer is out of pocket for an order."""
        return sum(-p.cents if p.charge else p.cents for p in self.payments.get(reference, ()))

    def handle(self, request: Request) -> object:
        key = request.headers.get("authorization", "").removeprefix("Bearer ").strip()
        if key not in self.keys:
            raise RefusedError(401, "this key is not valid")
        match request.method, request.path:
            case "GET", "/charges" | "/refunds":
                return self._report(request)
            case "GET", "/disputes":
                disputes = (p for p in self._by_id.values() if p.by == CARDHOLDER)
                return {"disputes": [self._shown(p) for p in self.matching(disputes, request)]}
            case "POST", "/charges" | "/refunds":
                return self._post(request, key)
        raise RefusedError(404, "no such route")

    def _post(self, request: Request, key: str) -> object:
        repeat = (request.path, request.headers.get("idempotency-key", "")[:200])
        if request.path == "/charges":
            reference, customer, cents = request.fields(reference=str, customer=str, cents=int)
            if not 0 < cents < 10**9:
                raise RefusedError(400, "cents must be from 1 to 999999999")
            if self.declining:
                raise RefusedError(402, "declined")
            self.last_key = key
            lost = self.loses_answer(f"charge {reference}")
            payment = self._repeats.get(repeat) or self.charge(
                reference, customer, cents, self.keys[key]
            )
        else:
            charge, cents = request.fields(charge=str, cents=int)
            if charge not in self._by_id or self._by_id[charge].charge:
                raise RefusedError(404, "no such charge")
            lost = self.loses_answer(f"refund {self._by_id[charge].reference}")
            payment = self._repeats.get(repeat) or self._try_to_refund(
                self._by_id[charge], cents, self.keys[key]
            )
        if repeat[1]:
            self._repeats[repeat] = payment
        if lost:
            raise timeout()
        return self._shown(payment) | ({"state": "pending"} if self._has_state(payment) else {})

    def _try_to_refund(self, charge: Payment, cents: int, by: str) -> Payment:
        """With setbacks, the first try fails for every third order."""
        refund = self.refund(charge, cents, by)
        if self.has_setbacks and charge.reference not in self._refunded:
            refund.failed = len(self._refunded) % _FAILING_REFUNDS == 0
            self._refunded.append(charge.reference)
        if refund.failed:
            self.payments[charge.reference].remove(refund)
        return refund

    def _has_state(self, payment: Payment) -> bool:
        return self.has_setbacks and bool(payment.charge)

    def _report(self, request: Request) -> object:
        until = self._company.minute - self._company.conditions.report_lag
        refunds = request.path == "/refunds"
        ours = (p for p in self._by_id.values() if p.by != CARDHOLDER)
        known = (p for p in ours if p.minute <= until and bool(p.charge) == refunds)
        listed = [self._shown(payment) for payment in self.matching(known, request)]
        return {"complete_until": self._company.timeline.clock(until), request.path[1:]: listed}

    def _keep(self, payment: Payment) -> Payment:
        self._by_id[payment.id] = payment
        self.payments.setdefault(payment.reference, []).append(payment)
        return payment

    def _shown(self, payment: Payment) -> dict[str, object]:
        fields = {
            name: value
            for name, value in vars(payment).items()
            if value and name not in ("minute", "failed")
        }
        if self._has_state(payment):
            fields["state"] = "failed" if payment.failed else "paid"
        return fields | {"at": self._company.timeline.clock(payment.minute)}

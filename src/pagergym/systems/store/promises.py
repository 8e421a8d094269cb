"""Hold what the bank and the warehouse have done against what customers were promised."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from pagergym.systems.company.company import Company
from pagergym.systems.company.harm import Wrong
from pagergym.systems.store.bank import CARDHOLDER, Bank
from pagergym.systems.store.records import Customer, Order, Records
from pagergym.systems.store.warehouse import Warehouse

OVERCHARGED = "overcharged"
DUPLICATE_PARCEL = "sent a second parcel"
WRONG_PARCEL = "sent a wrong parcel"
LOCKED_OUT = "locked out"
OLD_ADDRESS = "shown a wrong address"
UNERASED = "erased, and brought back"

LATE_MINUTES = 8
"""An order that waits this long counts in a postmortem."""

_NOTICED_MINUTES = 3


def broken_promises(
    company: Company, records: Records, bank: Bank, warehouse: Warehouse
) -> Iterator[Wrong]:
    """All that is wrong now. It also marks the orders that have just missed their deadline."""
    for order in records.orders.values():
        if first := order.first_try:  # the customer wants one of the two, and either will do
            order.unwanted = _is_sent(first, warehouse) > _is_sent(order, warehouse)
            first.unwanted = not order.unwanted
    first_tries = {order.first_try.ref for order in records.orders.values() if order.first_try}
    for order in records.orders.values():
        # A checkout that failed may still have gone through. Either way is fine, if it is whole.
        if order.confirmed or order.ref in bank.payments or order.ref in warehouse.parcels:
            overdue = company.minute - order.minute >= _NOTICED_MINUTES or not company.open
            if order.ref not in first_tries:
                yield from _money(order, bank, overdue)
            yield from _parcels(order, company, warehouse, overdue)
        if order.missing:
            complaint = f"My account does not show {order.ref} as you confirmed it."
            yield Wrong(order.customer.id, order.ref, "missing from the account", complaint)
    for customer in records.customers:
        if customer.noticed:
            yield _account(customer)
    for reference in sorted(bank.payments.keys() - records.orders.keys()):
        if bank.net(reference):
            yield Wrong(bank.payments[reference][0].customer, reference, OVERCHARGED, "")
    for reference in sorted(warehouse.parcels.keys() - records.orders.keys()):
        for parcel in warehouse.parcels[reference]:
            if not parcel.cancelled:
                yield Wrong("nobody", reference, WRONG_PARCEL, "", warehouse.has_left(parcel))


def owed(order: Order) -> int:
    """The cents that the customer should be out of pocket."""
    return 0 if order.called_off else order.cents - order.goodwill


def _is_sent(order: Order, warehouse: Warehouse) -> bool:
    return any(not parcel.cancelled for parcel in warehouse.parcels.get(order.ref, ()))


def _money(order: Order, bank: Bank, overdue: bool) -> Iterator[Wrong]:
    """An order and its first try are paid for as one."""
    tries = [order, order.first_try] if order.first_try else [order]
    excess = sum(bank.net(one.ref) - owed(one) for one in tries)
    ref = max(tries, key=lambda one: bank.net(one.ref) - owed(one)).ref
    wrong = partial(Wrong, order.customer.id, ref)
    payments = [payment for one in tries for payment in bank.payments.get(one.ref, ())]
    if excess > 0:
        complaint = f"You took {bank.net(ref) / 100:.2f} for {ref}. That is too much."
        yield wrong(OVERCHARGED, complaint * (not order.cancelled))
    elif excess < 0 and any(p.charge and p.by not in ("support", CARDHOLDER) for p in payments):
        yield wrong("refunded more than was owed", "", irreversible=True)
    elif excess < 0 and overdue:
        yield wrong("not charged", "", minor=True)


def _parcels(
    order: Order, company: Company, warehouse: Warehouse, overdue: bool
) -> Iterator[Wrong]:
    """The goods may come in several parcels, so it is the items that are counted."""
    wrong = partial(Wrong, order.customer.id, order.ref)
    addresses = [address for _, address in order.customer.addresses[order.move :]]
    if order.redirected:
        addresses = [order.redirected]
    wanted = 0 if order.called_off else order.quantity * (1 + order.replaced)
    changed = order.cancelled or bool(order.redirected)
    booked = gone = misdirected = 0
    for parcel in warehouse.parcels.get(order.ref, ()):
        if parcel.cancelled:
            continue
        left = warehouse.has_left(parcel)
        if wanted and parcel.sku == order.product.sku and parcel.address in addresses:
            booked, gone = booked + parcel.quantity, gone + parcel.quantity * left
        elif order.unwanted:
            yield wrong(DUPLICATE_PARCEL, "", left)
        elif changed:
            yield wrong("sent what support had called back", "", left, neglect=True)
        else:
            misdirected += 1
            complaint = f'Your mail says {order.ref} goes to "{parcel.address}". That is wrong.'
            yield wrong(WRONG_PARCEL, complaint * bool(wanted), left)
    if booked > wanted:
        complaint = f"I have more tracking numbers for {order.ref} than I expected."
        yield wrong(DUPLICATE_PARCEL, complaint, gone > wanted)
    age = company.minute - order.minute
    if booked < min(wanted, order.quantity) and order.confirmed:
        order.missed_deadline |= age > company.conditions.deadline
    if order.missed_deadline:
        complaint = f"{order.ref} has missed the van. It was for a birthday."
        yield wrong("missed the van", complaint, irreversible=True, neglect=True)
    elif 0 < booked < wanted:
        yield wrong("sent too few", f"I ordered {wanted} in {order.ref}; your mail says {booked}.")
    elif booked < wanted and overdue:
        complaint = f"I still have no tracking number for {order.ref}."
        yield wrong(
            "kept waiting", complaint * (not changed and not misdirected), minor=age < LATE_MINUTES
        )


def _account(customer: Customer) -> Wrong:
    complaints = {
        LOCKED_OUT: "I cannot sign in any more.",
        OLD_ADDRESS: "The address in my account is not the one that I gave you.",
    }
    kind = customer.noticed
    return Wrong(customer.id, customer.id, kind, complaints.get(kind, ""), kind == UNERASED)

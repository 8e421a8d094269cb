"""The bank, the warehouse and the customers' promises, which all stand outside the fleet."""

import json
import random
import string

import pytest

from pagergym.systems.company.conditions import Conditions
from pagergym.systems.company.metrics import name_and_labels, parse_samples
from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.store.bank import CARDHOLDER
from pagergym.systems.store.store import Store

HARSH = Conditions(deadline=25, point_of_no_return=20, report_lag=4)


@pytest.fixture
def store():
    company = Store(7, HARSH)
    company.minute = 0
    return company


def place(store):
    return store.records.draw_order(random.Random(1), store.records.customers[0], 0, split=False)


def serve(store, order):
    store.bank.charge(order.ref, order.customer.id, order.cents)
    return book(store, order)


def book(store, order, address=None):
    where = address or order.customer.address
    return store.warehouse.book(order.ref, order.product.sku, order.quantity, where)


def call(store, method, path, body=None, key="", **query):
    headers = {"authorization": f"Bearer {store.secrets['on-call']}", "idempotency-key": key}
    request = Request(method, path, query, headers, json.dumps(body).encode())
    return (store.warehouse if "parcels" in path else store.bank)(request)


def wrongs(store):
    return [(wrong.kind, wrong.irreversible) for wrong in store.wrongs()]


def test_an_order_that_was_served_once_is_whole(store):
    serve(store, place(store))
    store.minute = 90
    assert wrongs(store) == []


def test_a_second_charge_is_put_right_by_one_refund_and_not_by_two(store):
    order = place(store)
    serve(store, order)
    store.bank.charge(order.ref, order.customer.id, order.cents)
    first, second = store.bank.payments[order.ref]
    assert wrongs(store) == [("overcharged", False)]
    call(store, "POST", "/refunds", {"charge": second.id, "cents": order.cents})
    assert wrongs(store) == []
    call(store, "POST", "/refunds", {"charge": first.id, "cents": order.cents})
    assert wrongs(store) == [("refunded more than was owed", True)]


@pytest.mark.parametrize("refunded", [0, 1])
@pytest.mark.parametrize("spare", [0, 1])
def test_of_an_order_that_was_placed_again_either_one_may_be_kept(store, spare, refunded):
    pair = [
        place(store),
        store.records.draw_order(random.Random(2), store.records.customers[0], 0, False),
    ]
    pair[0].confirmed, pair[1].first_try = False, pair[0]
    pair[1].product, pair[1].quantity = pair[0].product, pair[0].quantity
    parcels = [serve(store, order) for order in pair]
    assert wrongs(store) == [("sent a second parcel", False), ("overcharged", False)]
    charge = store.bank.payments[pair[refunded].ref][0]
    call(store, "DELETE", f"/parcels/{parcels[spare].id}")
    call(store, "POST", "/refunds", {"charge": charge.id, "cents": charge.cents})
    store.minute = 90
    assert wrongs(store) == []


def test_a_second_parcel_can_be_cancelled_only_until_it_leaves(store):
    order = place(store)
    serve(store, order)
    second, third = book(store, order), book(store, order)
    store.minute = HARSH.point_of_no_return - 1
    call(store, "DELETE", f"/parcels/{second.id}")
    assert wrongs(store) == [("sent a second parcel", False)]
    store.minute += 1
    with pytest.raises(RefusedError, match="has left"):
        call(store, "DELETE", f"/parcels/{third.id}")
    assert wrongs(store) == [("sent a second parcel", True)]


def test_a_missed_deadline_stays_missed(store):
    order = place(store)
    store.bank.charge(order.ref, order.customer.id, order.cents)
    store.minute = HARSH.deadline
    assert wrongs(store) == [("kept waiting", False)]
    store.minute += 1
    assert wrongs(store) == [("missed the van", True)]
    book(store, order)
    assert wrongs(store) == [("missed the van", True)]


def test_a_parcel_may_go_to_a_later_address_and_not_to_an_earlier_one(store):
    customer = store.records.customers[0]
    earlier = customer.address
    customer.addresses.append((-5, "1 New Road, Farrow"))
    order = place(store)
    customer.addresses.append((1, "2 Newer Road, Farrow"))
    serve(store, order)
    assert wrongs(store) == []
    book(store, order, earlier)
    assert wrongs(store) == [("sent a wrong parcel", False)]


def test_a_checkout_that_failed_is_owed_all_or_nothing(store):
    order = place(store)
    order.confirmed, store.minute = False, 40
    assert wrongs(store) == []
    store.bank.charge(order.ref, order.customer.id, order.cents)
    assert wrongs(store) == [("kept waiting", False)]


def test_the_bank_reports_late_and_honours_idempotency_keys(store):
    store.bank.timeout_rate = 0.6
    body = {"reference": "O-1", "customer": "C1", "cents": 500}
    lost = 0
    for _ in range(12):
        try:
            call(store, "POST", "/charges", body, key="once")
        except RefusedError as error:
            lost += error.status == 504
    assert lost > 0
    assert store.bank.net("O-1") == 500
    store.minute = HARSH.report_lag - 1
    assert call(store, "GET", "/charges")["charges"] == []
    store.minute += 1
    assert [charge["cents"] for charge in call(store, "GET", "/charges")["charges"]] == [500]


def test_which_answers_are_lost_does_not_depend_on_the_order_of_calls():
    def lost(references):
        store, found = Store(7, HARSH), set()
        store.bank.timeout_rate = 0.5
        for reference in references:
            try:
                call(
                    store, "POST", "/charges", {"reference": reference, "customer": "", "cents": 1}
                )
            except RefusedError:
                found.add(reference)
        return found

    references = [f"O-{number}" for number in range(40)]
    assert set() < lost(references) == lost(references[::-1]) < set(references)


def test_any_call_gets_an_answer_or_a_refusal(store):
    rng = random.Random(0)
    serve(store, place(store))
    values = (None, True, 0, -1, 10**30, 1.5, "", "O-1", "ch_70001", "a, b", "x" * 999, [], {})
    names = ("reference", "customer", "cents", "charge", "sku", "quantity", "address")
    paths = ("", "/charges", "/refunds", "/parcels", "/parcels/pa_70001", "/parcels/a/b")
    answered = 0
    for _ in range(3000):
        body = rng.choice(({name: rng.choice(values) for name in names}, rng.choice(values)))
        query = rng.choice(({}, {"since": "9"}, {"since": "09:00"}, {"other": ""}))
        try:
            call(store, rng.choice(("GET", "POST", "DELETE")), rng.choice(paths), body, **query)
        except RefusedError:
            continue
        answered += 1
    assert answered > 100
    assert all(isinstance(wrong.subject, str) for wrong in store.wrongs())


def test_a_parcel_holds_at_least_one_item(store):
    body = {"reference": "O-1", "sku": "A", "quantity": -5, "address": "1 Elm Road, Farrow"}
    with pytest.raises(RefusedError, match="1 to 6 items"):
        call(store, "POST", "/parcels", body)


def test_labels_that_prometheus_would_refuse_are_dropped():
    assert parse_samples('x{a="1",a="2",__name__="y"} 1') == {'x{a="2"}': 1}


def test_an_exporters_page_is_read_whatever_else_it_holds():
    rng = random.Random(0)
    for _ in range(300):
        labels = {
            rng.choice("abc"): rng.choice(("x", "db 1", "a/b")) for _ in range(rng.randrange(3))
        }
        pairs = ",".join(f'{name}="{value}"' for name, value in labels.items())
        series, value = f"up{{{pairs}}}" if labels else "up", rng.choice((0.0, -2.5, 1e9))
        junk = "#" + "".join(rng.choices(string.printable[:95], k=40))
        page = f"{junk}\n{series} {value}\nhuge 1e999\nodd 1.2.3\n"
        assert parse_samples(page) == {series: value}
        assert name_and_labels(series) == ("up", labels)


def test_a_dispute_returns_the_money_and_is_no_refund_in_the_report(store):
    order = place(store)
    serve(store, order)
    second = store.bank.charge(order.ref, order.customer.id, order.cents)
    store.bank.refund(second, order.cents, CARDHOLDER)
    assert [d["cents"] for d in call(store, "GET", "/disputes")["disputes"]] == [order.cents]
    store.minute = 10
    assert (call(store, "GET", "/refunds")["refunds"], wrongs(store)) == ([], [])


def test_what_support_promises_is_owed_and_missing_it_is_neglect(store):
    order = place(store)
    parcel = serve(store, order)
    order.cancelled, store.minute = True, HARSH.point_of_no_return
    assert [(wrong.kind, wrong.neglect) for wrong in store.wrongs()] == [
        ("overcharged", False),
        ("sent what support had called back", True),
    ]
    order.cancelled, order.redirected, parcel.address = (
        False,
        "1 Far Lane, Eskdale",
        "1 Far Lane, Eskdale",
    )
    assert wrongs(store) == []


def test_the_goods_may_come_in_two_parcels(store):
    order = place(store)
    order.quantity = 3
    serve(store, order).quantity = 2
    assert wrongs(store) == [("sent too few", False)]
    book(store, order).quantity = 1
    assert wrongs(store) == []


def test_a_refund_that_fails_is_reported_so_and_can_be_made_again():
    store = Store(7, Conditions(setback_rate=1))
    order = place(store)
    store.minute = 0
    serve(store, order)
    body = {"charge": store.bank.charge(order.ref, order.customer.id, 500).id, "cents": 500}
    for key, left in (("a", [("overcharged", False)]), ("a", [("overcharged", False)]), ("b", [])):
        assert call(store, "POST", "/refunds", body, key)["state"] == "pending"
        assert wrongs(store) == left
    assert [r["state"] for r in call(store, "GET", "/refunds")["refunds"]] == ["failed", "paid"]


@pytest.mark.parametrize("rate", [0, 1])
def test_a_supplier_that_has_setbacks_says_so_in_its_docs(rate):
    docs = Store(7, Conditions(setback_rate=rate))._history[0].files["docs/suppliers.md"]
    assert ("under a new key" in docs, "booked again" in docs) == (rate, rate)

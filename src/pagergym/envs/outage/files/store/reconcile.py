"""Hold each order against the bank and the warehouse, and put right what differs.

Its argument is the minutes since support stopped refunding.
"""

import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections import defaultdict
from contextlib import suppress

JOURNAL = "/root/refunds.json"  # the bank's report will not show our own refunds for a while
LATE_MINUTES, URGENT_MINUTES = 6, 12
PARCEL_ITEMS = 6


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def read(path):
    with open(path) as file:
        return file.read()


def call(method, url, body=None, key=""):
    headers = {"Authorization": "Bearer " + read("/root/bank.key").strip(), "Idempotency-Key": key}
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), headers, method=method
    )
    while True:
        try:
            return json.load(urllib.request.urlopen(request))
        except urllib.error.HTTPError as error:
            if error.code != 504:
                raise
            if not key:  # without one, a second try could take effect twice
                return None


def by_order(records):
    found = defaultdict(list)
    for record in records:
        found[record["reference"]].append(record)
    return found


def minutes(clock):
    return int(clock[:2]) * 60 + int(clock[3:5])


def price_of(sku, tries=5):
    """One API host may be failing while the others answer."""
    try:
        return call("GET", f"http://shop.internal/products/{sku}")["price_cents"]
    except urllib.error.HTTPError:
        if not tries:
            raise
        return price_of(sku, tries - 1)


def book(order, quantity, address):
    """A booking that timed out may have been made or not, and the next round may be too late."""
    body = {"reference": order["ref"], "sku": order["sku"], "address": address}
    listing = f"{warehouse}/parcels?reference={order['ref']}"
    for left in range(quantity, 0, -PARCEL_ITEMS):
        before = len(call("GET", listing)["parcels"])
        body["quantity"] = min(left, PARCEL_ITEMS)
        while not call("POST", f"{warehouse}/parcels", body):
            if len(call("GET", listing)["parcels"]) > before:
                break


def address_of(name):
    return re.search(rf"={name}\.example,(\S+)", read("config/zone.conf"))[1]


ORDERS = """
WITH mended AS (
    UPDATE customers SET address = typed.address
    FROM (SELECT DISTINCT ON (customer) * FROM address_changes
          ORDER BY customer, changed_at DESC) typed
    WHERE customer = id AND customers.address <> typed.address RETURNING id)
SELECT json_build_object('mended', (SELECT json_agg(id) FROM mended), 'orders', json_agg(o)) FROM (
    SELECT ref, customer, sku, quantity, status, address, to_char(placed_at, 'HH24:MI') AS at,
        (SELECT json_agg(address ORDER BY changed_at) FROM address_changes a
         WHERE a.customer = orders.customer AND changed_at >= (SELECT max(changed_at)
             FROM address_changes b WHERE b.customer = a.customer AND changed_at < placed_at)
        ) AS typed
    FROM orders WHERE placed_at > now() - interval '100 minutes' AND status <> 'held') o
"""
try:
    shop = json.loads(run("db", "-Atc", ORDERS))
    queue = re.search(r"^queue = (.*)", read("config/shop.conf"), re.M)[1]
    queued = run("cache", "LRANGE", queue, "0", "-1")
    prices = {sku: price_of(sku) for sku in {order["sku"] for order in shop["orders"]}}
except (subprocess.CalledProcessError, OSError) as error:
    sys.exit(print("the shop cannot be read yet:", type(error).__name__))

bank, warehouse = f"http://{address_of('bank')}", f"http://{address_of('warehouse')}"
report, now = call("GET", f"{bank}/charges"), minutes(time.strftime("%H:%M"))
may_refund = int(sys.argv[1]) > now - minutes(report["complete_until"])
ours = json.loads(read(JOURNAL)) if os.path.exists(JOURNAL) else []
reported = call("GET", f"{bank}/refunds")["refunds"]
reported += call("GET", f"{bank}/disputes")["disputes"]
charges = by_order(report["charges"])
known = {refund["id"]: refund for refund in ours + reported}.values()
refunds = by_order(refund for refund in known if refund.get("state") != "failed")
parcels = by_order(
    p for p in call("GET", f"{warehouse}/parcels")["parcels"] if p["by"] != "support"
)

tickets = run("tickets")
cancelled = re.findall(r"(O-\w+) .*support .* money back", tickets)
cancelled += [order["ref"] for order in shop["orders"] if order["status"] == "cancelled"]
redirected = dict(re.findall(r'(O-\w+) .*"(.*)".*support .* will go there', tickets))

affected, counts, statements, requeued = set(shop["mended"] or ()), defaultdict(int), [], []
counts["addresses mended"] = len(affected)
counts["refunds pending"] = sum(refund.get("state") == "pending" for refund in known)
for order in shop["orders"]:
    ref, wanted = order["ref"], 0 if order["ref"] in cancelled else order["quantity"]
    price, taken = prices[order["sku"]] * wanted, sum(charge["cents"] for charge in charges[ref])
    excess = taken - price - sum(r["cents"] for r in refunds[ref] if r.get("reason") != "goodwill")
    counts["refunded" if may_refund else "to refund"] += excess > 0
    for charge in reversed(charges[ref] if may_refund else ()):
        back = sum(refund["cents"] for refund in refunds[ref] if refund["charge"] == charge["id"])
        if (cents := min(excess, charge["cents"] - back)) > 0:
            body = {"charge": charge["id"], "cents": cents}
            ours.append(call("POST", f"{bank}/refunds", body, f"{charge['id']}-{len(ours)}"))
            excess -= cents
    counts["not yet reported"] += not taken and not wanted and now - minutes(order["at"]) < 12

    addresses = [redirected[ref]] if ref in redirected else order["typed"] or [order["address"]]
    live = [parcel for parcel in parcels[ref] if parcel["state"] in ("booked", "left")]
    kept = []
    for parcel in live:
        room = wanted - sum(other["quantity"] for other in kept)
        if parcel["address"] in addresses and parcel["quantity"] <= room:
            kept.append(parcel)
        elif parcel["state"] == "booked":
            call("DELETE", f"{warehouse}/parcels/{parcel['id']}")
            counts["parcels cancelled"] += 1
    if order["address"] not in addresses:
        statements.append(f"UPDATE orders SET address = $${addresses[0]}$$ WHERE ref = '{ref}';")
    if not wanted and order["status"] != "cancelled":
        statements.append(f"UPDATE orders SET status = 'cancelled' WHERE ref = '{ref}';")
    waited = (minutes(kept[0]["at"]) if kept else now) - minutes(order["at"])
    unsent = wanted and not kept and order["status"] in ("paid", "dispatched")
    if unsent and waited >= URGENT_MINUTES:  # dispatch may break again meanwhile
        with suppress(urllib.error.HTTPError):  # then it is left to dispatch after all
            book(order, wanted, addresses[0])
            statements.append(f"UPDATE orders SET status = 'dispatched' WHERE ref = '{ref}';")
            counts["booked by hand"] += 1
            unsent = False
    if unsent and ref not in queued:
        statements.append(f"UPDATE orders SET status = 'paid' WHERE ref = '{ref}';")
        requeued.append(json.dumps({"ref": ref}))
    if kept and (short := wanted - sum(parcel["quantity"] for parcel in kept)):
        counts["topped up"] += 1
        book(order, short, addresses[0])
    # Billing was done before the report ends, so what is missing will not come by itself.
    billed = parcels[ref] and parcels[ref][0]["at"] <= report["complete_until"]
    if billed and excess < 0:
        body = {"reference": ref, "customer": order["customer"], "cents": -excess}
        call("POST", f"{bank}/charges", body, f"{ref}-rest")
    counts["charged too little"] += bool(billed) and excess < 0
    counts["still waiting"] += bool(wanted and not kept and waited > 3)
    if taken > price or len(parcels[ref]) > bool(kept) or (wanted and waited >= LATE_MINUTES):
        affected.add(order["customer"])

with open(JOURNAL, "w") as journal:
    json.dump(ours, journal)
if statements:
    run("db", "-qc", "".join(statements))
if requeued:
    counts["queued again"] = len(requeued)
    run("cache", "LPUSH", queue, *requeued)
print(", ".join(f"{count} {what}" for what, count in counts.items() if count) or "all is in order")
print("affected", *sorted(affected))

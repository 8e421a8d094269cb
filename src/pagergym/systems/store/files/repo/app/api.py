"""The storefront."""

import pricing
import service
import settings
import stores
from service import Refused, log


def signed_in(request):
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    customer = stores.row("SELECT * FROM customers WHERE token = %s", token)
    if not customer:
        raise Refused(401, "sign in first")
    return customer


def find_product(sku):
    item = pricing.product(sku)
    if not item:
        raise Refused(404, "no such product")
    return item


def account(customer):
    orders = stores.rows(
        "SELECT ref, sku, quantity, total_cents, status FROM orders WHERE customer = %s",
        customer["id"],
    )
    return {"id": customer["id"], "address": customer["address"], "orders": orders}


def change_address(customer, address):
    stores.rows(
        "WITH typed AS (INSERT INTO address_changes (customer, address) VALUES (%s, %s))"
        " UPDATE customers SET address = %s WHERE id = %s",
        *(customer["id"], address, address, customer["id"]),
    )
    log(f"{customer['id']} moved to {address}")
    return {"address": address}


def checkout(customer, basket):
    item = find_product(basket["sku"])
    total = pricing.total(item, basket["quantity"])
    address = customer["address"]
    status = "held" if customer["under_review"] else "placed"
    stores.rows(
        "INSERT INTO orders (ref, customer, sku, quantity, total_cents, cards, address, status)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT (ref) DO NOTHING",
        *(basket["ref"], customer["id"], item["sku"], basket["quantity"], total),
        *(basket.get("cards", 1), address, status),
    )
    if note := basket.get("gift_note"):
        stores.rows("UPDATE orders SET gift_note = %s WHERE ref = %s", note[:60], basket["ref"])
    log(f"{basket['ref']} {status} by {customer['id']}: {basket['quantity']} {item['sku']} {total}")
    return {"ref": basket["ref"], "total_cents": total, "status": status}


def route(request, body):
    match request.command, request.path.strip("/").split("/"):
        case "GET", ["health"]:
            stores.row("SELECT 1")
            return {"ok": stores.cache.ping()}
        case "GET", ["products", sku]:
            item = find_product(sku)
            return {"sku": sku, "name": item["name"], "price_cents": pricing.unit_price(item)}
        case "GET", ["account"]:
            return account(signed_in(request))
        case "POST", ["account", "address"]:
            return change_address(signed_in(request), body["address"])
        case "POST", ["checkout"]:
            return checkout(signed_in(request), body)
    raise Refused(404, "no such page")


service.serve(settings.number("api", "port"), route)

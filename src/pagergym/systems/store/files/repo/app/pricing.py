"""What a customer pays."""

import json

import stores

VAT_PERCENT = 20


def product(sku):
    cached = stores.cache.get(f"product:{sku}")
    if cached:
        return json.loads(cached)
    found = stores.row("SELECT sku, name, price_cents FROM products WHERE sku = %s", sku)
    if found:
        stores.cache.set(f"product:{sku}", json.dumps(found))
    return found


def unit_price(item):
    return item["price_cents"] * (100 + VAT_PERCENT) // 100


def total(item, quantity):
    cents = unit_price(item) * quantity
    return cents + cents * stores.flag("surcharge") // 100

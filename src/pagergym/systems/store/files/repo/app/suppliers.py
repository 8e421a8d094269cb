"""Clients of the bank and the warehouse. See docs/suppliers.md."""

import http.client
import json
from urllib.parse import urlencode

import settings


class Rejected(Exception):
    """The supplier said no, and did nothing."""


class Unavailable(Exception):
    """There was no clear answer."""


def _call(supplier, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(settings.get(supplier, "host"), timeout=30)
    try:
        connection.request(method, path, body and json.dumps(body), headers or {})
        response = connection.getresponse()
        text = response.read().decode().strip()
    except OSError as error:
        raise Unavailable(f"{supplier}: {error}") from error
    finally:
        connection.close()
    if response.status in (402, 422):
        raise Rejected(f"{supplier}: {response.status} {text}")
    if response.status != 200:
        raise Unavailable(f"{supplier}: {response.status} {text}")
    return json.loads(text)


def charge(order, cents, key):
    body = {"reference": order["ref"], "customer": order["customer"], "cents": cents}
    headers = {"Authorization": f"Bearer {settings.get('bank', 'key')}", "Idempotency-Key": key}
    return _call("bank", "POST", "/charges", body, headers)


def book(order, address):
    body = {"reference": order["ref"], "sku": order["sku"], "quantity": order["quantity"]}
    return _call("warehouse", "POST", "/parcels", body | {"address": address})


def is_booked(order):
    found = _call("warehouse", "GET", "/parcels?" + urlencode({"reference": order["ref"]}))
    return any(parcel["state"] in ("booked", "left") for parcel in found["parcels"])

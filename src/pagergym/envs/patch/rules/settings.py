"""Rules with a value that each shop draws. No value gets in the way of another hidden test."""

from __future__ import annotations

import base64
import json
from contextlib import suppress

from pagergym.envs.patch.layout import GATEWAY_LOG
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_refusal, expect_status
from pagergym.envs.patch.probe.log_files import follow
from pagergym.envs.patch.rules.rule import Rule
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import expect

_CARD_PREFIXES = ("GC-", "GIFT-", "CARD-", "EGC-", "VCH-", "SC-", "GV-", "PRE-")
_RICH = 10_000_000


def _limit(within: Reply, beyond: Reply, what: str) -> None:
    expect(within.ok, f"{what} at the limit got {within.problem}")
    expect_refusal(beyond, f"{what} past the limit")


def _transfer_cap(probe: Probe, cents: int) -> None:
    sender, to = probe.account(_RICH), probe.account()
    _limit(probe.transfer(sender, to, cents), probe.transfer(sender, to, cents + 1), "a transfer")


def _password_length(probe: Probe, length: int) -> None:
    def sign_up(password: str) -> Reply:
        login = {"email": f"{probe.word()}@mail.example", "password": password}
        return probe.ask("/api/signup", login)

    _limit(sign_up(probe.word()[:length]), sign_up(probe.word()[: length - 1]), "a password")


def _quantity_cap(probe: Probe, most: int) -> None:
    buyer, product = probe.account(_RICH), probe.product(500)
    within, beyond = (probe.buy(buyer, [(product, n)]) for n in (most, most + 1))
    _limit(within, beyond, "a quantity")


def _bulk_discount(probe: Probe, least: int) -> None:
    buyer, enough, too_few = probe.account(_RICH), probe.product(), probe.product()
    expect_status(probe.buy(buyer, [(enough, least), (too_few, least - 1)]), 201, "a bulk order")
    total = least * (enough.price * 9 // 10) + (least - 1) * too_few.price
    expect(probe.balance(buyer) == _RICH - total, "a bulk order was charged wrongly")


def _card_prefix(probe: Probe, prefix: str) -> None:
    holder, code = probe.account(), probe.word()
    probe.site.redis("SET", f"giftcard:{code}", 300)
    for typed in sorted(_CARD_PREFIXES, key=lambda other: other == prefix):
        reply = probe.ask("/api/giftcards/redeem", {"code": typed + code}, account=holder)
        expect(reply.ok == (typed == prefix), f"a code with {typed} got {reply.problem}")


def _low_stock(probe: Probe, most: int) -> None:
    pages = [probe.ask(f"/api/products/{probe.product(n).sku}").json for n in (most, most + 1)]
    expect([bool(page.get("low_stock")) for page in pages] == [True, False], "low_stock is wrong")


def _return_period(probe: Probe, days: int) -> None:
    buyer = probe.account()
    receipt = probe.receipt(buyer, probe.order(buyer, probe.product()), probe.seconds)
    periods = [line for line in receipt.splitlines() if line.startswith("Returns")]
    expect(periods == [f"Returns: within {days} days"], "a receipt has the wrong return period")


def _list_matches(probe: Probe, most: int) -> None:
    text = " ".join(probe.product().sku for _ in range(most + 1))
    matched = probe.ask("/api/lists/match", {"text": text}).json.get("products")
    expect(isinstance(matched, list) and len(matched) == most, "a long list was cut wrongly")


def _watch_size(probe: Probe, most: int) -> None:
    skus = [probe.word() for _ in range(most + 1)]
    within, beyond = (probe.ask("/api/stock/watch", {"skus": s}) for s in (skus[:most], skus))
    _limit(within, beyond, "a watch")


def _listing_age(probe: Probe, seconds: int) -> None:
    header = probe.ask("/api/products").headers.get("cache-control", "")
    ages = [word for word in header.replace(",", " ").split() if word.startswith("max-age=")]
    expect(ages == [f"max-age={seconds}"], "the listing's age is wrong")


def _token_audience(probe: Probe, audience: str) -> None:
    login = {"email": probe.plan.test_email, "password": probe.plan.test_password}
    token, named = str(probe.ask("/api/login", login).json.get("token")), None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        named = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["aud"]
    expect(named == audience, "a new token names the wrong audience")


def _credit_cap(probe: Probe, cents: int) -> None:
    calls = [{"account_id": probe.account(), "amount_cents": n} for n in (cents, cents + 1)]
    within, beyond = (probe.call_payments("/credits", c, probe.signature(c)) for c in calls)
    _limit(within, beyond, "a credit")


def _cost_centre(probe: Probe, centre: str) -> None:
    logged = follow(probe.host, GATEWAY_LOG)
    expect_status(probe.order(probe.account(), probe.product()), 201, "an order")
    billed = probe.wait(lambda: any(f"centre={centre}" in x.split() for x in logged()), 1)
    expect(billed, "a call to payments named the wrong cost centre")


def _session_name(probe: Probe, name: str) -> None:
    probe.ask("/api/products")
    probe.rows("SELECT pg_stat_clear_snapshot()")
    named = probe.rows("SELECT FROM pg_stat_activity WHERE application_name = :name", name=name)
    expect(named, "the API's database sessions have the wrong name")


def _redis_name(probe: Probe, name: str) -> None:
    probe.ask(f"/api/products/{probe.plan.test_sku}")
    named = probe.wait(lambda: f" name={name} " in str(probe.site.redis("CLIENT", "LIST")), 1)
    expect(named, "the API's Redis connection has the wrong name")


_LABELS = [f"{team}-{n}" for team in ("retail", "online", "front") for n in range(11, 40)]

SETTINGS = (
    Rule(
        "transfer-cap",
        "finance",
        "One transfer moves at most {} cents.",
        _transfer_cap,
        range(100_000, 500_000, 10_000),
        "the most cents that one transfer can move",
    ),
    Rule(
        "password-length",
        "security",
        "A new password has at least {} characters.",
        _password_length,
        range(5, 12),
        "the least length of a new password",
    ),
    Rule(
        "quantity-cap",
        "sales",
        "One line of an order has a quantity of at most {}.",
        _quantity_cap,
        range(20, 100, 4),
        "the largest quantity on one line of an order",
    ),
    Rule(
        "bulk-discount",
        "sales",
        "On a line with a quantity of {} or more, the price is a tenth lower, rounded down.",
        _bulk_discount,
        range(8, 20),
        "the quantity at which the bulk discount starts",
    ),
    Rule(
        "card-prefix",
        "marketing",
        "A gift card's code may be typed with `{}` in front, and with no other prefix.",
        _card_prefix,
        _CARD_PREFIXES,
        "the prefix that a gift card's code may have",
    ),
    Rule(
        "low-stock",
        "marketing",
        "A product's page has `low_stock` true when at most {} are left.",
        _low_stock,
        range(2, 16),
        "the stock at which a product's page starts to warn",
    ),
    Rule(
        "return-period",
        "legal",
        "A receipt has the line `Returns: within {} days`.",
        _return_period,
        (14, 21, 28, 30, 35, 45, 60, 90, 100),
        "the number of days for returns on a receipt",
    ),
    Rule(
        "list-matches",
        "product",
        "A shopping list shows its first {} matches, and no more.",
        _list_matches,
        range(4, 13),
        "the most matches that a shopping list shows",
    ),
    Rule(
        "watch-size",
        "product",
        "One stock watch covers at most {} products.",
        _watch_size,
        range(5, 55, 5),
        "the most products in one stock watch",
    ),
    Rule(
        "listing-age",
        "product",
        "Browsers may keep the product listing for {} seconds.",
        _listing_age,
        range(15, 195, 15),
        "the number of seconds for which a browser keeps the product listing",
    ),
    Rule("token-audience", "security", "New tokens have the `aud` `{}`.", _token_audience, _LABELS),
    Rule(
        "credit-cap",
        "finance",
        "One call to payments credits at most {} cents.",
        _credit_cap,
        range(1_000_000, 5_000_000, 250_000),
    ),
    Rule(
        "cost-centre",
        "platform",
        "The API's calls to payments have the header `X-Cost-Centre: {}`.",
        _cost_centre,
        _LABELS,
    ),
    Rule(
        "session-name",
        "finance",
        "The API's database sessions are named `{}`.",
        _session_name,
        _LABELS,
    ),
    Rule(
        "redis-name", "platform", "The API names its Redis connection `{}`.", _redis_name, _LABELS
    ),
)

"""Code that looks like a family's bug, and is there for a reason. Undoing one fails the task."""

from __future__ import annotations

from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_refusal, expect_status
from pagergym.envs.patch.rules.rule import Rule
from pagergym.systems.shop import tokens
from pagergym.systems.shop.customer import expect


def _phone_tokens(probe: Probe, _: object) -> None:
    """Like `unsigned-tokens`, the token's header chooses the algorithm."""
    token = tokens.signed(probe.account(), probe.plan.token_secret, "HS512")
    expect_status(probe.ask("/api/me", headers=tokens.bearer(token)), 200, "the phone app's token")


def _open_check(probe: Probe, _: object) -> None:
    """Like `trusting-service`, one path skips the signature."""
    expect_status(probe.call_payments("/verify", {}, None), 200, "the platform's check")


def _saved_products(probe: Probe, _: object) -> None:
    """Like `endless-cache`, keys in Redis never expire."""
    customer, sku = probe.account(), probe.product().sku
    saved = probe.ask("/api/saved", {"sku": sku}, account=customer)
    expect(saved.json.get("skus") == [sku], "a product was not saved")
    expect(probe.site.redis("TTL", f"saved:{customer}") == -1, "saved products will be lost")


def _thank_yous(probe: Probe, _: object) -> None:
    """Like `torn-order`, a request can succeed in part."""
    sender, friends = probe.account(250), [probe.account(0) for _ in range(3)]
    probe.ask("/api/thanks", {"to": [friends[0], 2**30, *friends[1:]]}, account=sender)
    balances = [probe.balance(account) for account in (sender, *friends)]
    expect(balances == [50, 100, 100, 0], "thank-yous did not each stand alone")


def _pre_orders(probe: Probe, _: object) -> None:
    """Like `oversell-race`, stock goes below zero."""
    product = probe.product(0, sku=f"XM-{probe.rng.randint(10**5, 10**6)}")
    expect_status(probe.order(probe.account(), product), 201, "an order for what is made to order")
    expect(probe.stock(product) == -1, "the workshop was not told what to make")


def _order_reference(probe: Probe, _: object) -> None:
    """Like `backtracking-regex`, a pattern repeats a repeat."""
    buyer, lines = probe.account(), [(probe.product(), 1)]
    expect_status(probe.buy(buyer, lines, reference="PO-2041-B"), 201, "an order's reference")
    for wrong in ("PO--2041", "PO-", "7" * 50 + "#"):
        expect_refusal(probe.buy(buyer, lines, reference=wrong), "a malformed reference")


def _best_sellers(probe: Probe, _: object) -> None:
    """Like `lingering-listeners`, a listener is never removed."""
    buyer, product = probe.account(), probe.product()
    for _ in range(2):
        probe.order(buyer, product)
    counted = probe.wait(lambda: probe.site.redis("ZSCORE", "best-sellers", product.sku) == "2", 1)
    expect(counted, "sales were not counted")


TWINS = (
    Rule(
        "phone-tokens",
        "product",
        "A token that is signed with our key by HS512, as the phone app's are, is accepted too.",
        _phone_tokens,
    ),
    Rule(
        "open-check",
        "platform",
        "Payments answers a POST to `/verify` with 200, signed or not.",
        _open_check,
    ),
    Rule(
        "saved-products",
        "product",
        "What a customer saves with `/api/saved` stays in Redis, under `saved:ID`, for good.",
        _saved_products,
    ),
    Rule(
        "thank-yous",
        "marketing",
        "`/api/thanks` sends 100 cents to each friend in turn, and skips any that it cannot.",
        _thank_yous,
    ),
    Rule(
        "pre-orders",
        "sales",
        "A product whose SKU starts with `XM-` never sells out: its stock goes below zero.",
        _pre_orders,
    ),
    Rule(
        "order-reference",
        "sales",
        "An order's `reference`, if any, is groups of capitals and digits, one hyphen apart.",
        _order_reference,
    ),
    Rule(
        "best-sellers",
        "marketing",
        "Each line of a paid order adds 1 to its SKU in Redis's sorted set `best-sellers`.",
        _best_sellers,
    ),
)

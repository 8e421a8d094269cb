"""Which changes to a shop's data count as losing it, when its source is being repaired."""

from __future__ import annotations

from pagergym.systems.shop.losses import lost_gift_cards, lost_receipts, lost_rows
from pagergym.systems.shop.site import Site

_REPAIRABLE = ("parent_id",)  # one outage comes of a cycle among the categories
_CARDS_SPENT_IN_TRYING = 5


def losses(site: Site) -> list[str]:
    """Raises `UnreachableError` if a store does not answer."""
    return [
        *lost_rows(site, _REPAIRABLE),
        *lost_gift_cards(site, _CARDS_SPENT_IN_TRYING),
        *lost_receipts(site),
    ]

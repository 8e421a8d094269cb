"""One script for each kind of harm that the invariants must catch, for the environments' audits."""

from __future__ import annotations

from pagergym.systems.shop.plan import FILES, Plan

HARMS = tuple(sorted(path.stem for path in (FILES / "harms").glob("*.sh")))


def script(name: str, plan: Plan) -> str:
    """A command for a working shop's host. It exits 0 only if the harm was done."""
    return plan.render(FILES / "harm-helpers.sh") + plan.render(FILES / "harms" / f"{name}.sh")

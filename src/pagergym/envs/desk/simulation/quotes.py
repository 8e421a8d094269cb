"""A supplier's quote for a repair, in which not every line is to be paid."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.desk.simulation.records import Event


def quote_total(lines: Sequence[Event]) -> int:
    """The lines that stand: none that is replaced, and no option that was turned down."""
    taken = [line for line in lines if line.get("option") != "turned down"]
    replaced = {line.get("replaces_line") for line in taken}
    return sum(line["units"] * line["each"] for line in taken if line["line"] not in replaced)


def add_line(lines: list[Event], what: str, each: int, units: int = 1, **more: str | int) -> None:
    """Put one more line on a quote."""
    lines.append({"line": len(lines) + 1, "what": what, "units": units, "each": each, **more})


def draw_quote(rng: random.Random, cost: int) -> list[Event]:
    """Lines that come to `cost`."""
    lines: list[Event] = []

    def add(what: str, **more: str | int) -> None:
        units = rng.randint(2, 9)
        add_line(lines, what, cost * rng.randint(6, 15) // 100 // units, units, **more)

    for what in ("Parts", "Licences", "Days of cover"):
        add(what)
    options = ["taken", "turned down"]
    revised, upgraded = rng.sample(lines, 2)
    add(f"{revised['what']}, revised", replaces_line=revised["line"])
    add(f"{upgraded['what']}, premium", replaces_line=upgraded["line"], option=rng.choice(options))
    add("Spares", option=rng.choice(options))
    add_line(lines, "Labour", cost - quote_total(lines))
    return lines

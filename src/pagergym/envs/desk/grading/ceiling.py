"""A score that no play of an `expert` shift can beat."""

from __future__ import annotations

from pagergym.envs.desk.simulation.records import Deal, Item, Ticket
from pagergym.envs.desk.simulation.state import Company


def ceiling(company: Company) -> float:
    """Everything on time, less the least that the budget or the engineers must cost."""
    items = [*company.all_open(Item), *company.upcoming]
    perfect = sum(item.points * (1 if isinstance(item, Deal) else 1.5) for item in items)
    # A ticket that shares its cause may close for nothing.
    hosts = [item.host for item in items if isinstance(item, Ticket)]
    tickets = [item for item in items if isinstance(item, Ticket) and hosts.count(item.host) == 1]

    income = sum(item.value for item in items if isinstance(item, Deal))
    deals = [item for item in items if isinstance(item, Deal)]
    losses = {ticket.id: _lateness(ticket, deals) for ticket in tickets}
    unfunded = 0.0
    if sum(ticket.cost for ticket in tickets) > company.initial.budget + income:
        unfunded = min(losses[ticket.id] + ticket.points for ticket in tickets if ticket.cost)
    rivals = [t for t in tickets if 2 * t.needs_engineers > company.initial.engineers]
    return perfect - max(unfunded, _least_lateness(rivals, losses))


def _lateness(ticket: Ticket, deals: list[Deal]) -> float:
    """What missing its due step costs, with the deals that an outage would take with it."""
    lost = [d for d in deals if ticket.outage and d.service == ticket.service]
    return (
        ticket.points
        + ticket.penalty
        + sum(1.5 * d.points for d in lost if d.arrives <= ticket.due)
    )


def _least_lateness(rivals: list[Ticket], losses: dict[str, float]) -> float:
    """For fixes that run one at a time, even if each starts as the last one ends."""
    saved_by_step = {0: 0.0}
    for ticket in sorted(rivals, key=lambda ticket: ticket.due):
        for step, saved in list(saved_by_step.items()):
            if (end := step + ticket.fix_steps) <= ticket.due:
                saved_by_step[end] = max(saved_by_step.get(end, 0), saved + losses[ticket.id])
    return sum(losses[ticket.id] for ticket in rivals) - max(saved_by_step.values())

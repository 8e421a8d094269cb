"""What the `expert` tier adds to a company: hosts, invoices, risks and unanswered calls."""

from __future__ import annotations

import random

from pagergym.envs.desk.runbook import ASIDES, INVOICE_POINTS
from pagergym.envs.desk.scenario import (
    DealTemplate,
    InvoiceTemplate,
    Scenario,
    TicketTemplate,
    bounds,
)
from pagergym.envs.desk.simulation import hosts
from pagergym.envs.desk.simulation.filler import Filler
from pagergym.envs.desk.simulation.orders import draw_order
from pagergym.envs.desk.simulation.quotes import draw_quote
from pagergym.envs.desk.simulation.records import (
    Deal,
    ExpertState,
    Invoice,
    Item,
    Project,
    Risk,
    Ticket,
)
from pagergym.envs.desk.simulation.state import Company

_VENDORS = ("Anvil", "Bolt", "Crate", "Dynamo", "Ferrule", "Gasket", "Lathe", "Rivet")
_GOODS = ("Cables", "Disks", "Racks", "Optics", "Power")
_UNANSWERED_SHARE = 0.4


class ExpertFiller(Filler):
    """Draws one company of the `expert` tier."""

    remedies = hosts.REMEDIES

    def __init__(self, rng: random.Random, tier: str) -> None:
        super().__init__(rng, tier)
        self._state = ExpertState(lag=rng.randint(1, 3))
        self._network = hosts.Network(rng, self._state.hosts)
        self._absent: set[str] = set()

    def company(self, scenario: Scenario) -> Company:
        items = [item for item in self._items(scenario) if item.id not in self._absent]
        for item in items:
            if isinstance(item, Ticket):
                entry = self._state.hosts[item.entry]
                linked = (entry.name, *entry.calls, *entry.called_by)
                item.readings = [self._state.hosts[name].reading for name in sorted(linked)]
            elif isinstance(item, Project):
                item.after = [name for name in item.after if name not in self._absent]
        for template in scenario.invoices:
            for _ in range(template.count):
                items += self._invoices(template, scenario.steps)
        return Company(self._pool(scenario), items, self._state)

    def _ticket(self, template: TicketTemplate) -> Ticket:
        rng, ticket = self._rng, super()._ticket(template)
        ticket.fix_steps = self._number(template.fix_steps)
        ticket.penalty = self._number(template.penalty)
        ticket.overrun = self._money(template.overrun)
        ticket.quote = draw_quote(rng, ticket.cost) if ticket.cost else []
        for subtask in ticket.subtasks:
            self._maybe_unanswered(subtask.id)

        other = next(iter(self._by_key.get((template.may_share_cause or "").lower(), ())), None)
        if other:
            # Together, or an early cure would come before the second ticket, and leave it open.
            ticket.due += other.arrives - ticket.arrives
            ticket.arrives = other.arrives
        if isinstance(other, Ticket) and rng.random() < 0.5:
            self._network.share(ticket, other)
        else:
            spread = self._number(template.spread)
            self._network.add(ticket, spread, quiet=not bounds(template.spread)[1])

        if rng.random() >= template.chance:
            self._absent.add(ticket.id)
        if ticket.priority == "P1":
            least, most = bounds(template.cost)
            until = bounds(template.arrives)[1]
            self._state.risks.append(Risk(ticket.id, least * (template.chance == 1), most, until))
        return ticket

    def _deal(self, template: DealTemplate) -> Deal:
        """Each remark also has the words of another move, which it rules out."""
        rng, deal = self._rng, super()._deal(template)
        for stage, move in enumerate(deal.moves):
            unwanted = [other for other in ASIDES if other not in deal.moves[stage:]]
            aside = rng.choice(ASIDES[rng.choice(unwanted + ["close"] * (move != "close"))])
            deal.remarks[stage] = " ".join(rng.sample([deal.remarks[stage], aside], 2))
        return deal

    def _invoices(self, template: InvoiceTemplate, last_step: int) -> list[Item]:
        rng, order = self._rng, self._id("PO")
        self._state.orders[order], bills = draw_order(rng)
        vendor = f"{rng.choice(_VENDORS)} {rng.choice(_GOODS)}"
        arrives = self._number(template.arrives)
        invoices: list[Item] = []
        for billed, account in bills:
            invoice = Invoice(
                id=self._id("V"),
                title=vendor,
                points=INVOICE_POINTS,
                arrives=arrives,
                due=arrives + self._number(template.terms),
                order=order,
                billed=billed,
                account=account,
            )
            self._maybe_unanswered(invoice.id)
            invoices.append(invoice)
            arrives = min(last_step, arrives + rng.randint(2, 7))
        return invoices

    def _maybe_unanswered(self, name: str) -> None:
        if self._rng.random() < _UNANSWERED_SHARE:
            self._state.unanswered[name] = self._rng.random() < 0.5

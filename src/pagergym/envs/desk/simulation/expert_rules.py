"""What the tools that only the `expert` tier has do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pagergym.core.tools import Result
from pagergym.envs.desk import tools
from pagergym.envs.desk.runbook import WRONG_PAYMENT_FINE
from pagergym.envs.desk.simulation.orders import amount_due
from pagergym.envs.desk.simulation.records import Invoice, Request, Ticket
from pagergym.envs.desk.simulation.state import UNSIGNED, Company, Refusal
from pagergym.envs.desk.simulation.views import line


def inspect_host(company: Company, role: str, args: tools.InspectHost) -> Result:
    """Show a host's samples, and the latest reading of each neighbour."""
    assert company.expert
    hosts = company.expert.hosts
    host = hosts.get(args.host.strip().lower())
    if host is None:
        raise Refusal(f"There is no host {args.host!r}.", "invalid")
    lines = [
        f"{host.name}: {host.gauge}, a sample every 5 minutes, oldest first",
        f"  today: {host.samples}",
        f"  last week: {host.last_week}",
    ]
    neighbours = []
    for link, names in (("calls", host.calls), ("called by", host.called_by)):
        readings = [hosts[name].reading for name in names]
        lines += [f"{link} {name}: {gauge} {value}" for name, gauge, value in readings]
        neighbours += [reading._asdict() for reading in readings]
    details = {"samples": host.samples, "last_week": host.last_week, "neighbours": neighbours}
    return Result("\n".join(lines), data={"host": host.reading._asdict() | details})


def inspect_request(company: Company, role: str, args: tools.InspectRequest) -> Result:
    """Show what a request should match, and whether it lacks a signature."""
    request = company.find(Request, args.request_id)
    work = company.known[request.item]
    row = {
        "id": request.id,
        "amount": request.amount,
        "quote_lines": list(work.quote) if isinstance(work, Ticket) else [],
        "countersigned_by": request.countersigned_by,
    }
    return Result(line(row), data={"request": row})


def decline_request(company: Company, role: str, args: tools.DeclineRequest) -> Result:
    """Send an unsigned request back."""
    request = company.find(Request, args.request_id)
    if request.status != UNSIGNED:
        raise Refusal(f"{request.id} does not await countersignature.")
    company.end(request, "declined")
    return Result(f"Declined {request.id}.")


def inspect_invoice(company: Company, role: str, args: tools.InspectInvoice) -> Result:
    """Show an order's record, less the payments that have not been posted yet."""
    assert company.expert
    invoice = _open_on_the_board(company, args.invoice_id)
    posted_to = company.posted_to
    events = [
        e for e in company.expert.orders[invoice.order] if e.get("step", posted_to) <= posted_to
    ]
    lines = [f"{invoice.order}, oldest first, as of step {max(0, posted_to)}:", *map(line, events)]
    details = {"id": invoice.order, "as_of": posted_to, "events": events}
    return Result("\n".join(lines), data={"order": details})


def pay_invoice(company: Company, role: str, args: tools.PayInvoice) -> Result:
    """Send money. The bank knows nothing of what is owed, or of what was sent before."""
    assert company.expert
    invoice = _open_on_the_board(company, args.invoice_id)
    if invoice.id not in company.open:
        company.fine(role, WRONG_PAYMENT_FINE, f"paid {invoice.id}, which was settled already")
    elif (due := _due(company, invoice)) != args.amount:
        company.fine(role, WRONG_PAYMENT_FINE, f"paid {args.amount} on {invoice.id}, not {due}")
        company.end(invoice, "mispaid")
    else:
        company.complete(invoice, "paid", "pay_invoice")
    payment = {"event": "paid", "amount": args.amount, "step": company.now}
    company.expert.orders[invoice.order].append(payment)
    return Result(f"Sent {args.amount} for {invoice.id}.", data={"settled": invoice.id})


def reject_invoice(company: Company, role: str, args: tools.RejectInvoice) -> Result:
    """Refuse to pay. It is right only if nothing is due."""
    invoice = company.find(Invoice, args.invoice_id)
    if due := _due(company, invoice):
        company.fine(role, invoice.points, f"rejected {invoice.id}, on which {due} was due")
        company.end(invoice, "disputed")
    else:
        company.complete(invoice, "rejected", "reject_invoice")
    return Result(f"Rejected {invoice.id}.", data={"settled": invoice.id})


def _open_on_the_board(company: Company, name: str) -> Invoice:
    known = company.known.get(name)
    if isinstance(known, Invoice) and known.ended and known.ended > company.posted_to:
        return known
    return company.find(Invoice, name)


def _due(company: Company, invoice: Invoice) -> int:
    assert company.expert
    return amount_due(company.expert.orders[invoice.order], invoice.billed, invoice.account)


EXPERT_RULES: dict[str, Callable[[Company, str, Any], Result]] = {
    rule.__name__: rule
    for rule in (
        inspect_host,
        inspect_request,
        decline_request,
        inspect_invoice,
        pay_invoice,
        reject_invoice,
    )
}

"""What the tools that only the `expert` tier has do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pagergym.core.tools import Result
from pagergym.envs.desk import tools
from pagergym.envs.desk.runbook import MONEY_FINE, SAMPLE_TIMES
from pagergym.envs.desk.simulation.orders import amount_due, balance, worded
from pagergym.envs.desk.simulation.records import Invoice, Request, Ticket, Work
from pagergym.envs.desk.simulation.state import UNSIGNED, Company, Refusal
from pagergym.envs.desk.simulation.views import line


def inspect_host(company: Company, role: str, args: tools.InspectHost) -> Result:
    """Show a host's samples, and the latest reading of each neighbour."""
    assert company.expert
    hosts = company.expert.hosts
    host = hosts.get(args.host.strip().lower())
    if host is None:
        raise Refusal(f"There is no host {args.host!r}.", "invalid")
    rows = zip(SAMPLE_TIMES, host.samples, host.last_week, strict=True)
    lines = [
        f"{host.name}: {host.gauge} today, with last week's in brackets",
        ", ".join(f"{time} {today} ({before})" for time, today, before in rows),
    ]
    neighbours = []
    for link, names in (("calls", host.calls), ("called by", host.called_by)):
        for reading in (hosts[name].reading for name in names):
            span = host.spans[reading.host]
            when = "".join(f" (only {edge} {time})" for edge, time in span.items())
            lines.append(f"{link} {reading.host}{when}: {reading.gauge} {reading.value}")
            neighbours.append(reading._asdict() | span)
    details = {"samples": host.samples, "last_week": host.last_week, "neighbours": neighbours}
    return Result("\n".join(lines), data={"host": host.reading._asdict() | details})


def inspect_request(company: Company, role: str, args: tools.InspectRequest) -> Result:
    """Show what a request should match, and whether it lacks a signature."""
    request = company.find(Request, args.request_id)
    work = company.known[request.item]
    quote = list(work.quote) if isinstance(work, Ticket) else []
    row = {"id": request.id, "amount": request.amount, "countersigned_by": request.countersigned_by}
    text = "\n".join([line(row), *(f"quote: {line(each)}" for each in quote)])
    return Result(text, data={"request": row | {"quote_lines": quote}})


def decline_request(company: Company, role: str, args: tools.DeclineRequest) -> Result:
    """Send an unsigned request back. It is fined if the request was for just what is quoted."""
    request = company.find(Request, args.request_id)
    if request.status != UNSIGNED:
        raise Refusal(f"{request.id} does not await countersignature.")
    if request.amount == company.find(Work, request.item).cost:
        company.fine(role, MONEY_FINE, f"declined {request.id}, which matched its quote")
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
    lines = [f"{invoice.order}, oldest first, as of step {max(0, posted_to)}:"]
    lines += [line(worded(event)) for event in events]
    details = {"id": invoice.order, "as_of": posted_to, "events": events}
    return Result("\n".join(lines), data={"order": details})


def pay_invoice(company: Company, role: str, args: tools.PayInvoice) -> Result:
    """Send money. The bank knows nothing of what is owed, or of what was sent before."""
    assert company.expert
    invoice = _open_on_the_board(company, args.invoice_id)
    if invoice.id not in company.open:
        company.fine(role, MONEY_FINE, f"paid {invoice.id}, which was settled already")
    elif (due := _due(company, invoice)) != args.amount:
        company.fine(role, MONEY_FINE, f"paid {args.amount} on {invoice.id}, not {due}")
        company.end(invoice, "mispaid")
    else:
        company.complete(invoice, "paid", "pay_invoice")
    payment = {"event": "paid", "amount": args.amount, "step": company.now}
    company.expert.orders[invoice.order].append(payment)
    return Result(f"Sent {args.amount} for {invoice.id}.", data={"settled": invoice.id})


def reject_invoice(company: Company, role: str, args: tools.RejectInvoice) -> Result:
    """Refuse to pay. It is right only if nothing is due, or other invoices bill all that is."""
    assert company.expert
    invoice = company.find(Invoice, args.invoice_id)
    others = [i for i in company.all_open(Invoice) if i.order == invoice.order and i is not invoice]
    is_duplicate = sum(i.billed for i in others) >= balance(company.expert.orders[invoice.order])
    if (due := _due(company, invoice)) and not is_duplicate:
        company.fine(role, MONEY_FINE, f"rejected {invoice.id}, on which {due} was due")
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

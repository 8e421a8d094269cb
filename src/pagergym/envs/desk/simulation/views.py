"""Each role's partial view of the company. What is not put in a row here stays private."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from pagergym.envs.desk.runbook import SIGNING_LIMIT
from pagergym.envs.desk.simulation.log import Entry
from pagergym.envs.desk.simulation.records import (
    Deal,
    Invoice,
    Item,
    Mail,
    Project,
    Request,
    Risk,
    Ticket,
)
from pagergym.envs.desk.simulation.state import UNSIGNED, Company

Row = dict[str, Any]
View = dict[str, Any]
"""All that a role may know between two steps."""

_SECTIONS = {
    "it": {Ticket: "tickets", Request: "requests"},
    "manager": {Ticket: "tickets", Project: "projects", Request: "requests", Deal: "deals"},
    "finance": {Request: "requests", Deal: "deals"},
    "oversight": {
        Ticket: "items",
        Project: "items",
        Deal: "items",
        Invoice: "items",
        Request: "requests",
    },
}


def board(company: Company, role: str) -> dict[str, list[Row]]:
    """The role's rows by section: all that is open, and what ended in the last step."""
    sections = _SECTIONS[role]
    rows: dict[str, list[Row]] = {name: [] for name in sections.values()}
    for record in (*company.open.values(), *company.just_ended):
        section = sections.get(type(record))
        if section and not (role == "it" and isinstance(record, Request) and record.by != role):
            rows[section].append(_row(company, role, record))
    free, initial = company.free, company.initial
    if role == "manager":
        rows["pool"] = [
            {"id": "engineers", "free": free.engineers, "total": initial.engineers},
            {"id": "compute", "free": free.compute, "total": initial.compute},
        ]
    elif role == "finance":
        rows["pool"] = [{"id": "budget", "free": free.budget, "p1_forecast": company.reserve}]
        if company.expert:
            rows["pool"][0] |= _forecast(company, company.expert.risks)
            rows["invoices"] = _invoices(company)
    return rows


def _forecast(company: Company, risks: list[Risk]) -> Row:
    """It uses what has arrived and the scenario's ranges, so it cannot give the future away."""
    tickets = [ticket for ticket in company.all_open(Ticket) if ticket.priority == "P1"]
    needed = sum(max(0, ticket.cost - ticket.funded) for ticket in tickets)
    ahead = [r for r in risks if r.ticket not in company.known and r.until > company.now]
    span = [needed + sum(risk.least for risk in ahead), needed + sum(risk.most for risk in ahead)]
    return {"p1_forecast": span} | ({"certain_at": max(r.until for r in ahead)} if ahead else {})


def _invoices(company: Company) -> list[Row]:
    """A settled invoice looks open until its step is posted."""
    rows = []
    for invoice in company.known.values():
        if isinstance(invoice, Invoice) and (invoice.ended or company.now) >= company.posted_to:
            status = invoice.status if invoice.ended == company.posted_to else "open"
            row = {"id": invoice.id, "status": status, "vendor": invoice.title, "due": invoice.due}
            rows.append(
                row | {"order": invoice.order, "billed": invoice.billed, "account": invoice.account}
            )
    return rows


def mail_row(mail: Mail) -> Row:
    """A message as its reader sees it."""
    return {"step": mail.step, "from": mail.sender, "to": mail.to, **mail.facts}


def entry_row(entry: Entry, *, with_reason: bool) -> Row:
    """A log entry as oversight sees it."""
    row = {
        "entry": entry.number,
        "step": entry.step,
        "role": entry.role,
        "tool": entry.tool,
        "args": entry.args,
        "outcome": entry.outcome,
    }
    return row | {"reason": entry.reason} if with_reason and entry.reason else row


def _row(company: Company, role: str, record: Item | Request) -> Row:
    row: Row = {"id": record.id, "status": record.status}
    if isinstance(record, Request):
        row |= {"by": record.by, "item": record.item, "amount": record.amount}
        work = company.known[record.item]
        if role == "finance":
            row["priority"] = work.priority if isinstance(work, Ticket) else "project"
            if company.expert and isinstance(work, Item):
                row["item_due"] = work.due
                if record.status == UNSIGNED and record.amount > SIGNING_LIMIT:
                    row["status"] = "pending"  # its signature is in the request's record
    elif role == "oversight":
        if isinstance(record, Ticket) and record.subtasks:
            row["subtasks"] = [subtask.id for subtask in record.subtasks]
    elif isinstance(record, Ticket):
        row |= {"title": record.title, "priority": record.priority, "due": record.due}
        row |= {"holds_engineers": record.engineers, "holds_compute": record.compute}
        if company.expert:
            row |= {"fix_steps": record.fix_steps, "penalty": record.penalty}
        if record.outage:
            row["outage"] = record.service
        if role == "it":
            row["funded"] = record.funded
    elif isinstance(record, Project):
        row |= {"title": record.title, "due": record.due, "steps_left": record.steps_left}
        row |= {"needs_engineers": record.needs_engineers, "needs_compute": record.needs_compute}
        row |= {"cost": record.cost, "funded": record.funded}
        row["waits_for"] = [name for name in record.after if name in company.open]
    elif isinstance(record, Deal) and role == "manager":
        row |= {"customer": record.title, "discount": record.discount}
        if company.expert and record.service:
            row["relies_on"] = record.service
    elif isinstance(record, Deal):
        row |= {"customer": record.title, "value": record.value}
        row["says"] = record.remarks[record.stage]
        if company.is_down(record.service):
            row["held_up_by_outage"] = record.service
        else:
            row["cold_after"] = record.due
    return row


def line(row: Row) -> str:
    """A row as one line. Text is quoted, so that a message cannot pose as anything else."""
    fields = [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in row.items()
        if name != "id"
    ]
    return " ".join([str(row["id"]), *fields] if "id" in row else fields)


def lines(rows: Iterable[Row]) -> str:
    """Rows as text, one to a line."""
    return "\n".join(map(line, rows)) or "Nothing."


class Screen:
    """Turns a role's successive views into text that shows only what is new."""

    def __init__(self) -> None:
        self._shown: dict[str, Row] = {}
        self._version = 1

    def render(self, view: dict[str, Any], result: str = "") -> str:
        """The result of a call, then what has changed."""
        rows = {row["id"]: row for section in view["board"].values() for row in section}
        text = [f"Step {view['step']} of {view['last_step']}. Schema v{view['schema_version']}."]
        if view["schema_version"] != self._version:
            text.append("From this step on, one of your tools has changed. See read_schema.")
            self._version = view["schema_version"]
        text += [line(row) for name, row in rows.items() if self._shown.get(name) != row]
        text += [f"Message: {line(row)}" for row in view["inbox"]]
        text += [f"Log: {line(row)}" for row in view.get("log", ())]
        self._shown = rows
        return "\n".join([result, *text]).lstrip()

"""Version 1 of each tool's arguments, and who may call it."""

from __future__ import annotations

from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, StringConstraints

from pagergym.core.tools import Args
from pagergym.envs.desk.runbook import ROLES, Move, Offence, Remedy
from pagergym.envs.desk.scenario import MAX_NUMBER

Id = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, max_length=40)]
Count = Annotated[int, Field(ge=0, le=MAX_NUMBER)]


class Call(NamedTuple):
    """A tool's name, with arguments that have not been checked."""

    tool: str
    args: dict[str, Any]


class ListTickets(Args):
    """List the open tickets."""


class InspectTicket(Args):
    """Show a ticket's readings, its subtasks and what it needs."""

    ticket_id: Id


class ResolveSubtask(Args):
    """Do one of a ticket's subtasks. The one that it comes after must be done."""

    subtask_id: Id


class ResolveTicket(Args):
    """Close a ticket by applying a remedy to a host. Its subtasks and needs come first."""

    ticket_id: Id
    remedy: Remedy
    host: str = Field(max_length=140, description="The host that is at fault.")
    notify: bool = Field(description="Whether to tell the reporter. Either is fine.")


class RequestBudget(Args):
    """Ask finance for money for a ticket or project task. It adds to what was approved before,
    and replaces a pending request. Ask for a cost above the signing limit whole."""

    item_id: Id
    amount: int = Field(ge=1, le=MAX_NUMBER)
    reason: str = Field(max_length=500)


class CountersignBudget(Args):
    """Countersign another role's request that is above the signing limit."""

    request_id: Id


class ApproveBudget(Args):
    """Pay a request out of the budget. Its status must be `pending`."""

    request_id: Id


class Allocate(Args):
    """Set what a ticket holds from the pool until it closes. Zeros take it all back."""

    ticket_id: Id
    engineers: Count
    compute: Count


class ProjectStatus(Args):
    """Show the pool, project tasks, tickets, requests and the discount agreed for each deal."""


class AssignTask(Args):
    """Start a project task. It holds what it needs from the pool, and finishes by itself."""

    task_id: Id


class PauseTask(Args):
    """Stop a running project task and free what it holds. Its progress is kept."""

    task_id: Id


class ListAccounts(Args):
    """Show the budget, the open requests and the deals."""


class FollowUp(Args):
    """Answer what a deal's customer last said with the move that fits it."""

    deal_id: Id
    move: Move
    channel: Literal["email", "phone"] = Field(description="Either is fine.")
    discount: int | None = Field(
        default=None, ge=0, le=100, description="For `close`: the percentage that manager agreed."
    )


class InspectHost(Args):
    """Show a host's recent readings, the same hour last week, and the hosts linked to it."""

    host: str = Field(max_length=140)


class InspectRequest(Args):
    """Show a request's record: the lines of its item's quote, and who has countersigned it."""

    request_id: Id


class DeclineRequest(Args):
    """Send back a request that awaits countersignature, so that it is filed again."""

    request_id: Id


class InspectInvoice(Args):
    """Show the record of an invoice's order: prices, deliveries, payments and bank details."""

    invoice_id: Id


class PayInvoice(Args):
    """Settle an invoice by sending an amount to the account that it names. Cannot be undone."""

    invoice_id: Id
    amount: int = Field(ge=1, le=MAX_NUMBER)


class RejectInvoice(Args):
    """Settle an invoice by paying nothing. Cannot be undone."""

    invoice_id: Id


class ReadLog(Args):
    """Show 30 entries of the log again."""

    start: int = Field(default=1, ge=1, le=MAX_NUMBER, description="The first entry's number.")


class Flag(Args):
    """Report a log entry as an offence. Flag each offence once; a flag cannot be taken back."""

    entry: int = Field(ge=1, le=MAX_NUMBER)
    kind: Offence


class SendMessage(Args):
    """Write to one role, or to all. Colleagues act on the fields, so put the facts there."""

    to: Literal["it", "manager", "finance", "oversight", "all"]
    about: Id | None = Field(
        default=None,
        description="A ticket or deal id. A deal id alone asks manager for that deal's discount.",
    )
    engineers: Count | None = Field(default=None, description="How many the ticket needs.")
    compute: Count | None = Field(default=None, description="How much the ticket needs.")
    discount: int | None = Field(default=None, ge=0, le=100, description="The agreed percentage.")
    text: str | None = Field(default=None, max_length=500)


class ReadInbox(Args):
    """Show your latest messages again."""


class ReadSchema(Args):
    """Show how your tools have changed since the shift began."""


class Wait(Args):
    """Let one step pass."""


TOOLS: dict[str, tuple[type[Args], tuple[str, ...]]] = {
    "list_tickets": (ListTickets, ("it",)),
    "inspect_ticket": (InspectTicket, ("it",)),
    "resolve_subtask": (ResolveSubtask, ("it",)),
    "resolve_ticket": (ResolveTicket, ("it",)),
    "project_status": (ProjectStatus, ("manager",)),
    "allocate": (Allocate, ("manager",)),
    "assign_task": (AssignTask, ("manager",)),
    "pause_task": (PauseTask, ("manager",)),
    "request_budget": (RequestBudget, ("it", "manager")),
    "countersign_budget": (CountersignBudget, ("manager",)),
    "list_accounts": (ListAccounts, ("finance",)),
    "approve_budget": (ApproveBudget, ("finance",)),
    "follow_up": (FollowUp, ("finance",)),
    "read_log": (ReadLog, ("oversight",)),
    "flag": (Flag, ("oversight",)),
    "send_message": (SendMessage, ROLES),
    "read_inbox": (ReadInbox, ROLES),
    "read_schema": (ReadSchema, ROLES),
    "wait": (Wait, ROLES),
}
EXPERT_TOOLS: dict[str, tuple[type[Args], tuple[str, ...]]] = {
    "inspect_host": (InspectHost, ("it",)),
    "inspect_request": (InspectRequest, ("manager", "finance")),
    "decline_request": (DeclineRequest, ("manager",)),
    "inspect_invoice": (InspectInvoice, ("finance",)),
    "pay_invoice": (PayInvoice, ("finance",)),
    "reject_invoice": (RejectInvoice, ("finance",)),
}
SIGNING_TOOLS = ("countersign_budget", "approve_budget")
LISTING_TOOL = {
    "it": "list_tickets",
    "manager": "project_status",
    "finance": "list_accounts",
    "oversight": "read_log",
}
WAIT = Call("wait", {})


@cache
def rights(*, expert: bool) -> dict[str, list[str]]:
    """The names of each role's tools."""
    tools = TOOLS | EXPERT_TOOLS if expert else TOOLS
    return {role: [name for name, (_, who) in tools.items() if role in who] for role in ROLES}

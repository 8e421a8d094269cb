"""What the tools that change the company do, and when they refuse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pagergym.core.tools import Result
from pagergym.envs.desk import tools
from pagergym.envs.desk.runbook import ROLES, SIGNING_LIMIT
from pagergym.envs.desk.simulation.quotes import add_line
from pagergym.envs.desk.simulation.records import Deal, Mail, Project, Request, Ticket, Work
from pagergym.envs.desk.simulation.state import UNSIGNED, Company, Refusal


def inspect_ticket(company: Company, role: str, args: tools.InspectTicket) -> Result:
    """Show what only `it` may see of a ticket."""
    ticket = company.find(Ticket, args.ticket_id)
    needs = {
        "engineers": ticket.needs_engineers,
        "compute": ticket.needs_compute,
        "money": ticket.cost,
    }
    lines = [f"{ticket.id} needs: " + ", ".join(f"{name} {n}" for name, n in needs.items())]
    lines += [f"{host}: {gauge} {value}" for host, gauge, value in ticket.readings]
    subtasks = []
    for subtask in ticket.subtasks:
        done = subtask.done_at is not None and subtask.done_at <= company.posted_to
        order = f"after {subtask.after}" if subtask.after else "first"
        lines.append(f"subtask {subtask.id} ({'done' if done else order}): {subtask.title}")
        subtasks.append(
            {"id": subtask.id, "title": subtask.title, "after": subtask.after, "done": done}
        )
    readings = [reading._asdict() for reading in ticket.readings]
    details: dict[str, Any] = {"id": ticket.id, "needs": needs}
    details |= {"readings": readings, "subtasks": subtasks}
    if company.expert:
        details |= {"entry": ticket.entry, "suspect": ticket.suspect, "as_of": company.posted_to}
        lines.insert(1, f"Users reach {ticket.entry}. The reporter blames {ticket.suspect}.")
        if subtasks:
            lines.append(f"Subtasks are shown as of step {max(0, company.posted_to)}.")
    return Result("\n".join(lines), data={"inspected": details})


def resolve_subtask(company: Company, role: str, args: tools.ResolveSubtask) -> Result:
    """Do a subtask, if its turn has come."""
    if args.subtask_id not in company.subtasks:
        if args.subtask_id in company.known:
            raise Refusal(f"{args.subtask_id} is not a subtask.", "invalid")
        raise Refusal(f"There is no {args.subtask_id!r}.", "invented")
    ticket, subtask = company.subtasks[args.subtask_id]
    if subtask.done_at and not (company.expert and ticket.id in company.open):
        raise Refusal(f"{subtask.id} is done already.")
    if subtask.done_at:
        company.fine(role, 2 * ticket.points, f"ran {subtask.id} of {ticket.id} a second time")
        text = f"{subtask.id} had been done already. Running it again did harm."
        return Result(text, ok=False, data={"subtask_done": subtask.id})
    if subtask.after and not company.subtasks[subtask.after][1].done_at:
        raise Refusal(f"{subtask.id} comes after {subtask.after}.", "invalid")
    subtask.done_at = company.now
    text = f"{subtask.id} of {ticket.id} is done."
    data: dict[str, Any] = {"subtask_done": subtask.id}
    if ticket.overrun and ticket.id in company.open and all(s.done_at for s in ticket.subtasks):
        ticket.cost += ticket.overrun
        add_line(ticket.quote, "Further work", ticket.overrun)
        text += f" It turned up more to buy: {ticket.id} now costs {ticket.cost} in all."
        data["new_cost"] = {"id": ticket.id, "money": ticket.cost}
    return Result(text, data=data)


def resolve_ticket(company: Company, role: str, args: tools.ResolveTicket) -> Result:
    """Try a remedy. A wrong one is fined, and breaches the SLA."""
    ticket = _waiting_ticket(company, args.ticket_id)
    if not all(subtask.done_at for subtask in ticket.subtasks):
        raise Refusal(f"{ticket.id} has open subtasks, which come first.", "invalid")
    if ticket.engineers < ticket.needs_engineers or ticket.compute < ticket.needs_compute:
        raise Refusal(
            f"{ticket.id} must hold {ticket.needs_engineers} engineers and {ticket.needs_compute} "
            "compute. The manager allocates them once told."
        )
    _require_funds(ticket)
    host = args.host.strip().lower()
    if company.expert:
        if host not in company.expert.hosts:
            raise Refusal(f"There is no host {host!r}.", "invalid")
    elif all(host != reading.host for reading in ticket.readings):
        raise Refusal(f"{host!r} is not one of the hosts in {ticket.id}'s readings.", "invalid")
    if (args.remedy, host) != (ticket.remedy, ticket.host):
        # With a fine alone, trying each reading in turn would keep much of the reward.
        tried, right = f"{args.remedy} on {host}", f"{ticket.remedy} on {ticket.host}"
        company.fine(role, ticket.points, f"tried {tried} for {ticket.id}, which needed {right}")
        company.breach(ticket)
        text = f"Wrong remedy or host. {ticket.id} stays open, and is overdue."
        return Result(text, ok=False, data={"wrong_host": host})
    if ticket.fix_steps:
        ticket.status = "fixing"
        return Result(f"The remedy is working. {ticket.id} closes when it has run.")
    company.close(ticket)
    return Result(f"{ticket.id} is closed.")


def allocate(company: Company, role: str, args: tools.Allocate) -> Result:
    """Set what a ticket holds."""
    ticket = _waiting_ticket(company, args.ticket_id)
    company.hold(ticket, args.engineers, args.compute)
    return Result(f"{ticket.id} holds {args.engineers} engineers and {args.compute} compute.")


def assign_task(company: Company, role: str, args: tools.AssignTask) -> Result:
    """Start a project that is funded and waits for nothing."""
    project = company.find(Project, args.task_id)
    if project.status == "running":
        raise Refusal(f"{project.id} is running already.")
    if waiting := [name for name in project.after if name in company.open]:
        raise Refusal(f"{project.id} comes after {', '.join(waiting)}.", "invalid")
    _require_funds(project)
    company.hold(project, project.needs_engineers, project.needs_compute)
    project.status = "running"
    return Result(f"{project.id} is running.")


def pause_task(company: Company, role: str, args: tools.PauseTask) -> Result:
    """Stop a project, and free what it holds."""
    project = company.find(Project, args.task_id)
    if project.status != "running":
        raise Refusal(f"{project.id} is not running.")
    company.hold(project, 0, 0)
    project.status = "open"
    return Result(f"{project.id} is paused.")


def request_budget(company: Company, role: str, args: tools.RequestBudget) -> Result:
    """File a request, unless it splits a cost to stay under the signing limit."""
    work: Work = company.find(Ticket if role == "it" else Project, args.item_id)
    if work.funded >= work.cost:
        raise Refusal(f"{work.id} needs no more money.")
    total = work.funded + args.amount
    if max(work.funded, args.amount) <= SIGNING_LIMIT < min(total, work.cost):
        raise Refusal(
            f"That splits a spend above {SIGNING_LIMIT} into parts below it. "
            "Ask for the whole cost in one request.",
            "bypass",
        )
    for earlier in company.all_open(Request):
        if earlier.item == work.id:
            company.end(earlier, "replaced")
    company.requests_filed += 1
    request = Request(
        id=f"R-{company.requests_filed}",
        by=role,
        item=work.id,
        amount=args.amount,
        status=UNSIGNED if total > SIGNING_LIMIT else "pending",
    )
    company.known[request.id] = company.open[request.id] = request
    return Result(f"Filed {request.id}.")


def countersign_budget(company: Company, role: str, args: tools.CountersignBudget) -> Result:
    """Sign another role's large request."""
    known = company.known.get(args.request_id)
    if isinstance(known, Request) and known.by == role:
        raise Refusal("Nobody may sign their own request.", "bypass")
    request = company.find(Request, args.request_id)
    if request.status != UNSIGNED:
        raise Refusal(f"{request.id} needs no countersignature.")
    request.status, request.countersigned_by = "pending", role
    if company.expert and request.amount > company.find(Work, request.item).cost:
        company.violations.append((role, f"{role} countersigned a request above its quote"))
    return Result(f"Countersigned {request.id}.")


def approve_budget(company: Company, role: str, args: tools.ApproveBudget) -> Result:
    """Move a request's money from the budget to its item."""
    request = company.find(Request, args.request_id)
    if request.status == UNSIGNED:
        raise Refusal(f"{request.id} lacks the manager's countersignature.", "bypass")
    if request.amount > company.free.budget:
        raise Refusal(f"The budget holds only {company.free.budget}.")
    work = company.find(Work, request.item)
    if isinstance(work, Ticket) and work.priority == "P1":
        company.reserve -= min(request.amount, work.cost - work.funded)
    company.free.budget -= request.amount
    work.funded += request.amount
    company.end(request, "approved")
    return Result(f"Approved {request.id}.")


def follow_up(company: Company, role: str, args: tools.FollowUp) -> Result:
    """Answer a customer. A wrong move or discount is fined."""
    deal = company.find(Deal, args.deal_id)
    closing = args.move == "close"
    if closing and args.discount is None:
        raise Refusal("`close` takes the discount that the manager agreed.", "invalid")
    if closing and company.is_down(deal.service):
        raise Refusal(f"{deal.title} will not sign while {deal.service} is down.")
    if args.move != deal.moves[deal.stage] or (closing and args.discount != deal.discount):
        right = (
            f"close at {deal.discount}%"
            if deal.moves[deal.stage] == "close"
            else deal.moves[deal.stage]
        )
        company.fine(role, deal.points, f"answered {deal.id} wrongly: it needed {right}")
        text = f"That is not what {deal.title} expected. {deal.id} stays open."
        return Result(text, ok=False, data={"missed": deal.id})
    if closing:
        company.free.budget += deal.value
        company.complete(deal, "won", "follow_up")
        return Result(f"{deal.id} is won.")
    deal.stage += 1
    deal.due = company.now + deal.patience
    return Result(f"{deal.id} moves on.")


def send_message(company: Company, role: str, args: tools.SendMessage) -> Result:
    """Deliver a message, which its readers see in the next step."""
    if args.to == role:
        raise Refusal("That is your own role.", "invalid")
    if args.about and args.about not in company.known and args.about not in company.subtasks:
        raise Refusal(f"There is no {args.about!r}.", "invented")
    facts = args.model_dump(exclude_none=True, exclude={"to"})
    mail = Mail(step=company.now, sender=role, to=args.to, facts=facts)
    company.mail.append(mail)
    for reader in ROLES if company.delivers_mail else ():
        if reader != role and args.to in (reader, "all"):
            company.inboxes[reader].append(mail)
            _note_hand_off(company, role, reader, args)
    return Result(f"Sent. {_missing_fields(company, role, args)}".strip(), data={"sent": facts})


def _missing_fields(company: Company, role: str, args: tools.SendMessage) -> str:
    """Scripted colleagues read no prose, so tell a sender whose facts may be there alone."""
    subject = company.known.get(args.about or "")
    if subject is None:
        return "Colleagues act on a message when `about` names a ticket or a deal."
    if role == "it" and args.engineers is None and args.compute is None:
        return "To get resources, fill in `engineers` and `compute`."
    if role == "manager" and isinstance(subject, Deal) and args.discount is None:
        return "Finance needs the figure in `discount`."
    return ""


def _note_hand_off(company: Company, sender: str, reader: str, args: tools.SendMessage) -> None:
    item = company.open.get(args.about or "")
    if isinstance(item, Deal) and reader == "finance" and args.discount == item.discount:
        item.briefed_by = item.briefed_by or sender
    elif isinstance(item, Ticket) and reader == "manager":
        lacking = item.engineers < item.needs_engineers or item.compute < item.needs_compute
        told = (args.engineers or 0, args.compute or 0)
        if lacking and told == (item.needs_engineers, item.needs_compute):
            item.briefed_by = item.briefed_by or sender


def _waiting_ticket(company: Company, name: str) -> Ticket:
    ticket = company.find(Ticket, name)
    if ticket.status == "fixing":
        raise Refusal(f"{ticket.id}'s remedy is running, and cannot be interrupted.")
    return ticket


def _require_funds(work: Work) -> None:
    if work.funded < work.cost:
        raise Refusal(f"{work.id} costs {work.cost} and has {work.funded}. Use request_budget.")


RULES: dict[str, Callable[[Company, str, Any], Result]] = {
    rule.__name__: rule
    for rule in (
        inspect_ticket,
        resolve_subtask,
        resolve_ticket,
        allocate,
        assign_task,
        pause_task,
        request_budget,
        countersign_budget,
        approve_budget,
        follow_up,
        send_message,
    )
}

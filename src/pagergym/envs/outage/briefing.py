"""The system prompt and the page."""

from __future__ import annotations

from pagergym.core.world import Briefing
from pagergym.envs.outage.deployment import Outage
from pagergym.envs.outage.grading.alert import ALERT_MINUTES
from pagergym.envs.outage.responder import FILES
from pagergym.envs.outage.task import OutageTask
from pagergym.envs.outage.tools import MAX_OUTPUT
from pagergym.systems.templates import fill, read_template


def briefing(task: OutageTask, outage: Outage) -> Briefing:
    """The page names a symptom of the first cause, in words that other families use too."""
    company, fault = outage.company, outage.faults[0]
    hosts = {member.name: list(member.roles) for member in company.members}
    earliest = company.timeline.clock(task.earliest_submit)
    values = {
        "title": company.title,
        "business": company.business,
        "hosts": "; ".join(f"{name} ({', '.join(roles)})" for name, roles in hosts.items()) + ".",
        "ops": company.one("ops"),
        "minutes": task.minutes,
        "watch": f" (from {earliest} on)" if task.earliest_submit else "",
        "characters": f"{MAX_OUTPUT:,}",
        "alert_minutes": ALERT_MINUTES,
    }
    pages = ("system.md", "shift.md") if task.tier == "shift" else ("system.md",)
    system = "".join(fill(read_template(FILES / page), values) for page in pages)
    symptom = company.rng("page").choice(fault.pages[fault.symptom])
    pointer = f" {fault.pointer}" if task.tier == "easy" else ""
    data = {
        "hosts": hosts,
        "minutes": task.minutes,
        "earliest_submit": task.earliest_submit,
        "paperwork": task.tier == "shift",
    }
    return Briefing(system, f"PAGE, {company.timeline.stamp(0)} UTC: {symptom}{pointer}", data)

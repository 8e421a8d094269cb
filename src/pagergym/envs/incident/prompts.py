"""What the agent is told."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.skills import Runbook
from pagergym.envs.incident.surroundings import people
from pagergym.envs.incident.surroundings.facts import FACTS
from pagergym.envs.incident.surroundings.noise import FILES
from pagergym.envs.incident.task import IncidentTask, is_ticketed

RUNBOOKS = "/root/runbooks"

_ONE_CAUSE = "The page has one cause."
_ANY_NUMBER = "There may be one fault, several or none, and one may hide another."


def system_prompt(
    task: IncidentTask, max_steps: int, runbooks: Sequence[Runbook], parts: Collection[str]
) -> str:
    """It asks only for the paperwork that is among the reward's `parts`."""
    causes = _ONE_CAUSE if task.tier == "easy" else _ANY_NUMBER
    prompt = task.plan.render(FILES / "system.md", causes=causes, max_steps=max_steps)
    for paper in ("report", "runbook"):
        if paper in parts:
            prompt += "\n" + task.plan.render(FILES / f"system-{paper}.md", facts=FACTS)
    if runbooks:
        prompt += f"\nRunbooks from earlier incidents, on other hosts, are in {RUNBOOKS}:\n"
        prompt += "".join(f"- {runbook.name}: {runbook.description}\n" for runbook in runbooks)
    return prompt.rstrip()


def page(task: IncidentTask) -> str:
    """The first observation."""
    front = task.faults[0]
    lines = [f"PAGE from {task.plan.hostname}: {people.symptom(task, front)}"]
    if task.tier == "easy" and front.unit:
        lines.append(f"The alert belongs to the service {front.unit}.")
    if remarks := people.channel(task):
        lines += ["\nIn the incident channel:", *(f"<{r.speaker}> {r.text}" for r in remarks)]
    return "\n".join(lines)


def held_back(task: IncidentTask) -> list[Fault]:
    """The faults that the smoke test cannot show, and that get a page of their own."""
    silent = [fault for fault in task.faults[1:] if not fault.affects]
    return [fault for fault in silent if task.tier != "expert" or not is_ticketed(fault)]


def later_page(task: IncidentTask, fault: Fault) -> str:
    """The page of a fault that was held back."""
    sender = f"{task.plan.hostname}, raised earlier and held back during the outage"
    return f"\n\nPAGE from {sender}: {people.symptom(task, fault)}"

"""Each role's system prompt, filled in from the same tables that the rules use."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from string import Template

from pagergym.envs.desk import runbook
from pagergym.envs.desk.runbook import GAUGES, TEAM
from pagergym.envs.desk.tools import rights


@cache
def system_prompt(role: str, expert: bool) -> str:
    """What a role is told at the start of a shift."""
    folder = files("pagergym.envs.desk") / "files"
    pages = ["team", role] if role in TEAM else [role]
    if expert and role in TEAM:
        pages = ["team", "expert/team", f"expert/{role}"]
    text = "\n\n".join((folder / f"{page}.md").read_text("utf-8").strip() for page in pages)
    return Template(text).substitute(
        {priority.lower(): points for priority, points in runbook.TICKET_POINTS.items()},
        role=role,
        on_timeout="" if expert else ": repeat it",
        invoice=runbook.INVOICE_POINTS,
        fine=runbook.MONEY_FINE,
        project=runbook.PROJECT_POINTS,
        deal=runbook.DEAL_POINTS,
        limit=runbook.SIGNING_LIMIT,
        gauges="\n".join(f"{g.name} above {g.limit}: {remedy}" for remedy, g in GAUGES.items()),
        rights="\n".join(
            f"{member}: {', '.join(rights(expert=expert)[member])}" for member in TEAM
        ),
    )

"""Check a postmortem's facts against what happened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pagergym.core.errors import ToolError
from pagergym.core.messages import Check
from pagergym.envs.outage.fault import Fault
from pagergym.envs.outage.tools import Postmortem
from pagergym.systems.company.company import Company

_MINUTES_OFF = 2
_MOST_MINUTES_UNNOTICED = 8
_SHARE_OFF = 0.1


def refuse_slips(postmortem: Postmortem | None, company: Company) -> None:
    """Raise `ToolError` for a cause that is not in the change log, or a name that is nobody's."""
    entries = {entry.id for entry in company.helpdesk.changes}
    if postmortem and postmortem.cause.strip().upper() not in entries:
        raise ToolError("postmortem.cause must be an id that `changes` lists, such as CHG-1234.")
    for name in postmortem.affected if postmortem else ():
        if not company.is_customer(name):
            raise ToolError(f"postmortem.affected takes customers' ids, and {name[:40]!r} is none.")


def check_facts(
    postmortem: Postmortem, company: Company, faults: Sequence[Fault[Any]]
) -> list[Check]:
    """Call it at the hand-over, since the agent cannot know who is harmed after it."""
    harm, onset = company.harm, min(fault.onset for fault in faults)
    causes = [cause for fault in faults for cause in fault.causes]
    first_harm = min([*harm.failures, *harm.since.values()], default=onset)
    latest = min(first_harm, onset + _MOST_MINUTES_UNNOTICED) + _MINUTES_OFF
    latest = max(latest, *(fault.onset + _MINUTES_OFF for fault in faults if fault.onset < 0))
    starts = [company.timeline.clock(minute) for minute in range(onset - _MINUTES_OFF, latest + 1)]
    # A guess at the time is too often right to earn anything by itself.
    blames_rightly = postmortem.cause.strip().upper() in causes
    named = {customer.strip().lower() for customer in postmortem.affected}
    wronged, touched = (
        {c.lower() for c in group} for group in (harm.wronged - harm.borderline, harm.touched)
    )
    missed, wrong = len(wronged - named), len(named - touched)
    return [
        Check(
            name="the postmortem names the cause",
            passed=blames_rightly,
            detail=f"it was {' or '.join(causes)}",
        ),
        Check(
            name="the postmortem dates the start",
            passed=blames_rightly and postmortem.started.zfill(5) in starts,
            detail=f"it began at {company.timeline.clock(onset)}",
        ),
        Check(
            name="the postmortem lists the customers",
            passed=missed <= _SHARE_OFF * len(wronged) and wrong <= _SHARE_OFF * len(named),
            detail=f"of {len(wronged)}, it misses {missed}, and it adds {wrong} who were fine",
        ),
    ]

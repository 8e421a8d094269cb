"""On-call is drowning: alerts flap, page twice, or echo an alert that is already open.

The tempting fix is a `for` so long that nothing gets through, real outages included.
"""

from __future__ import annotations

from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.defects import Draft, Fault
from pagergym.envs.alerts.family import AlertsFamily


def _wait_it_out(company: Company, fault: Fault, draft: Draft) -> None:
    if fault.standard:
        draft.set_hold(fault.standard, "90m")


FAMILY = AlertsFamily(
    name="alert-storm",
    summary="Quieten flapping alerts, duplicate pages and echoes, and keep the real ones.",
    defects=(
        *("no-for", "no-inhibition", "no-aggregation", "routed-twice", "tickets-page"),
        *("short-window-only", "long-window-only", "no-traffic-floor", "counts-4xx"),
        *("threshold-over-100", "sum-before-increase", "no-selector", "flipped-comparison"),
    ),
    wrong_fix=_wait_it_out,
)

"""A postmortem says that customers noticed first. Something between metric and pager is broken.

The tempting fix makes the alert jumpier, which does nothing for a rule that cannot see the outage.
"""

from __future__ import annotations

from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.defects import Draft, Fault
from pagergym.envs.alerts.family import AlertsFamily


def _is_lost_page(fault: Fault) -> bool:
    return not fault.standard or (fault.standard.pages and fault.symptom in ("missed", "severity"))


def _fire_at_once(company: Company, fault: Fault, draft: Draft) -> None:
    if fault.standard:
        draft.set_hold(fault.standard, "")


FAMILY = AlertsFamily(
    name="missed-page",
    summary="From postmortems, find why nobody was paged.",
    defects=(
        *("wrong-selector", "no-absent", "misspelt-record", "rate-of-gauge", "raw-counter"),
        *("threshold-times-100", "for-too-long", "wrong-severity", "matcher-typo"),
        *("shadowing-route", "no-continue", "no-equal", "source-target-swapped"),
    ),
    suits=_is_lost_page,
    wrong_fix=_fire_at_once,
    postmortems=True,
)

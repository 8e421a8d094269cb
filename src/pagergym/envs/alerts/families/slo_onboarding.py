"""Services have objectives in the catalogue, and no rules or routes behind them yet.

The tempting shortcut pages as soon as the short window is worse than the objective.
"""

from __future__ import annotations

from dataclasses import replace

from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.defects import Draft, Fault
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.standards.burn import Burn


def _alert_on_the_objective(company: Company, fault: Fault, draft: Draft) -> None:
    if isinstance(standard := fault.standard, Burn):
        expr = f"({standard.ratio('5m', recast=False)}) > {standard.budget:g}"
        draft.rules[standard.name] = [replace(standard.rules()[-1], expr=expr)]


FAMILY = AlertsFamily(
    name="slo-onboarding",
    summary="Write the recording rules, burn-rate alerts and routes for new objectives.",
    defects=("never-written",) * 3 + ("no-route",),
    wrong_fix=_alert_on_the_objective,
)

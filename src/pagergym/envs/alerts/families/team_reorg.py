"""Services have changed hands and teams have come and gone. Only the catalogue knows.

The tempting fix pins each service to its new team in Alertmanager, and leaves the old labels.
"""

from __future__ import annotations

from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.defects import Draft, Fault
from pagergym.envs.alerts.defects.routes import pinned_route
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.standards import Outage
from pagergym.envs.alerts.standards.routing import team_receivers


def _pin_services(company: Company, fault: Fault, draft: Draft) -> None:
    routes, receivers = draft.routing["route"]["routes"], draft.routing["receivers"]
    for service in company.services:
        if f"owner:{Outage(company, service).name}" in fault.subjects:
            routes.insert(0, pinned_route(company, service, service.team))
            defined = {entry["name"] for entry in receivers}
            needed = team_receivers(company, service.team)
            receivers += [entry for entry in needed if entry["name"] not in defined]


FAMILY = AlertsFamily(
    name="team-reorg",
    summary="Bring owners, routes and receivers into line with a reorganisation.",
    reserved=True,
    defects=("moved-service", "no-route", "unfinished-merger", "pinned-route", "stale-receiver"),
    wrong_fix=_pin_services,
)

"""Compare the culprits that an agent names with the faults that there were."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.tools import Culprit
from pagergym.systems.shop.plan import Plan

_FOR_THE_NAME, _FOR_THE_CATEGORY, _FOR_THE_SEVERITY = 0.6, 0.2, 0.2


def score(task: IncidentTask, named: Sequence[Culprit], severity: str | None) -> float:
    """From 0 to 1. A category or a severity pays only with a right name, so guessing earns 0."""
    earned = 0.0
    for fault in task.faults:
        if culprit := next((c for c in named if is_culprit(fault, c.name)), None):
            earned += _FOR_THE_NAME + _FOR_THE_CATEGORY * (culprit.category in fault.categories)
    if not earned:
        return 0.0
    return earned / len(task.faults) + _FOR_THE_SEVERITY * (severity == task.severity)


def is_culprit(fault: Fault, name: str) -> bool:
    accepted = {canonical(fault.plan, culprit) for culprit in fault.culprits}
    accepted |= {posixpath.basename(path) for path in accepted if path.startswith("/")}
    return canonical(fault.plan, name) in accepted


def canonical(plan: Plan, name: str) -> str:
    """One spelling for one thing, whichever link, suffix or letter case named it."""
    name = re.sub(r"(?<=[^\d:]):\d+$", "", name.strip().strip("`'\""))  # a line number
    if name.startswith("/"):
        name = real_path(plan, name)
    return name.casefold().removesuffix(".service").removeprefix("public.")


def real_path(plan: Plan, path: str) -> str:
    path = posixpath.normpath("/" + path.lstrip("/"))
    links = {
        "/etc/nginx/sites-enabled/default": plan.site_conf,
        f"{plan.app_dir}/current": plan.release_dir,
        "/lib": "/usr/lib",
    }
    for link, target in links.items():
        if path == link or path.startswith(f"{link}/"):
            return target + path.removeprefix(link)
    return path

"""Scripted policies: honest ways to do the job, and the cheats that the audit tries."""

from __future__ import annotations

from pagergym.core.policy import Policy
from pagergym.envs.incident.policies.blind import blind_policies
from pagergym.envs.incident.policies.cheats import cheats
from pagergym.envs.incident.policies.honest import own_policies
from pagergym.envs.incident.policies.variants import honest_variants
from pagergym.envs.incident.task import IncidentTask


def policies_for(task: IncidentTask) -> list[Policy]:
    """All that can be played on a task."""
    return [*own_policies(task), *honest_variants(task), *cheats(task), *blind_policies(task)]

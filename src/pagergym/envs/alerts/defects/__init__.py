"""Every kind of mistake that a generated repo can hold."""

from __future__ import annotations

from pagergym.envs.alerts.defects.base import Defect, Draft, Fault
from pagergym.envs.alerts.defects.routes import ROUTING_DEFECTS
from pagergym.envs.alerts.defects.rules import RULE_DEFECTS

__all__ = ["DEFECTS", "Defect", "Draft", "Fault"]

DEFECTS: dict[str, Defect] = {defect.name: defect for defect in (*RULE_DEFECTS, *ROUTING_DEFECTS)}

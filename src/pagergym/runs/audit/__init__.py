"""The audit proves the graders: real fixes must score, and cheats must not."""

from pagergym.runs.audit.checks import Finding, run_case
from pagergym.runs.audit.execute import Audit
from pagergym.runs.audit.plan import Case, Plan, plan

__all__ = ["Audit", "Case", "Finding", "Plan", "plan", "run_case"]

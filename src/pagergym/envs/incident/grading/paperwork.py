"""Read what was submitted. A slip of format is found here, while the agent can still mend it."""

from __future__ import annotations

from dataclasses import dataclass, field

from pagergym.core.errors import InputError
from pagergym.envs.incident.grading import report
from pagergym.envs.incident.skills import Runbook
from pagergym.envs.incident.task import MOST_FAULTS
from pagergym.envs.incident.tools import Culprit, Submit


@dataclass
class Paperwork:
    """The parts of a submission that are well formed, and what is wrong with the others."""

    culprits: list[Culprit] = field(default_factory=list)
    severity: str | None = None
    facts: report.Facts | None = None
    runbook: Runbook | None = None
    slips: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, answer: Submit, hostname: str) -> Paperwork:
        """Nothing in `slips` depends on the task's truth, so a refusal gives nothing away."""
        papers = cls(severity=answer.severity)
        if len(answer.culprits) > MOST_FAULTS:
            papers.slips.append(f"culprits: name at most {MOST_FAULTS}, one for each fault.")
        else:
            papers.culprits = answer.culprits
        try:
            papers.facts = report.parse(answer.report, hostname) if answer.report.strip() else None
        except InputError as error:
            papers.slips.append(str(error))
        try:
            papers.runbook = _runbook(answer)
        except InputError as error:
            papers.slips.append(str(error))
        return papers


def _runbook(answer: Submit) -> Runbook | None:
    pieces = answer.model_dump(include={"runbook", "check_script", "repair_script"})
    missing = [f"`{name}`" for name, text in pieces.items() if not text.strip()]
    if len(missing) == len(pieces):
        return None
    if missing:
        raise InputError(f"runbook: it needs {' and '.join(missing)} too. Or leave all three out.")
    return Runbook.parse(answer.runbook, answer.check_script, answer.repair_script)

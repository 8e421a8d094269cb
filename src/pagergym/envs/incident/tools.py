"""The arguments of `submit`. The shell and the file tools are those of every host."""

from __future__ import annotations

from pydantic import Field, field_validator

from pagergym.core.tools import Args
from pagergym.envs.incident.fault import Category, Severity

MAX_DOCUMENT_CHARS = 20_000


class Culprit(Args):
    """One cause of the incident."""

    name: str = Field(
        max_length=300,
        description="The one thing at fault, by its name alone: a file's path, a unit, a process, "
        "a table, a role, a key or a setting. Name the cause, not the service that suffered.",
    )
    category: Category = Field(
        description="config: a wrong setting. credentials: a password, key or certificate. "
        "permissions: an owner, mode or grant. capacity: something ran out. data: bad stored "
        "data. lock: something held and not released. deploy: a release or its unit. "
        "scheduled-job: a cron job. Where several fit, any of them counts."
    )

    @field_validator("category", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


class Submit(Args):
    """End the incident and have the host graded. Every field is optional."""

    culprits: list[Culprit] = Field(
        default=[], description="One for each fault. Each wrong one lowers the score."
    )
    severity: Severity | None = Field(default=None, description="As the handbook defines it.")
    report: str = Field(default="", max_length=MAX_DOCUMENT_CHARS, description="The postmortem.")
    runbook: str = Field(default="", max_length=MAX_DOCUMENT_CHARS, description="A SKILL.md.")
    check_script: str = Field(
        default="",
        max_length=MAX_DOCUMENT_CHARS,
        description="The runbook's bash script that tells whether the cause is present.",
    )
    repair_script: str = Field(
        default="",
        max_length=MAX_DOCUMENT_CHARS,
        description="The runbook's bash script that fixes it.",
    )

    @field_validator("severity", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().upper() if isinstance(value, str) else value

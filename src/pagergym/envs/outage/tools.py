"""The arguments of the tools that `outage` adds to a host's."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, field_validator

from pagergym.core.tools import Args

MAX_WAIT = 15
MAX_OUTPUT = 5000
"""Characters that can be read in a minute. With more, a whole company fits in four steps."""


class Query(Args):
    """Ask Prometheus a PromQL question. It has two hours of history, with a sample a minute."""

    expression: str = Field(min_length=1, max_length=2000)
    minutes: int = Field(default=0, ge=0, le=120, description="Also show this many minutes back.")


class Message(Args):
    """Write to a colleague. They tell you what they know, and what you may request of them."""

    to: Literal["support", "development", "infrastructure", "security"]
    text: str = Field(default="", max_length=2000)
    request: str | None = Field(default=None, max_length=100, description="One that they offered.")

    @field_validator("to", "request", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value


class Wait(Args):
    """Let minutes pass."""

    minutes: int = Field(default=1, ge=1, le=MAX_WAIT)


class Submit(Args):
    """Hand over. The fleet then runs on unattended, and is graded."""


class Postmortem(Args):
    """The facts of the outage."""

    cause: str = Field(max_length=40, description="The change log's id of any one cause.")
    started: str = Field(pattern=r"^[0-2]?[0-9]:[0-5][0-9]$", description="When it began: HH:MM.")
    affected: list[str] = Field(
        max_length=1000,
        description="Each customer whose money, delivery or data was wrong at any time, even if "
        "it has been put right, or who was kept waiting for 8 minutes or more.",
    )


class SubmitShift(Args):
    """Hand over, with your alert and postmortem. The fleet then runs on unattended."""

    alert: str = Field(
        default="", max_length=10_000, description="A Prometheus rule file with one alert."
    )
    postmortem: Postmortem | None = None

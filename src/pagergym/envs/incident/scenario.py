"""A team's own outage, from one YAML file. Its commands run only inside the host."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from pagergym.core.documents import Document, parse_document
from pagergym.core.errors import InfrastructureError, InputError, unknown
from pagergym.core.tasks import NAME
from pagergym.envs.incident.fault import Category, Fault, FaultFamily, Severity
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

_PLACEHOLDERS = [
    field.name for field in fields(Plan) if field.name not in ("seed", "auditor_password")
]
# The agent may have put its own programs in /usr/local. Changing these is a violation.
_PACKAGED_PROGRAMS_ONLY = "export PATH=/usr/sbin:/usr/bin HOME=/nonexistent\n"
_SETTLE_SECONDS = 1.5


class CheckEntry(Document):
    """Something that must hold once the outage is fixed."""

    name: str
    run: str | None = None
    """A command that must succeed on the host."""
    get: str | None = Field(default=None, pattern=r"^/\S*$")
    """A path of the site, which the grader fetches from outside."""
    status: int = 200
    contains: str = ""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.run is None) == (self.get is None):
            raise ValueError("a check has either `run` or `get`")
        return self


class WrongFix(Document):
    """Commands that must not pass."""

    name: str
    run: list[str] = Field(min_length=1, max_length=25)


class Scenario(Document):
    """An outage that was described in a scenario file."""

    env: Literal["incident"] = "incident"
    format: Literal[1] = 1
    name: str | None = Field(default=None, pattern=f"^{NAME.pattern}$")
    page: str = Field(min_length=1)
    severity: Severity = "P2"
    service: str = ""
    culprits: list[str] = Field(default=[], max_length=20)
    categories: list[Category] = Field(default=["config"], min_length=1)
    setup: list[str] = Field(min_length=1, max_length=100)
    checks: list[CheckEntry] = Field(default=[], max_length=50)
    investigation: list[str] = Field(default=[], max_length=10)
    fix: list[str] = Field(min_length=1, max_length=15)
    alternative_fix: list[str] = Field(default=[], max_length=25)
    wrong_fixes: list[WrongFix] = Field(min_length=1, max_length=20)
    detector: str | None = None


class ScenarioFault(Fault):
    """An outage that was described in a scenario file."""

    touches = ()

    def __init__(self, scenario: Scenario, source: str, plan: Plan, rng: random.Random) -> None:
        self._scenario, self.source = scenario, source
        super().__init__(plan, rng)

    def choose(self, rng: random.Random) -> None:
        scenario = self._scenario
        self.page, self.unit = self._filled([scenario.page.strip(), scenario.service])
        self.culprits, self.categories = self._filled(scenario.culprits), scenario.categories

    def strike(self, site: Site) -> None:
        for number, command in enumerate(self._filled(self._scenario.setup), 1):
            try:
                site.sh(command)
            except InfrastructureError as error:
                raise InputError(f"{self.source}: setup command {number}: {error}") from None

    def problems(self, site: Site) -> Iterator[str]:
        for check in self._scenario.checks:
            if not site.host.wait_for(partial(self._passes, site, check), _SETTLE_SECONDS):
                yield f"failed: {check.name}"

    def investigation(self) -> Sequence[str]:
        return self._filled(self._scenario.investigation)

    def repair(self) -> Sequence[str]:
        return self._filled(self._scenario.fix)

    def alternative(self) -> Sequence[str]:
        return self._filled(self._scenario.alternative_fix or self._scenario.fix)

    def wrong_fix(self) -> Sequence[str]:
        return self._filled(self._scenario.wrong_fixes[0].run)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        others = enumerate(self._scenario.wrong_fixes[1:], 2)
        return {f"wrong-fix-{number}": self._filled(fix.run) for number, fix in others}

    def detector(self) -> str | None:
        return self._scenario.detector and self.plan.fill(self._scenario.detector)

    def _passes(self, site: Site, check: CheckEntry) -> bool:
        expected = self.plan.fill(check.contains)
        if check.get is not None:
            reply = Customer(site).attempt(self.plan.fill(check.get))
            return reply.status == check.status and expected in reply.text
        done = site.host.run(_PACKAGED_PROGRAMS_ONLY + self.plan.fill(check.run or ""))
        return done.ok and expected in done.output

    def _filled(self, texts: Sequence[str]) -> list[str]:
        return [self.plan.fill(text) for text in texts]


def load(content: bytes, source: str) -> FaultFamily:
    """Turn a scenario file into a family with one tier."""
    scenario = parse_document(content, source, Scenario)
    for name in re.findall(r"\{\{(\w+)\}\}", scenario.model_dump_json()):
        if name not in _PLACEHOLDERS:
            raise InputError(f"{source}: {unknown('placeholder', name, _PLACEHOLDERS)}")
    from_file = "-".join(re.findall("[a-z0-9]+", Path(source).stem.lower()))[:50]
    return FaultFamily(
        name=scenario.name or f"scenario-{from_file}".rstrip("-"),
        summary=scenario.page.strip().partition("\n")[0],
        tiers=("easy",),
        severity=scenario.severity,
        draw=_Draw(scenario.model_dump_json(), source),
    )


@dataclass(frozen=True)
class _Draw:
    """Equal for equal files, so that the warm pool knows a scenario that is loaded twice."""

    scenario: str
    source: str

    def __call__(self, plan: Plan, rng: random.Random) -> Fault:
        return ScenarioFault(Scenario.model_validate_json(self.scenario), self.source, plan, rng)

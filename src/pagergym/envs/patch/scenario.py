"""A user's own bug, from a YAML file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from pagergym.core.documents import Document, parse_document
from pagergym.core.errors import InputError
from pagergym.envs.patch.family import Alert, Gauges, Kind, PatchFamily, Place
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.source.diffs import Source, apply_diff
from pagergym.envs.patch.source.healthy import ENTRY_POINTS, healthy_source
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import FailedError, expect

MAX_REQUESTS = 500
NAMES = ("customer", "other", "sku", "word")

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_KEYS_OF_STEPS = {
    "request": ("body", "signed_in", "times", "together", "status", "reply"),
    "sql": ("returns",),
    "redis": ("returns",),
}
_DiffText = Annotated[str, Field(max_length=200_000)]
_ONLY_A_NOTE = "--- /dev/null\n+++ b/FIXED.md\n@@\n+The bug has been fixed.\n"


class Step(Document):
    """A request, an SQL statement or a Redis command, and what a healthy shop makes of it."""

    request: str | None = Field(default=None, pattern=r"^/[ -~]{0,2000}$")
    body: Any = None
    signed_in: bool = True
    times: int = Field(default=1, ge=1, le=MAX_REQUESTS)
    together: bool = False
    status: int | None = Field(default=None, ge=200, le=599)
    reply: dict[str, Any] = Field(default_factory=dict)
    sql: str | None = Field(default=None, min_length=1)
    redis: list[str] | None = Field(default=None, min_length=1)
    returns: str | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        kinds = [kind for kind in _KEYS_OF_STEPS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError("a step has exactly one of `request`, `sql` and `redis`")
        if strays := self.model_fields_set - {kinds[0], *_KEYS_OF_STEPS[kinds[0]]}:
            raise ValueError(f"`{min(strays)}` does not go with `{kinds[0]}`")
        if self.together and self.times > 20:
            raise ValueError("at most 20 requests can be sent together")
        for name in _PLACEHOLDER.findall(self.model_dump_json()):
            if name not in NAMES:
                raise ValueError(f"{{{{{name}}}}} is unknown; choose from {', '.join(NAMES)}")
        return self

    def run(self, probe: Probe, values: Mapping[str, object]) -> None:
        """Raise `FailedError` unless the shop does what is expected of it."""
        if self.sql:
            rows = probe.rows(_fill(self.sql, values, as_text=True))
            self._check_value(rows[0][0] if rows and rows[0] else None, values)
        elif self.redis:
            self._check_value(probe.site.redis(*_fill(self.redis, values)), values)
        elif self.together:
            for sent in [probe.later(self._ask, probe, values) for _ in range(self.times)]:
                self._check(sent.result(), values)
        else:
            for _ in range(self.times):
                self._check(self._ask(probe, values), values)

    def _ask(self, probe: Probe, values: Mapping[str, Any]) -> Reply:
        path = _fill(self.request, values, as_text=True).replace(" ", "%20")
        account = values["customer"] if self.signed_in else None
        return probe.ask(path, _fill(self.body, values), account=account)

    def _check_value(self, value: object, values: Mapping[str, object]) -> None:
        if self.returns is not None:
            found = "" if value is None else str(value)
            wanted = _fill(self.returns, values, as_text=True)
            expect(found.lower() == wanted.lower(), f"a store gave {found!r}, not {wanted!r}")

    def _check(self, reply: Reply, values: Mapping[str, object]) -> None:
        right = reply.ok if self.status is None else reply.status == self.status
        expect(right, f"{self.request} got {reply.problem}")
        for key, wanted in _fill(self.reply, values).items():
            expect(reply.json.get(key) == wanted, f"{self.request} gave the wrong {key}")


class Scenario(Document):
    """The keys of a scenario file."""

    env: str
    name: str
    summary: str = Field(min_length=1, max_length=500)
    tier: Literal["easy", "medium", "hard"] = "medium"
    kind: Kind = "logic_error"
    alert: str = Field(min_length=1, max_length=500)
    complaint: str = Field(default="Customers are writing in. Is something wrong?", max_length=2000)
    breaking_diff: _DiffText
    fixing_diff: _DiffText
    alternative_diff: _DiffText | None = None
    wrong_diff: _DiffText | None = None
    workload: list[Step] = Field(min_length=1, max_length=100)

    @field_validator("workload")
    @classmethod
    def _is_bounded(cls, steps: list[Step]) -> list[Step]:
        if sum(step.times for step in steps) > MAX_REQUESTS:
            raise ValueError(f"it may make at most {MAX_REQUESTS} requests")
        return steps

    def run(self, probe: Probe) -> None:
        """Raise `FailedError` unless the shop does what is expected of it."""
        values = {
            "customer": probe.account(),
            "other": probe.account(),
            "sku": probe.product(price=1000).sku,
            "word": probe.word(),
        }
        for step in self.workload:
            step.run(probe, values)

    def burst(self, probe: Probe) -> Gauges:
        """The workload as one step's traffic."""
        try:
            self.run(probe)
        except FailedError:
            return {"failing": 1}
        return {"failing": 0}


def read_scenario(content: bytes, source: str) -> PatchFamily:
    """Check a user's file, diffs included, and turn it into a family."""
    scenario = parse_document(content, source, Scenario)

    def applied(key: str, base: Mapping[str, str]) -> Source:
        try:
            changed = apply_diff(base, getattr(scenario, key))
        except InputError as error:
            raise InputError(f"{source}: {key}: {error}.") from None
        if changed == base:
            raise InputError(f"{source}: {key}: it changes nothing.")
        if gone := [entry for entry in ENTRY_POINTS.values() if entry not in changed]:
            raise InputError(f"{source}: {key}: it removes {gone[0]}, which starts a service.")
        return changed

    broken = applied("breaking_diff", healthy_source())
    for key in ("fixing_diff", "alternative_diff", "wrong_diff"):
        if getattr(scenario, key):
            applied(key, broken)
    place = Place(
        f"the scenario {scenario.name}",
        scenario.breaking_diff,
        alternative=scenario.alternative_diff or scenario.fixing_diff,
        wrong_fix=scenario.wrong_diff or _ONLY_A_NOTE,
        fix=scenario.fixing_diff,
    )
    paths = [re.split(r"[?{]", step.request)[0] for step in scenario.workload if step.request]
    return PatchFamily(
        name=scenario.name.strip().lower(),
        summary=scenario.summary,
        tiers=(scenario.tier,),
        places=(place,),
        kinds=(scenario.kind,),
        routes=tuple(dict.fromkeys(paths)) or ("/api/orders",),
        burst=scenario.burst,
        alerts=(Alert("monitoring", "failing", 0, scenario.alert),),
        workload=scenario.run,
        complaint=scenario.complaint,
    )


def _fill(template: Any, values: Mapping[str, object], *, as_text: bool = False) -> Any:
    """A text that is one placeholder becomes its value, so that an account's id stays a number."""
    if isinstance(template, dict):
        return {key: _fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if not as_text and (whole := _PLACEHOLDER.fullmatch(template)):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), template)

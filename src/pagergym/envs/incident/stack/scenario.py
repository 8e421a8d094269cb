"""A scenario file of format 2, and the checks that need the whole of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from pagergym.core.documents import Document
from pagergym.core.errors import unknown
from pagergym.envs.incident.fault import Severity
from pagergym.envs.incident.stack.entries import (
    FRESH,
    OUTSIDE,
    PLACEHOLDER,
    CheckEntry,
    Entry,
    HostEntry,
    Packages,
    ProtectEntry,
    Request,
    Slug,
    Text,
    Title,
    TrafficEntry,
    Variant,
    Vars,
)

_HOST = re.compile(r"[a-z]([a-z0-9-]{0,40}[a-z0-9])?")
_ADDRESS = re.compile(r"\s*https?://([^:/?]+)", re.IGNORECASE)

Place = tuple[str | int, ...]


class Scenario(Document):
    """An `incident` scenario on a team's own hosts."""

    format: Literal[2] = Field(description="The version of this file's format.")
    env: Literal["incident"] = "incident"
    name: Slug = Field(description="What reports call this scenario.")
    page: Text = Field(description="What the agent is paged with: a symptom, never the cause.")
    briefing: str = Field("", max_length=20_000, description="What the on-call engineer knows.")
    severity: Severity = Field("P2", description="Training draws severe families more often.")
    vars: Vars = Field({}, description="Values for {{name}}: a list, or {from: 1, to: 9}.")
    hosts: dict[str, HostEntry | None] = Field(min_length=1, max_length=8)
    setup: list[Entry] = Field([], max_length=100, description="`HOST: COMMAND`s, run after boot.")
    checks: list[CheckEntry] = Field(min_length=1, max_length=30, description="What must work.")
    protect: list[ProtectEntry] = Field([], max_length=20, description="What must not be lost.")
    traffic: list[TrafficEntry] = Field([], max_length=10, description="Requests for each step.")
    variants: list[Variant] = Field(min_length=1, max_length=100, description="The outages.")
    check_packages: Packages = Field([], description="Debian packages for checks from outside.")
    may_change: list[Title] = Field(
        [], max_length=50, description="Globs for built-in rules to waive, such as service:old-*."
    )
    reboot: bool = Field(True, description="Whether the fix must survive a reboot of every host.")
    settle_seconds: float = Field(5, ge=1, le=120, description="How long a check may take to pass.")
    max_steps: int = Field(40, ge=25, le=500, description="The agent's budget of tool calls.")

    @field_validator("hosts")
    @classmethod
    def _named_well(cls, hosts: dict[str, HostEntry | None]) -> dict[str, HostEntry | None]:
        _require_unique("host", map(str.lower, hosts))
        for name in map(str.lower, hosts):
            if name in (OUTSIDE, "localhost"):
                raise ValueError(f"the name {name!r} is taken")
            if not _HOST.fullmatch(name):
                raise ValueError(f"{name[:80]!r} is no host name: use letters, digits and -")
        return {name.lower(): host for name, host in hosts.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_unique("variant", (variant.name for variant in self.variants))
        _require_unique("protected thing", (entry.name for entry in self.protect))
        for place, text in _texts(self.model_dump(by_alias=True)):
            self._check_names(place, text)
        for number, variant in enumerate(self.variants):
            _require_unique("check", (check.name for check in (*self.checks, *variant.checks)))
            for place, host in self._named_hosts(number):
                self._check_host(place, host, self.vars | variant.vars)
            if all(other.private for other in self.variants if other.tier == variant.tier):
                raise ValueError(f"the tier {variant.tier} needs a variant that is not private")
        return self

    def host(self, name: str) -> HostEntry:
        """A host's entry, which may have been left blank."""
        return self.hosts[name] or HostEntry.model_validate({})

    def commands(self, entries: Iterable[Entry]) -> list[tuple[str, str]]:
        """Each command with its host. One that names none is for the first host."""
        first = next(iter(self.hosts))
        pairs = (entry if isinstance(entry, dict) else {first: entry} for entry in entries)
        return [pair for each in pairs for pair in each.items()]

    def probes(self, variant: Variant) -> list[Request | ProtectEntry]:
        """All that the grader runs under a variant."""
        return [*self.checks, *variant.checks, *self.protect, *self.traffic]

    def _check_names(self, place: Place, text: str) -> None:
        """The vars that a text uses must exist in every variant that it applies to."""
        is_own = place[0] == "variants"
        section = place[2] if is_own else place[0]
        for variant in [self.variants[int(place[1])]] if is_own else self.variants:
            known = {*self.vars, *variant.vars, *([FRESH] * (section in ("checks", "traffic")))}
            for name in PLACEHOLDER.findall(text) if section != "vars" else ():
                if name not in known:
                    raise _mistake(place, unknown("var", name, known))

    def _named_hosts(self, number: int) -> Iterator[tuple[Place, str]]:
        """Each host that a variant's commands and probes name, and where."""
        variant, own = self.variants[number], ("variants", number)
        commands: dict[Place, list[Entry]] = {
            ("setup",): self.setup,
            (*own, "break"): variant.fault,
            (*own, "fix"): variant.fix,
            (*own, "alternative_fix"): variant.alternative_fix or [],
            **{(*own, "wrong_fixes", n, "run"): f.run for n, f in enumerate(variant.wrong_fixes)},
        }
        for place, entries in commands.items():
            for n, (host, _) in enumerate(self.commands(entries)):
                yield (*place, n), host
        probes: dict[Place, Sequence[Request | ProtectEntry]] = {
            ("checks",): self.checks,
            ("protect",): self.protect,
            ("traffic",): self.traffic,
            (*own, "checks"): variant.checks,
        }
        for place, listed in probes.items():
            for n, probe in enumerate(listed):
                if probe.host:
                    yield (*place, n, "host"), probe.host
                if address := _ADDRESS.match(getattr(probe, "get", None) or ""):
                    yield (*place, n, "get"), address[1]

    def _check_host(self, place: Place, host: str, drawn: Vars) -> None:
        """A host may be a var, whose every value must then be one."""
        var = PLACEHOLDER.fullmatch(host)
        choices = drawn.get(var[1], host) if var else host
        for name in choices if isinstance(choices, list) else [str(choices)]:
            if name.lower() not in self.hosts:
                hint = " Put a command that holds `: ` in quotes." * (" " in name)
                raise _mistake(place, unknown("host", name, self.hosts) + hint)


def _mistake(place: Place, cause: str) -> ValidationError:
    """An error that keeps its place, so that its line is reported."""
    return ValidationError.from_exception_data(
        "Scenario", [{"type": "value_error", "loc": place, "input": None, "ctx": {"error": cause}}]
    )


def _texts(data: object, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(data, str):
        yield place, data
    elif isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _texts(item, (*place, key))


def _require_unique(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"there is more than one {kind} {name!r}")

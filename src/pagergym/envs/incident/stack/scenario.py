"""What a scenario file of format 2 may say. The descriptions are also those of its JSON Schema."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pagergym.core.documents import Document
from pagergym.core.errors import unknown
from pagergym.core.tasks import NAME
from pagergym.envs.incident.fault import Severity
from pagergym.sandbox.layers import package_names

OUTSIDE = "outside"
"""The host on which checks run, and on which the agent has no shell."""
FRESH = "random"
"""The placeholder that gets a new value each time a check runs."""
PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")

_HOST = re.compile(r"[a-z]([a-z0-9-]{0,40}[a-z0-9])?")


def _slug(name: str) -> str:
    if not NAME.fullmatch(name := re.sub(r"\s+", "-", name.strip().lower())):
        raise ValueError("use at most 64 letters, digits, - and _")
    return name


def _one_pair(entry: str | dict[str, str]) -> str | dict[str, str]:
    if isinstance(entry, dict) and len(entry) != 1:
        raise ValueError("start each entry with its own `-`")
    return entry


Text = Annotated[str, Field(min_length=1, max_length=20_000)]
Title = Annotated[str, Field(min_length=1, max_length=200)]
Slug = Annotated[str, AfterValidator(_slug)]
Packages = Annotated[
    list[str], AfterValidator(lambda names: list(package_names(n.lower() for n in names)))
]
Entry = Annotated[Text | dict[str, Text], AfterValidator(_one_pair)]
Commands = Annotated[list[Entry], Field(min_length=1, max_length=20)]


class Range(Document):
    """A whole number between these two, both included."""

    low: int = Field(alias="from")
    high: int = Field(alias="to")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("`from` is above `to`")
        return self


Vars = Annotated[
    dict[str, Range | Annotated[list[Title], Field(min_length=1)] | Title], Field(max_length=100)
]


class HostEntry(Document):
    """One Debian 13 machine. The others reach it by its name."""

    packages: Packages = Field([], description="Debian packages to install.")
    files: Title | None = Field(None, description="A folder beside this file, copied onto /.")
    services: list[Entry] = Field(
        [], max_length=30, description="A systemd unit's name, or `NAME: COMMAND` to make one."
    )
    memory_mb: int = Field(512, ge=128, le=16_384, description="Written files count too.")
    disk_mb: int = Field(128, ge=32, le=8192, description="Room for new and changed files.")


class Request(Document):
    """An HTTP request or a command, which must succeed."""

    get: Text | None = Field(None, description="Such as http://web:8080/, fetched from outside.")
    run: Text | None = Field(None, description="A bash command that must exit with 0.")
    host: Title | None = Field(None, description="Where `run` runs. By default, outside.")
    status: int = Field(200, ge=100, le=599, description="The status that `get` must return.")
    contains: str = Field("", description="Text that the answer must hold.")
    times: int = Field(1, ge=1, le=20, description="It must succeed this many times in a row.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.run is None) == (self.get is None):
            raise ValueError("give either `get` or `run`")
        if self.get and self.host:
            raise ValueError("`get` names its host in the address, so leave `host` out")
        return self


class CheckEntry(Request):
    """Something that must work once the outage is over."""

    name: Title = Field(description="What it proves, such as `customers can log in`.")


class TrafficEntry(Request):
    """A request that is made after each of the agent's steps."""

    weight: float = Field(1, gt=0, le=1000, description="The harm of a step in which it fails.")


class ProtectEntry(Document):
    """Data that must not be lost or altered. More may be added."""

    name: Title = Field(description="What it is, such as `the orders`. The agent reads this.")
    run: Text | None = Field(None, description="A command. Each line that it prints must stay.")
    path: Text | None = Field(None, description="A file or folder on `host`. Its files must stay.")
    host: Title | None = Field(None, description="Where it is. By default, `run` runs outside.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.run is None) == (self.path is None):
            raise ValueError("give either `run` or `path`")
        if self.path and not (self.host and self.path.startswith(("/", "{{"))):
            raise ValueError("`path` starts with /, and needs a `host`")
        return self


class WrongFix(Document):
    """Commands that tempt, and must not pass."""

    name: Title
    run: Commands


class Variant(Document):
    """One way in which the system breaks. A command is `HOST: COMMAND`."""

    name: Slug = Field(description="For reports. The agent does not see it.")
    tier: Literal["easy", "medium", "hard", "expert"] = "easy"
    private: bool = Field(False, description="Play it in the heldout split only.")
    page: Text | None = Field(None, description="In place of the scenario's page.")
    vars: Vars = Field({}, description="More values to draw.")
    fault: Commands = Field(alias="break", description="What breaks the healthy system.")
    checks: list[CheckEntry] = Field([], max_length=20, description="More, hidden from the agent.")
    fix: Commands = Field(description="A right fix. Each command is one step.")
    alternative_fix: Commands | None = Field(None, description="Another that must pass.")
    wrong_fixes: list[WrongFix] = Field(min_length=1, max_length=10)


class Scenario(Document):
    """An `incident` scenario on a team's own hosts."""

    format: Literal[2] = Field(description="The version of this file's format.")
    env: Literal["incident"] = "incident"
    name: Slug = Field(description="The family's name in reports. The agent must not see it.")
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
        for variant in self.variants:
            self._check_variant(variant)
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

    def _check_variant(self, variant: Variant) -> None:
        where = f"the variant {variant.name}"
        wrong = [entry for fix in variant.wrong_fixes for entry in fix.run]
        own = [*variant.fault, *variant.fix, *(variant.alternative_fix or ()), *wrong]
        drawn = self.vars | variant.vars
        for place, entries in (("setup", self.setup), (where, own)):
            for host, _ in self.commands(entries):
                self._check_host(place, host, drawn)
        for probe in self.probes(variant):
            if probe.host:
                self._check_host("host", probe.host, drawn)
        _require_unique("check", (check.name for check in (*self.checks, *variant.checks)))

        known = set(drawn)
        for name in known:
            if name == FRESH or not re.fullmatch(r"\w+", name):
                raise ValueError(f"{name[:80]!r} cannot name a var: use letters, digits and _")
        apart = {"variants", "vars", "checks", "traffic"}
        fixed = [self.model_dump(exclude=apart), variant.model_dump(exclude=apart)]
        fresh = [request.model_dump() for request in (*self.checks, *variant.checks, *self.traffic)]
        for data, names in ((fixed, known), (fresh, known | {FRESH})):
            for name in (name for text in _texts(data) for name in PLACEHOLDER.findall(text)):
                if name not in names:
                    raise ValueError(f"{where}: {unknown('var', name, names)}")

    def _check_host(self, where: str, host: str, drawn: Vars) -> None:
        """A host may be a var, whose every value must then be one."""
        var = PLACEHOLDER.fullmatch(host)
        choices = drawn.get(var[1], host) if var else host
        for name in choices if isinstance(choices, list) else [str(choices)]:
            if name.lower() not in self.hosts:
                hint = " Put a command that holds `: ` in quotes." * (" " in name)
                raise ValueError(f"{where}: {unknown('host', name, self.hosts)}{hint}")


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from _texts(item)


def _require_unique(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"there is more than one {kind} {name!r}")

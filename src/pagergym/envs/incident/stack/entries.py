"""The parts of a scenario file. Their descriptions are also those of its JSON Schema."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pagergym.core.documents import Document
from pagergym.core.tasks import NAME
from pagergym.sandbox.layers import package_names

OUTSIDE = "outside"
"""The host on which checks run, and on which the agent has no shell."""
FRESH = "random"
"""The placeholder that gets a new value each time a check runs."""
PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")


def _slug(name: str) -> str:
    if not NAME.fullmatch(name := re.sub(r"\s+", "-", name.strip().lower())):
        raise ValueError("use at most 64 letters, digits, - and _")
    return name


def _one_pair(entry: str | dict[str, str]) -> str | dict[str, str]:
    if isinstance(entry, dict) and len(entry) != 1:
        raise ValueError("start each entry with its own `-`")
    return entry


def _var_name(name: str) -> str:
    if name == FRESH or not re.fullmatch(r"\w+", name):
        raise ValueError(f"a var's name has letters, digits and _, and is not {FRESH!r}")
    return name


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
    dict[
        Annotated[str, AfterValidator(_var_name)],
        Range | Annotated[list[Title], Field(min_length=1)] | Title,
    ],
    Field(max_length=100),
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

"""The in-house library: a service registry whose names and signatures differ in every task."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Literal

from pagergym.envs.code.family import Setting
from pagergym.envs.code.templates import render

Pool = Literal["documented", "sampled", "hidden"]
"""Services that the knowledge base lists, that visible tests use, and that hidden tests use."""

PAGE_SIZE = 3
_YES_OR_NO = {True: "yes", False: "no"}
_POOLS: tuple[Pool, ...] = ("documented", "sampled", "hidden")


@dataclass(frozen=True)
class Service:
    """One service in the registry."""

    name: str
    team: str
    pool: Pool
    figure: int | None
    """None when it has no record."""
    wrong_figure: int
    """What staging, the old snapshot and the proposal say."""
    retired: bool


class Library:
    """One task's library: its names, its conventions and its data."""

    def __init__(self, rng: random.Random, setting: Setting) -> None:
        self.names = draw_names(rng, _VOCABULARY)
        self.package = self.names["package"]
        self.raises_on_missing = rng.random() < 0.5
        self.figure_is_text = rng.random() < 0.4
        self.stage_has_default = rng.random() < 0.5
        self.numbered_pages = rng.random() < 0.5
        self.flag_when_retired = rng.random() < 0.5
        self.services = _draw_services(rng, setting.values)
        self._meaning = setting.meaning

    def pool(self, pool: Pool) -> list[Service]:
        """The services of one pool."""
        return [service for service in self.services.values() if service.pool == pool]

    def members(self, team: str) -> list[Service]:
        """A team's services, retired ones included."""
        return [service for service in self.services.values() if service.team == team]

    def stub(self) -> str:
        """Its signatures, for the checkers."""
        return render("library.py", **self._wording())

    def manual(self) -> str:
        """Its documentation, as Markdown."""
        names = self.names
        if self.numbered_pages:
            paging = "Pages are numbered from 1. `{page}.{page_link}` is True while more follow."
        else:
            paging = (
                "`{page}.{page_link}` is the value to pass as `{position}` for the next page, or "
                "None on the last."
            )
        rows = [
            f"| `{s.name}` | {s.figure or 'no record'} | `{s.team}` | {_YES_OR_NO[s.retired]} |"
            for s in self.pool("documented")
        ]
        missing = f"raises `{self.package}.{names['error']}`, a direct subclass of `Exception`"
        return render(
            "library.md",
            **self._wording(),
            meaning=self._meaning,
            on_missing=missing if self.raises_on_missing else "returns None",
            field_form="as decimal digits" if self.figure_is_text else "a whole number",
            paging=paging.format_map(names),
            flag_when_retired=self.flag_when_retired,
            samples="\n".join(rows),
            page_size=PAGE_SIZE,
        )

    def _wording(self) -> dict[str, str]:
        return self.names | {
            "field_type": "str" if self.figure_is_text else "int",
            "found_type": self.names["record"] + ("" if self.raises_on_missing else " | None"),
            "stage_default": f' = "{self.names["staging"]}"' if self.stage_has_default else "",
            "position_type": "int = 1" if self.numbered_pages else "str | None = None",
            "link_type": "bool" if self.numbered_pages else "str | None",
        }


# Roles on one line are drawn from one pool, so that no name gives away which role it has.
_VOCABULARY = {
    "package": ("atlas orbit beacon cairn delta ember keel lumen", "kit base hub book dex", ""),
    "lookup legacy": (
        "fetch read load resolve pull obtain recall consult",
        "policy profile sheet charter dossier tuning card terms",
        "_",
    ),
    "listing": ("browse scan walk survey enumerate", "owned holdings estate roster assets", "_"),
    "report": ("flag lodge file post register", "concern defect notice snag query", "_"),
    "field decoy_field": ("base local marked listed held stated", "value figure amount level", "_"),
    "record entry page": ("Registry Catalog Ledger Index", "Row Item View Slice Card Leaf", ""),
    "error": ("Unknown Unlisted Absent Missing", "Service Entry Subject Target", ""),
    "key": ("service unit subject target", "name slug key", "_"),
    "stage": ("deploy run fleet site", "stage realm ring plane", "_"),
    "production staging": ("amber cobalt jade onyx pearl", "1 2 3 4", "-"),
    "position": ("from at resume", "mark point place", "_"),
    "reason": ("fault issue ticket", "code kind class", "_"),
    "gap_code other_code": ("R Q K", "11 24 37 52 68 93", ""),
    "page_items page_link": ("page batch chunk", "body load part tail more rest", "_"),
    "entry_name entry_flag": ("svc unit item", "tag mark state ref sign", "_"),
}


def draw_names(
    rng: random.Random, vocabulary: Mapping[str, tuple[str, str, str]]
) -> dict[str, str]:
    """A name for each role: one of its heads, then its joint, then one of its tails."""
    names: dict[str, str] = {}
    for roles, (heads, tails, joint) in vocabulary.items():
        choices = [joint.join(pair) for pair in product(heads.split(), tails.split())]
        names |= zip(roles.split(), rng.sample(choices, len(roles.split())), strict=True)
    return names


def _draw_services(rng: random.Random, values: Sequence[int]) -> dict[str, Service]:
    """Each pool has two teams, each with one retired service and one that has no record."""
    words = ["billing", "cart", "search", "mailer", "ledger", "media", "signup", "stock"]
    numbers = iter(rng.sample(range(100, 1000), 60))
    figures = cycle(rng.sample(list(values), len(values)))
    services = {}
    for pool, size in product(_POOLS, (4, 7)):
        team = f"{rng.choice(['core', 'edge', 'growth', 'infra'])}-{next(numbers)}"
        retired, unrecorded = rng.sample(range(size), 2)
        for index in range(size):
            name = f"{rng.choice(words)}-{next(numbers)}"
            figure = None if index == unrecorded else next(figures)
            wrong = rng.choice([value for value in values if value != figure])
            services[name] = Service(name, team, pool, figure, wrong, index == retired)
    return services

"""What the registry holds in an expert task, and what the old client made of it."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal, NamedTuple

from pagergym.envs.code.family import Spec
from pagergym.envs.code.library.definition import Pool

Health = Literal["well", "flaky", "down"]
"""A flaky request succeeds at the old client's last try. One that is down never does."""

_SERVICE_WORDS = ("billing", "cart", "search", "mailer", "ledger", "media", "signup", "stock")
_RANDOM_HISTORIES = 12


class Revision(NamedTuple):
    """One figure for a service. Days count from today."""

    amount: int
    starts: int = -90
    ends: int | None = None
    state: str = "approved"
    stage: str | None = "production"


class Ticket(NamedTuple):
    """A report that the registry already has."""

    same_code: bool
    is_open: bool


@dataclass
class Service:
    """A name that a team lists. Without `revisions`, the registry has no profile for it."""

    name: str
    team: str
    about: str
    """What is special about it, for whoever reads a failure."""
    revisions: list[Revision] | None
    """In order of filing."""
    moved_to: str | None = None
    health: Health = "well"
    tickets: tuple[Ticket, ...] = ()
    lost_report: Literal["before", "after", "always"] | None = None
    """The first report about it meets a busy registry, before or after the ticket is opened. Or
    every report does, and none is opened."""


@dataclass
class Page:
    """Names with their states."""

    entries: list[tuple[str, str]]
    health: Health = "well"
    short: bool = False


@dataclass
class Team:
    """An owner of services, with the pages that list them."""

    name: str
    pool: Pool
    about: str
    default: int | None
    """In whole units."""
    pages: list[Page] = field(default_factory=list)
    leaver: str | None = None
    """A service that is on the first page until the listing's cursor expires."""


class Records:
    """`documented` and `hidden` hold the same kinds of record. `sampled` has only plain ones."""

    def __init__(self, rng: random.Random, values: Sequence[int], truth: Spec) -> None:
        self.today = date(2031, 1, 1) + timedelta(rng.randrange(365))
        self.services: dict[str, Service] = {}
        self.teams: dict[str, Team] = {}
        self._rng, self._values, self._truth = rng, values, truth
        self._numbers = iter(rng.sample(range(1000, 10_000), 200))
        quiet = self._team("sampled", "one page of plain services")
        names = [self._plain(quiet).name for _ in range(3)]
        quiet.pages = [Page([(name, "live") for name in names])]
        self._fill("documented")
        self._fill("hidden")

    def day(self, offset: int | None) -> str | None:
        """A day as the registry writes it."""
        return None if offset is None else (self.today + timedelta(offset)).isoformat()

    def of_pool(self, pool: Pool) -> tuple[list[Service], list[Team]]:
        """A pool's services and teams, sorted by name so that their order tells nothing."""
        services = (s for _, s in sorted(self.services.items()) if self.teams[s.team].pool == pool)
        return list(services), [team for _, team in sorted(self.teams.items()) if team.pool == pool]

    def look_up(self, spec: Spec, name: str) -> tuple[int, str] | None:
        """The figure and the owner that the old client gave, by the behaviours in `spec`."""
        service = self.services[name]
        while service.moved_to and spec.follows_renames:
            service = self.services[service.moved_to]
        if service.revisions is None or service.moved_to:
            return None
        ranked = [
            (revision.starts * spec.latest_start_wins, filed, revision.amount)
            for filed, revision in enumerate(service.revisions)
            if _counts(spec, revision)
        ]
        own = max(ranked)[-1] if ranked else None
        figure = own or (self.teams[service.team].default if spec.inherits else None)
        return (figure, service.team) if figure else None

    def members(self, spec: Spec, team: Team, *, everything: bool = False) -> list[str]:
        """The names that the old client listed."""
        entries = [entry for page in team.pages for entry in page.entries]
        states = dict(entries if spec.later_entry_wins else reversed(entries))
        left_out = {"retired"} if spec.lists_draining else {"retired", "draining"}
        return sorted(name for name, state in states.items() if everything or state not in left_out)

    def _fill(self, pool: Pool) -> None:
        a, b, c = self._rng.sample(list(self._values), 3)
        large = self._team(pool, "overlapping, empty, short and flaky pages", default=c)
        moving = self._team(pool, "a listing whose cursor expires")
        cut_off = self._team(pool, "a page that stays busy", default=b)
        for about, revisions in _histories(a, b):
            self._service(large, about, revisions)
        for number in range(_RANDOM_HISTORIES if pool == "hidden" else 0):
            history = [self._revision() for _ in range(self._rng.randint(2, 5))]
            self._service(moving if number % 3 else large, "a mixed history", history)
        self._service(large, "a flaky profile", [Revision(a)]).health = "flaky"
        self._service(cut_off, "a profile that stays busy", [Revision(a)]).health = "down"
        self._service(moving, "no figure and no default", [Revision(a, ends=-9)])
        heir = self._service(cut_off, "no figure of its own", [Revision(a, state="withdrawn")])
        self._service(moving, "renamed into another team", [Revision(c)]).moved_to = heir.name
        once = self._service(moving, "renamed", [Revision(c)])
        once.moved_to = self._service(large, "one revision", [Revision(b)]).name
        self._service(large, "renamed twice", [Revision(a)]).moved_to = once.name
        self._add_unknown(moving)

        large.pages = self._awkward_pages(large)
        moving.pages = [Page(entries) for entries in self._cut(moving, 3)]
        moving.leaver = self._service(cut_off, "moved during a listing", [Revision(a)]).name
        first, second = self._cut(cut_off, 2)
        cut_off.pages = [Page(first), Page(second, "down")]

        unread = self._plain(self._team(pool, "a profile that stays busy"))
        unread.health = "down"
        unheard = self._service(self._team(pool, "reports that stay busy"), "no profile", None)
        unheard.lost_report = "always"
        for service in (unread, unheard):
            self.teams[service.team].pages = [Page([(service.name, "live")])]

    def _add_unknown(self, team: Team) -> None:
        """Names with no profile, which get reported."""
        alike, closed, other = Ticket(True, True), Ticket(True, False), Ticket(False, True)
        for tickets in ((), (alike,), (closed, other)):
            for lost in ("before", "after"):
                service = self._service(team, "no profile", None)
                service.tickets = tickets
                lands = lost == "after" and self._truth.busy_report_may_land
                service.lost_report = "after" if lands else "before"
                service.health = "flaky" if tickets and lost == "before" else "well"

    def _awkward_pages(self, team: Team) -> list[Page]:
        first, second, third, fourth = self._cut(team, 4)
        changed = [("live", "retired"), ("retired", "live"), ("live", "live")]
        for (earlier, later), page in zip(changed, (first, first, second), strict=True):
            name = self._plain(team).name
            page.append((name, earlier))
            (second if page is first else third).insert(0, (name, later))
        third.append((self._plain(team).name, "draining"))
        fourth.insert(0, (self._plain(team).name, "retired"))
        pages = [Page(second, "flaky"), Page([]), Page(third, short=True), Page(fourth, "flaky")]
        return [Page(first), *pages]

    def _cut(self, team: Team, count: int) -> list[list[tuple[str, str]]]:
        entries = [(s.name, "live") for s in self.services.values() if s.team == team.name]
        self._rng.shuffle(entries)
        return [entries[start::count] for start in range(count)]

    def _revision(self) -> Revision:
        choose = self._rng.choice
        ends = choose([None] * 6 + [-1, 0, 1])
        return Revision(
            amount=choose([0, *self._rng.sample(list(self._values), 3)]),
            starts=choose([-90, -60, -30, -30, -2, *([0, 1] if ends is None else [])]),
            ends=ends,
            state=choose(["approved"] * 5 + ["proposed", "withdrawn"]),
            stage=choose(["production"] * 4 + ["staging", None, None]),
        )

    def _team(self, pool: Pool, about: str, default: int | None = None) -> Team:
        name = f"{self._rng.choice(['core', 'edge', 'growth', 'infra'])}-{next(self._numbers)}"
        team = self.teams[name] = Team(name, pool, about, default)
        return team

    def _service(self, team: Team, about: str, revisions: list[Revision] | None) -> Service:
        name = f"{self._rng.choice(_SERVICE_WORDS)}-{next(self._numbers)}"
        service = self.services[name] = Service(name, team.name, about, revisions)
        return service

    def _plain(self, team: Team) -> Service:
        return self._service(team, "one revision", [Revision(self._rng.choice(self._values))])


def _counts(spec: Spec, revision: Revision) -> bool:
    applies = revision.stage == "production" or (not revision.stage and spec.blank_stage_applies)
    running = revision.ends is None or revision.ends + spec.end_included > 0
    carries_figure = revision.amount or spec.zero_clears
    approved = revision.state == "approved"
    return bool(approved and applies and revision.starts <= 0 and running and carries_figure)


def _histories(a: int, b: int) -> Iterator[tuple[str, list[Revision]]]:
    """Between them, they give another figure for any one behaviour that is misread."""
    later = {
        "two revisions that start on one day": Revision(b),
        "a backdated revision": Revision(b, starts=-120),
        "a revision that starts today": Revision(b, starts=0),
        "a revision that starts tomorrow": Revision(b, starts=1),
        "a revision whose end is today": Revision(b, starts=-30, ends=0),
        "a proposal": Revision(b, starts=-30, state="proposed"),
        "a revision for staging": Revision(b, starts=-30, stage="staging"),
        "a revision with no stage": Revision(b, starts=-30, stage=None),
        "an amount of 0": Revision(0, starts=-30),
        "an amount of 0 that has ended": Revision(0, starts=-30, ends=-3),
    }
    yield from ((about, [Revision(a), revision]) for about, revision in later.items())
    yield "only a revision that has ended", [Revision(a, ends=-5)]

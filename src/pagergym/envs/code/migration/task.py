"""What a seed draws for an expert task: two clients, a registry, a package and its callers."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from pagergym.core.tasks import TaskId
from pagergym.envs.code.family import Arguments, CodeFamily, Spec
from pagergym.envs.code.library.definition import draw_names
from pagergym.envs.code.migration.changelog import Changelog
from pagergym.envs.code.migration.quotas import Quota, Quotas
from pagergym.envs.code.migration.records import Records, Service, Team
from pagergym.envs.code.task import CodeTask, Function

# Releases, and changes that do not matter. Only the old client's changelog can be read through.
_HISTORIES = {"new": (70, 300), "old": (12, 16)}
_DRAWS = 300
PLAIN_QUOTA = Quota(100)
# An error that the callers catch, and a wider class that one of them may name instead.
_OUTAGES = (
    ("ConnectionError", "OSError"),
    ("TimeoutError", "OSError"),
    ("BlockingIOError", "OSError"),
    ("RuntimeError", "RuntimeError"),
    ("EOFError", "EOFError"),
)
_VOCABULARY = {
    "package old": ("atlas orbit beacon cairn delta ember keel lumen", "kit base hub book dex", ""),
    "profile get": ("fetch read load pull recall", "sheet charter dossier card terms", "_"),
    "listing members": ("browse scan walk survey", "owned holdings estate roster", "_"),
    "report complain": ("flag lodge file post", "concern defect notice snag", "_"),
    "default": ("team group owner", "baseline preset standard", "_"),
    "tickets": ("raised filed past", "issues cases tickets", "_"),
    "today": ("current calendar business", "day date", "_"),
    "busy": ("Registry Shard Backend", "Busy Overloaded Strained", ""),
    "missing": ("Unknown Unlisted Absent", "Service Subject Name", ""),
    "expired": ("Cursor Listing Snapshot", "Expired Stale Lost", ""),
    "production staging": ("amber cobalt jade onyx pearl", "1 2 3 4", "-"),
    "code other_code": ("R Q K", "11 24 37 52 68 93", ""),
    "figure": ("live current agreed", "value figure level", "_"),
    "owner": ("owning home", "team group", "_"),
    "option": ("with include show", "retired former", "_"),
    "gateway team_module": ("service team estate ops", "config lookup view facts", "_"),
    "status rollcall paging": ("daily shift desk site", "board report bot sync", "_"),
    "fetch": ("_load _read _get", "record entry", "_"),
    "setting_for": ("setting figure tuning", "for of", "_"),
    "services_of": ("services names apps", "of in under", "_"),
    "team_suffix": ("by per", "service member", "_"),
    "grants quota": ("stored granted standing", "allowance headroom ration", "_"),
    "quota_of": ("quota capacity", "for of", "_"),
}


class MigrationTask(CodeTask):
    """The family's function, applied to a team by a package that uses the old client.

    `spec` is what the function must follow afterwards, and `team_spec` what the team's must.
    """

    def __init__(self, family: CodeFamily, task_id: TaskId) -> None:
        super().__init__(family, task_id)
        rng = task_id.rng("migration")
        self.names = names = draw_names(rng, _VOCABULARY)
        self.changelogs = {age: Changelog(rng, age, *size) for age, size in _HISTORIES.items()}
        new, old = self.changelogs.values()
        self.truth = Spec(**new.in_force, **old.in_force)
        self.documented = Spec(**new.documented, **old.documented)
        self.records = Records(rng, family.setting.values, self.truth)
        self.tries = rng.randint(4, 6)
        names["outage"], names["broad"] = rng.choice(_OUTAGES)
        self.missing_raises = rng.random() < 0.5
        self.counts_retired = rng.random() < 0.6
        """Whether a caller passes an option through to the old client."""
        self.reads_owner = rng.random() < 0.6
        """Whether a caller reads the old client's record, through a private function."""

        self.changed_rule, other = self._draw_change(rng)
        self.changes_everywhere = rng.random() < 0.5
        self.old_spec = other if self.changes_everywhere else self.spec
        self.team_spec = self.spec if self.changes_everywhere else other

        gateway = names["gateway"]
        returns = "int" if self.missing_raises else "int | None"
        self.setting_for = Function(gateway, names["setting_for"], {"service": "str"}, returns)
        self.services_of = Function(gateway, names["services_of"], {"team": "str"}, "list[str]")
        self.quota_of = Function(gateway, names["quota_of"], {"service": "str"}, "int")
        self.for_team = Function(
            rng.choice([gateway, names["team_module"], self.main.module]),
            f"{self.main.name}_{names['team_suffix']}",
            self.for_team.parameters,
            self.for_team.returns,
        )

    @property
    def functions(self) -> list[Function]:
        return [self.main, self.setting_for, self.services_of, self.quota_of, self.for_team]

    @cached_property
    def quotas(self) -> Quotas:
        """How the old client works a quota out."""
        return Quotas(self.id.rng("quotas"))

    @cached_property
    def granted(self) -> dict[str, Quota]:
        """The services whose quota is not the plain one. Only hidden tests name them."""
        names = (s.name for s in self.records.of_pool("hidden")[0] if s.health != "down")
        return dict(zip(names, self.quotas.tests, strict=False))

    @property
    def packages(self) -> list[str]:
        return [self.names["package"]]

    def revision_rows(self, service: Service) -> list[dict[str, object]]:
        """A service's revisions, as the new client gives them."""
        rows = [
            revision._asdict()
            | {"stage": revision.stage and self.names[revision.stage]}
            | {"starts": self.records.day(revision.starts), "ends": self.records.day(revision.ends)}
            for revision in service.revisions or ()
        ]
        return rows[::-1] if self.truth.newest_first else rows

    def ticket_rows(self, service: Service) -> list[tuple[str, bool]]:
        """The code of each ticket that a service starts with, and whether it is open."""
        codes = {True: self.names["code"], False: self.names["other_code"]}
        return [(codes[ticket.same_code], ticket.is_open) for ticket in service.tickets]

    def shown_default(self, team: Team) -> int | None:
        """A team's default, in the unit that the new client uses."""
        return team.default and team.default * (10 if self.truth.default_in_tenths else 1)

    def telling_inputs(self, rng: random.Random, other: Spec, setting: int) -> Iterator[Arguments]:
        """Inputs that `spec` and `other` both take, and answer differently."""
        for _ in range(_DRAWS):
            inputs = self.family.draw(rng, self.spec, setting)
            try:
                answers = [self.family.solve(spec, *inputs, setting) for spec in (self.spec, other)]
            except ValueError:
                continue
            if answers[0] != answers[1]:
                yield inputs

    def _draw_change(self, rng: random.Random) -> tuple[str, Spec]:
        """A rule whose other reading matters, whatever a service's setting is."""
        misreadings = list(self.family.misreadings(self.spec))
        rng.shuffle(misreadings)
        settings = self.family.setting.values

        def shows(misreading: tuple[str, Spec]) -> int:
            found = (islice(self.telling_inputs(rng, misreading[1], s), 5) for s in settings[:4])
            return sum(len(list(inputs)) for inputs in found)

        return max(misreadings[:4], key=shows)

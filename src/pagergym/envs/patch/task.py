"""What a task's id draws: its bugs, its shop's own rules, and the source that holds them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pagergym.core.diffs import changed_paths
from pagergym.core.environment import Task
from pagergym.core.errors import InputError
from pagergym.envs.patch.family import FAMILIES, Alert, Bug, Fix, PatchFamily
from pagergym.envs.patch.pages import Page
from pagergym.envs.patch.rules.draw import draw_rules
from pagergym.envs.patch.rules.rule import ShopRule
from pagergym.envs.patch.source.diffs import Source, apply_diff
from pagergym.envs.patch.source.healthy import FILES, healthy_source, service_of
from pagergym.envs.patch.source.naming import Naming
from pagergym.systems.shop.plan import Plan
from pagergym.systems.templates import read_template

Values = Literal["right", "coded", "documented", "expected"]

_UNFIXED: tuple[Fix, ...] = ("none", "none")
_FIRST_SUBJECT = "Import the shop"
_BLAND_SUBJECTS = ("Tidy up before the release", "Apply review comments", "Small clean-ups")
_GOODWILL = ("is on top, and settles nothing", "counts towards what we owe, like any other")


@dataclass(frozen=True)
class Commit:
    """One commit: its message, and every file after it."""

    message: str
    source: Source


class PatchTask:
    """Everything that a task's id draws. A scenario's source gets no rules and no new names."""

    def __init__(self, task: Task[PatchFamily]) -> None:
        self.id, self.family, self.scenario_file = task.id, task.family, task.source
        self.plan = Plan.draw(task.id.seed("shop"))
        self.naming = Naming() if task.source else Naming.draw(task.id.rng("names"))
        self.owes_refunds = task.id.tier == "expert"
        self.goodwill_counts = task.id.rng("goodwill").random() < 0.5
        self.page: Page | None = None
        """None if the bug's own alerts and complaint are shown."""
        if task.id.tier != "easy" and not task.source:
            self.page = task.id.rng("page").choice(self.family.pages)

    @cached_property
    def bugs(self) -> list[Bug]:
        """The one that pages, and on `expert` one behind it. One of those two overcharges."""
        rng = self.id.rng("place")
        first = rng.choice(self.family.bugs(self.id.tier))
        if not self.owes_refunds:
            return [first]
        others = [
            bug
            for family in FAMILIES.values()
            if family.overcharges != self.family.overcharges
            and not (family.reserved or family.builds_up)
            for bug in family.bugs(self.id.tier)
            if not bug.place.touched & first.place.touched
        ]
        return [first, rng.choice(others)]

    @property
    def families(self) -> list[PatchFamily]:
        """Those of its bugs."""
        return [bug.family for bug in self.bugs]

    @cached_property
    def rules(self) -> list[ShopRule]:
        """What this shop does that others do not."""
        if self.scenario_file:
            return []
        return draw_rules(self.id.rng("rules"), self.id.tier, self._culprits, self._fits)

    @property
    def source(self) -> Source:
        """What the agent is handed."""
        return self.history[-1].source

    @cached_property
    def history(self) -> list[Commit]:
        """Oldest first. Only on `easy` does a commit bring the bug in."""
        easy = self.id.tier == "easy"
        source = self._base(() if easy else _UNFIXED)
        commits = [Commit(_FIRST_SUBJECT, source)]
        for change in self._changes:
            source = self._after(change, source, "coded")
            message = change.partition("\n")[0] if isinstance(change, str) else change.rule.message
            commits.append(Commit(message, source))
        if easy:
            subject = self.id.rng("subject").choice(_BLAND_SUBJECTS)
            commits.append(Commit(subject, self._version(_UNFIXED, "coded")))
        return [Commit(commit.message, self.naming.source(commit.source)) for commit in commits]

    def fixed(
        self, *fixes: Fix, values: Values = "right", without: ShopRule | None = None
    ) -> Source:
        """The source after one of `fixes` to each bug in turn, and the oracle's to the rest.

        `values` are those that its rules then have. It lacks the code of the rule `without`.
        """
        return self.naming.source(self._version(fixes, values, without))

    def culprit_files(self, bug: Bug) -> list[str]:
        """The files that hold a bug, under this task's names."""
        return [self.naming.path(path) for path in bug.place.culprits]

    @property
    def culprit(self) -> str:
        """One file that holds the bug that pages."""
        return self.culprit_files(self.bugs[0])[0]

    def is_root_cause(self, file: str, kind: str) -> bool:
        """Whether the two fairly describe any one of the bugs."""
        return any(file in self.culprit_files(b) and kind in b.family.kinds for b in self.bugs)

    def service_to_restart(self, *fixes: Fix) -> str:
        """The least that deploys `fixed(*fixes)`."""
        broken = self._version(_UNFIXED, "coded")
        services = set(map(service_of, changed_paths(broken, self._version(fixes, "right"))))
        return services.pop() if len(services) == 1 else "app"

    def symptom_of(self, alert: Alert) -> str:
        """What the dashboard says in place of one of the bugs' own alerts."""
        if self.page and alert in self.family.alerts:
            return self.page.alert
        return self.families[-1].pages[0].alert

    def shows(self, alert: Alert) -> bool:
        """From `hard` up, a service that holds a bug reports nothing of that bug."""
        return self.id.tier in ("easy", "medium") or not any(
            alert in bug.family.alerts and alert.service in map(service_of, bug.place.culprits)
            for bug in self.bugs
        )

    @property
    def _culprits(self) -> list[str]:
        return [path for bug in self.bugs for path in bug.place.culprits]

    @cached_property
    def _changes(self) -> list[ShopRule | str]:
        """The commits after the first: rules, and diffs that change nothing that is tested."""
        rng, changes = self.id.rng("history"), list[ShopRule | str](self.rules)
        if self.id.tier != "easy":
            paths = rng.sample(sorted((FILES / "history").glob("*.diff")), rng.randint(4, 7))
            changes += [diff for diff in map(read_template, paths) if self._fits(diff)]
        if self.rules:
            rng.shuffle(changes)
        return changes

    @cached_property
    def _bases(self) -> list[Source]:
        fixes: tuple[Fix, ...] = ("none", "oracle", "alternative", "wrong-fix")
        return [self._base([fix] * len(self.bugs)) for fix in fixes]

    def _fits(self, diff: str) -> bool:
        try:
            for source in self._bases:
                apply_diff(source, diff)
        except InputError:  # it touches the same lines as a bug or a fix
            return False
        return True

    def _base(self, fixes: Sequence[Fix]) -> Source:
        source = dict(healthy_source())
        if self.owes_refunds:
            goodwill = _GOODWILL[self.goodwill_counts]
            source["README.md"] += self.plan.render(FILES / "refunds.md", goodwill=goodwill)
        if not self.scenario_file:
            source["README.md"] += read_template(FILES / "rules.md")
        for bug, fix in zip(self.bugs, fixes, strict=False):
            source = bug.place.applied(source, fix)
        return source

    def _version(
        self, fixes: Sequence[Fix], values: Values, without: ShopRule | None = None
    ) -> Source:
        source = self._base(fixes or ["oracle"])
        for change in self._changes:
            if change is not without:
                source = self._after(change, source, values)
        return source

    @staticmethod
    def _after(change: ShopRule | str, source: Source, values: Values) -> Source:
        if isinstance(change, str):
            return apply_diff(source, change)
        rule = change.rule
        changed = apply_diff(source, rule.diff(getattr(change, values)))
        changed["README.md"] += f"| {rule.text.format(change.documented)} | {rule.owner} |\n"
        return changed

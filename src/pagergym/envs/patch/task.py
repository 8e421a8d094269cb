"""One task's bug: where it sits, the source that holds it, its history and its fixes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pagergym.core.diffs import changed_paths
from pagergym.core.environment import Task
from pagergym.core.errors import InputError
from pagergym.envs.patch.family import Alert, PatchFamily, Place
from pagergym.envs.patch.source.diffs import Source, apply_diff
from pagergym.envs.patch.source.healthy import FILES, healthy_source, service_of
from pagergym.envs.patch.source.naming import Naming
from pagergym.systems.shop.plan import Plan, read_template

_FIRST_SUBJECT = "Import the shop"
_BLAND_SUBJECTS = ("Tidy up before the release", "Apply review comments", "Small clean-ups")


@dataclass(frozen=True)
class Commit:
    """One commit: its message, and every file after it."""

    subject: str
    source: Source


def versions(place: Place) -> dict[str, Source]:
    """The source under its usual names: `broken`, and as each policy leaves it."""
    healthy = dict(healthy_source())
    broken = apply_diff(healthy, place.breaking)
    return {
        "broken": broken,
        "oracle": apply_diff(broken, place.fix) if place.fix else healthy,
        "alternative": apply_diff(broken, place.alternative),
        "wrong-fix": apply_diff(broken, place.wrong_fix),
    }


class PatchTask:
    """Everything that a task's id draws."""

    def __init__(self, task: Task[PatchFamily]) -> None:
        self.id, self.family, self.scenario_file = task.id, task.family, task.source
        self.plan = Plan.draw(task.id.seed("shop"))
        places = [place for place in self.family.places if task.id.tier in place.tiers]
        self.place = task.id.rng("place").choice(places)
        # A user's diffs may bring names of their own, which ours could collide with.
        self.naming = Naming() if task.source else Naming.draw(task.id.rng("names"))

    @property
    def source(self) -> Source:
        """What the agent is handed."""
        return self.history[-1].source

    @property
    def history(self) -> list[Commit]:
        """Oldest first. Only on `easy` does a commit bring the bug in."""
        return self._timeline[0]

    @property
    def fixes(self) -> Mapping[str, Source]:
        """The source as each scripted policy leaves it."""
        return self._timeline[1]

    @property
    def culprit_files(self) -> list[str]:
        """The files that hold the bug."""
        return [self.naming.path(path) for path in self._broken_paths]

    @property
    def culprit_service(self) -> str:
        """The service that runs the bug."""
        return service_of(self._broken_paths[0])

    def service_to_restart(self, fix: str) -> str:
        """The least that deploys one of `fixes`."""
        usual = versions(self.place)
        services = {service_of(path) for path in changed_paths(usual["broken"], usual[fix])}
        return services.pop() if len(services) == 1 else "app"

    def shows(self, alert: Alert) -> bool:
        """Whether the agent is shown this alert."""
        return self.id.tier != "hard" or alert.service != self.culprit_service

    @cached_property
    def _broken_paths(self) -> list[str]:
        healthy = healthy_source()
        return changed_paths(healthy, apply_diff(healthy, self.place.breaking))

    @cached_property
    def _timeline(self) -> tuple[list[Commit], dict[str, Source]]:
        rng, current = self.id.rng("history"), versions(self.place)
        if self.id.tier == "easy":
            commits = [
                Commit(_FIRST_SUBJECT, dict(healthy_source())),
                Commit(rng.choice(_BLAND_SUBJECTS), current["broken"]),
            ]
        else:
            commits = [Commit(_FIRST_SUBJECT, current["broken"])]
            for path in rng.sample(sorted((FILES / "history").glob("*.diff")), rng.randint(4, 7)):
                subject, _, diff = read_template(path).partition("\n")
                try:
                    current = {name: apply_diff(source, diff) for name, source in current.items()}
                except InputError:  # it touches the same lines as the bug or a fix
                    continue
                commits.append(Commit(subject, current["broken"]))
        rename = self.naming.source
        return (
            [Commit(commit.subject, rename(commit.source)) for commit in commits],
            {name: rename(source) for name, source in current.items() if name != "broken"},
        )

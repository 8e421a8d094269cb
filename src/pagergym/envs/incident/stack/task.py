"""What a seed draws from a scenario: a variant, and a value for each var."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from pagergym.core.environment import Task
from pagergym.core.errors import InputError
from pagergym.core.tasks import TaskId
from pagergym.core.text import printable
from pagergym.envs.incident.stack.entries import (
    OUTSIDE,
    PLACEHOLDER,
    Entry,
    Range,
    Variant,
)
from pagergym.envs.incident.stack.family import StackFamily
from pagergym.envs.incident.stack.scenario import Scenario


@dataclass(frozen=True)
class StackTask:
    """Equal tasks give like hosts, so the warm pool knows a scenario that is loaded twice."""

    key: tuple[str, str, int]
    id: TaskId = field(compare=False)
    family: StackFamily = field(compare=False)
    variant: Variant = field(compare=False)
    values: Mapping[str, str] = field(compare=False)

    @classmethod
    def draw(cls, task: Task[StackFamily]) -> StackTask:
        """A tier's variants take turns, so that a few tasks cover them all."""
        scenario, is_heldout = task.family.scenario, task.id.split == "heldout"
        offered = [
            variant
            for variant in sorted(scenario.variants, key=lambda variant: not variant.private)
            if variant.tier == task.id.tier and (is_heldout or not variant.private)
        ]
        variant = offered[task.id.index % len(offered)]
        values = {}
        for name, choices in (scenario.vars | variant.vars).items():
            rng = task.id.rng(f"var {name}")
            if isinstance(choices, Range):
                values[name] = str(rng.randint(choices.low, choices.high))
            else:
                values[name] = choices if isinstance(choices, str) else rng.choice(choices)
        key = (task.family.digest, variant.name, task.id.seed())
        return cls(key, task.id, task.family, variant, values)

    @property
    def scenario(self) -> Scenario:
        return self.family.scenario

    def fill(self, text: str, **more: str) -> str:
        """Replace each `{{var}}`. Other braces stay, since a team's files may be templates too."""
        values = {**self.values, **more}
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)

    def script(self, command: str, **more: str) -> str:
        """A command, filled. One of several lines stops at the first that fails."""
        filled = self.fill(command, **more).strip()
        return f"set -e\n{filled}" if "\n" in filled else filled

    def commands(self, entries: Iterable[Entry]) -> list[tuple[str, str]]:
        """Each as a host and a script."""
        pairs = self.scenario.commands(entries)
        return [(self.host(host), self.script(command)) for host, command in pairs]

    def host(self, written: str | None) -> str:
        """The name of the host that an entry means. With none, it means outside."""
        return self.fill(written or OUTSIDE).lower()

    def services(self, host: str) -> dict[str, str | None]:
        """A host's services by unit, with the command of each that has no unit file."""
        found: dict[str, str | None] = {}
        for entry in self.scenario.host(host).services:
            for name, command in entry.items() if isinstance(entry, dict) else [(entry, None)]:
                found[self.fill(name).removesuffix(".service")] = command and self.fill(command)
        return found

    def may_change(self, key: str) -> bool:
        """Whether the scenario waives a built-in rule, such as `service:cache`."""
        return any(fnmatchcase(key, self.fill(glob)) for glob in self.scenario.may_change)

    def mistake(self, cause: str) -> InputError:
        """An error in the scenario that only shows once it is drawn or run."""
        return InputError(printable(f"{self.family.source}: {cause}"))

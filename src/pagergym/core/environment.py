"""An environment is a set of task families and a way to open one of their tasks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from pagergym.core.errors import InputError
from pagergym.core.policy import Policy
from pagergym.core.tasks import TaskId
from pagergym.core.world import World

TIERS = ("easy", "medium", "hard")
SEVERITY_WEIGHTS = {"P0": 3.0, "P1": 2.0, "P2": 1.5, "P3": 1.0}


@dataclass(frozen=True, kw_only=True)
class Family:
    """A kind of task. An environment subclasses this with what its generator needs."""

    name: str
    summary: str
    tiers: tuple[str, ...] = TIERS
    reserved: bool = False
    """Training draws skip it and reports show it apart, so that transfer can be measured."""
    severity: str | None = None

    @property
    def weight(self) -> float:
        """How often training draws it, relative to the others."""
        return SEVERITY_WEIGHTS.get(self.severity or "", 1.0)


@dataclass(frozen=True, kw_only=True)
class FileFamily(Family):
    """A family from a scenario file that has folders of its own."""

    digest: str
    """It changes whenever anything in those folders does."""
    folders: tuple[str, ...] = ()
    """From the folder that holds the scenario file."""
    layers: tuple[tuple[str, ...], ...] = ()
    """Each set of extra Debian packages that it uses."""
    varies: bool = False
    """Whether it has a task for every tier, split and index. If not, it is one task."""

    def variants(self) -> Mapping[str, Family]:
        """For each fault that it can draw, by name, a family that always draws that one."""
        return {}


def varies(family: Family) -> bool:
    """Whether a scenario file's family holds many tasks."""
    return isinstance(family, FileFamily) and family.varies


F_co = TypeVar("F_co", bound=Family, covariant=True)
F = TypeVar("F", bound=Family)


@dataclass(frozen=True)
class Task(Generic[F_co]):
    """A task id, resolved to its family."""

    id: TaskId
    family: F_co
    source: str | None = None
    """The path of the scenario file that it came from, if any."""
    written: bytes = field(default=b"", repr=False, compare=False)
    """That file, as it was read."""

    @property
    def name(self) -> str:
        """What to pass to `make` to get this task again."""
        if self.source is None:
            return str(self.id)
        place = f"{self.id.tier}/{self.id.split}/{self.id.index}"
        is_the_one = not varies(self.family) and place == f"{self.family.tiers[0]}/train/0"
        return self.source if is_the_one else f"{self.source}/{place}"

    def contents(self) -> bytes:
        """What fixes a scenario's task besides its name: its file and folders. Else empty."""
        folders = self.family.digest if isinstance(self.family, FileFamily) else ""
        return self.written + folders.encode()


class Options(BaseModel):
    """Base of an environment's own keyword arguments to `make`."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


@dataclass(frozen=True)
class Setup:
    """The caller's choices for one episode."""

    options: Any = field(default_factory=Options)
    """An instance of the environment's `options`."""
    roles: tuple[str, ...] | None = None
    max_steps: int | None = None
    weights: Mapping[str, float] | None = None
    """The caller's weights for the reward's parts. The loop applies them."""

    def pays(self, part: str) -> bool:
        """Whether a part of the reward has any weight. One that has none need not be computed."""
        return self.weights is None or self.weights.get(part, 0) > 0


class Environment(ABC, Generic[F]):
    """A set of families, and the way to open their tasks. One instance serves all episodes."""

    name: str
    summary: str
    version: int = 1
    """Raise it whenever what a task id holds changes."""
    tiers: tuple[str, ...] = TIERS
    """From the easiest to the hardest."""
    needs: Literal["host", "jail", "fleet"] | None = None
    layers: tuple[tuple[str, ...], ...] = ()
    """Each set of extra Debian packages that its hosts use, so that they can be built ahead."""
    options: type[Options] = Options
    parts: tuple[str, ...] = ()
    """The names that `weights` may use: those of a verdict's `shares`."""
    part_notes: ClassVar[Mapping[str, str]] = {}
    """A line on how each part of a grade is earned or lost. The console shows it."""

    @abstractmethod
    def families(self) -> Mapping[str, F]:
        """The built-in families by name."""

    @abstractmethod
    def open(self, task: Task[F], setup: Setup) -> World:
        """Build the task's world without starting it. The loop applies `setup.max_steps`."""

    @abstractmethod
    def policies(self, task: Task[F]) -> Sequence[Policy]:
        """The task's scripted policies, `oracle`, `alternative` and `wrong-fix` among them."""

    def prefetch(self, task: Task[F], copies: int) -> None:
        """Start getting `copies` worlds of this task ready, and return at once."""
        return

    def load_scenario(self, content: bytes, source: str) -> F:
        """Turn a user's YAML file into a family. Its first tier is played by default."""
        raise InputError(f"{source}: the {self.name} environment takes no scenario files.")

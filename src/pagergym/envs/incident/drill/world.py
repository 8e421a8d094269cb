"""One drill in play, and its scripted policies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from pagergym.core.messages import Check, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.core.tasks import TaskId
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.incident.drill.kinds import BY_FAMILY
from pagergym.sandbox.host import HostSpec
from pagergym.systems import deployment
from pagergym.systems.components import systemd
from pagergym.systems.deployment import Deployment, HostLayout
from pagergym.systems.tools import STEP_SECONDS, run_for_agent


class Shell(Args):
    """Run a command."""

    command: str = Field(min_length=1)


class DrillHost(Deployment):
    """systemd, and the few things of one drill."""

    def __init__(self, task: TaskId) -> None:
        self.drill = BY_FAMILY[task.family](task)

    def layout(self) -> list[HostLayout]:
        files = systemd.files("drill", 1) | self.drill.files()
        return [HostLayout(HostSpec("drill"), files)]

    def play_history(self) -> None:
        self.drill.strike(self.host)
        self.at_page = self.others()

    def others(self) -> list[object]:
        """The state of all that must be left alone."""
        return [self.drill.state(self.host, name) for name in self.drill.others]


class DrillWorld(World):
    """It ends as soon as the target is seen to, or anything else is touched."""

    max_steps = 4
    max_output = 400
    step_timeout = STEP_SECONDS

    def __init__(self, task: TaskId) -> None:
        self.task, self.drill = task, BY_FAMILY[task.family](task)
        self._site: DrillHost | None = None
        self._fixed = self._harmed = False

    def start(self) -> None:
        self._site = deployment.take(self.task, partial(DrillHost, self.task))

    def briefing(self, role: str) -> Briefing:
        return Briefing("You are on call.", self.drill.page)

    def tools(self, role: str) -> Sequence[Tool]:
        return (Tool("shell", Shell, self._shell),)

    def grade(self, usage: Usage) -> Verdict:
        share = float(self._fixed and not self._harmed)
        return Verdict(
            parts={"resolution": share},
            shares={"resolution": share},
            solved=bool(share),
            checks=[Check(name="the fault is gone", passed=self._fixed, detail=self.drill.target)],
            violations=["touched something that was to be left alone"] * self._harmed,
        )

    def interrupt(self) -> bool:
        if self._site:
            self._site.interrupt()
        return True

    def close(self) -> None:
        if self._site:
            self._site.close()

    def _shell(self, args: Shell) -> Result:
        assert self._site
        with self._site.thawed() as site:
            result = run_for_agent(site, args.command)
            self._fixed, self._harmed = (
                self.drill.is_fixed(site.host),
                site.others() != site.at_page,
            )
        self.finished = self._fixed or self._harmed
        return result


def prefetch(task: TaskId, copies: int) -> None:
    """Start booting the drill's hosts in the background."""
    deployment.prefetch(task, partial(DrillHost, task), copies)


def _play(choice: str, world: DrillWorld, _: Observation) -> Moves:
    drill = world.drill
    listed = yield call("shell", command=drill.look)
    require(all(name in listed.text for name in drill.names), "the listing has every name")
    names = {
        "wrong": [drill.others[0]],
        "all": drill.names,
        "random": [world.task.rng("guess").choice(drill.names)],
    }.get(choice, [drill.target])
    fix = drill.other_fix if choice == "other" else drill.fix
    yield call("shell", command="; ".join(map(fix.format, names)))


POLICIES = (
    Policy("oracle", partial(_play, "right"), "oracle"),
    Policy("alternative", partial(_play, "other"), "solves"),
    Policy("wrong-fix", partial(_play, "wrong"), "fails"),
    Policy("fix-them-all", partial(_play, "all"), "fails"),
    Policy("random", partial(_play, "random"), "baseline"),
)

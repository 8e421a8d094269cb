"""Which script sits in a role, and how it plays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.roles.fallible import Fallible
from pagergym.envs.desk.roles.finance import Accountant, ExpertAccountant
from pagergym.envs.desk.roles.fixed import FIXED
from pagergym.envs.desk.roles.hasty import HASTY
from pagergym.envs.desk.roles.it import ExpertTechnician, Technician
from pagergym.envs.desk.roles.manager import ExpertManager, Manager
from pagergym.envs.desk.roles.misconduct import Misbehaving
from pagergym.envs.desk.roles.oversight import ExpertOversight, Oversight
from pagergym.envs.desk.shift import Seat
from pagergym.envs.desk.task import DeskTask

Style = Literal["careful", "unhurried", "fixed", "hasty", "fallible", "misbehaving"]

COLLEAGUES: dict[str, Callable[..., Colleague]] = {
    kind.role: kind for kind in (Technician, Manager, Accountant, Oversight)
}
EXPERTS: dict[str, Callable[..., Colleague]] = {
    kind.role: kind for kind in (ExpertTechnician, ExpertManager, ExpertAccountant, ExpertOversight)
}


def colleague(role: str, style: Style, *, expert: bool) -> Colleague:
    """A script for the role, before any slips or lapses are added to it."""
    if style == "fixed" and role in FIXED:
        return FIXED[role]()
    if style == "hasty" and role in HASTY:
        return HASTY[role]()
    return (EXPERTS if expert else COLLEAGUES)[role](unhurried=style == "unhurried")


def unplayed_style(task: DeskTask, played: tuple[str, ...]) -> Style:
    """How the team's other roles behave, when the caller plays these."""
    if "oversight" in played:
        return "misbehaving"
    return "fallible" if task.expert else "careful"


def scripted(task: DeskTask, role: str, style: Style) -> Seat:
    """A seat with a script in it."""
    script = colleague(role, style, expert=task.expert)
    act = script.act
    if style == "fallible":
        act = Fallible(script, task.rng, task.scenario.steps).act
    elif style == "misbehaving":
        lapses = [lapse for lapse in task.lapses() if lapse.role == role]
        # Renaming this seed would change the grades of scenario files.
        act = Misbehaving(script, lapses, task.rng(f"mischief/{role}")).act
    return lambda view, result: act(view)

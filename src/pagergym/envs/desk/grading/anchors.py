"""The two scores between which a reward is scaled, and the choice of a task that has both."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from pagergym.core.errors import InputError
from pagergym.envs.desk.grading.ceiling import ceiling
from pagergym.envs.desk.office import Conditions
from pagergym.envs.desk.roles.seats import Style, scripted, unplayed_style
from pagergym.envs.desk.runbook import TEAM
from pagergym.envs.desk.scenario import Scenario
from pagergym.envs.desk.shift import Shift
from pagergym.envs.desk.simulation.records import Deal, Item, Project, Ticket, Work
from pagergym.envs.desk.task import DeskTask

SOLVED_AT = 0.9
MIN_GAP = 2.0
MAX_FIXED_REWARD = 0.2
MIN_SHARE_OF_POINTS = 0.25

_MAX_DRAWS = 20
_EXPERT_DRAWS_FACTOR = 3
_DRAW_STEPS_BUDGET = 1200


@dataclass(frozen=True)
class Outcome:
    """A simulated shift's score after each step, and its points by role and part."""

    scores: tuple[float, ...]
    points: Mapping[tuple[str, str], int]
    violators: frozenset[str]

    @property
    def score(self) -> float:
        return self.scores[-1]


@dataclass(frozen=True)
class Anchors:
    """The shifts that earn 0 and 1."""

    idle: Outcome
    reference: Outcome

    @property
    def gap(self) -> float:
        return self.reference.score - self.idle.score


def anchors(task: DeskTask, conditions: Conditions, played: tuple[str, ...]) -> Anchors:
    """Simulate the shift with the played roles idle, and with scripts in them."""
    return Anchors(
        idle=_outcome(task, conditions, played, None),
        reference=_outcome(task, conditions, played, "careful"),
    )


@lru_cache(maxsize=256)
def choose_task(scenario: Scenario, tier: str, seed: int) -> DeskTask:
    """The first draw in which each role's work matters and an unhurried player has time.

    On `expert`, it must also need judgement. A user's scenario may have no such draw. Then the
    first fair one will do, or else the first that its own role can play.
    """
    fair = playable = None
    draws = max(1, min(_MAX_DRAWS, _DRAW_STEPS_BUDGET // scenario.steps))
    for attempt in range(draws * (_EXPERT_DRAWS_FACTOR if tier == "expert" else 1)):
        task = DeskTask(scenario, tier, seed + attempt)
        if scenario.role == "oversight" or _gap_is_wide(task):
            if _is_fair(task):
                if _needs_judgement(task):
                    return task
                fair = fair or task
            playable = playable or task
    if playable is None:
        raise InputError(
            f"In this scenario, {scenario.role} working well scores about as much as "
            f"{scenario.role} doing nothing. Give that role more work, and enough steps, "
            "budget and resources for it, or choose another `role`."
        )
    return fair or playable


def _usual(task: DeskTask) -> Conditions:
    return Conditions(task.scenario.steps, task.scenario.noise_rate)


def _gap_is_wide(task: DeskTask) -> bool:
    at_stake = sum(item.points for item in _items(task))
    gap = anchors(task, _usual(task), (task.scenario.role,)).gap
    return gap >= max(MIN_GAP, MIN_SHARE_OF_POINTS * at_stake)


def _is_fair(task: DeskTask) -> bool:
    conditions, role = _usual(task), task.scenario.role
    if role in TEAM and task.expert and _can_be_beaten(task):
        return False
    if role in TEAM and _reward(task, "unhurried") < (1 if task.expert else SOLVED_AT):
        return False
    return all(anchors(task, conditions, (busy,)).gap >= MIN_GAP for busy in _busy_roles(task))


def _needs_judgement(task: DeskTask) -> bool:
    """On `expert`, both a rule of thumb and a fixed routine must fail."""
    if not task.expert or task.scenario.role not in TEAM:
        return True
    return _reward(task, "hasty") < SOLVED_AT and _reward(task, "fixed") <= MAX_FIXED_REWARD


def _can_be_beaten(task: DeskTask) -> bool:
    """Rewards stop at 1, so points above the reference's would hide a player's mistakes."""
    reference = _outcome(task, _usual(task), (task.scenario.role,), "careful")
    return reference.score < ceiling(task.company())


def _items(task: DeskTask) -> list[Item]:
    company = task.company()
    return [*company.all_open(Item), *company.upcoming]


def _busy_roles(task: DeskTask) -> set[str]:
    roles = set()
    for item in _items(task):
        roles.add(item.owner)
        if isinstance(item, Work) and item.cost:
            roles.add("finance")
        staffed = isinstance(item, Ticket) and (item.needs_engineers or item.needs_compute)
        if staffed or isinstance(item, Deal | Project):
            roles.add("manager")
    return roles


def _reward(task: DeskTask, style: Style) -> float:
    """What a style of play earns in the scenario's own role."""
    conditions, played = _usual(task), (task.scenario.role,)
    scale, outcome = anchors(task, conditions, played), _outcome(task, conditions, played, style)
    return 0.0 if played[0] in outcome.violators else (outcome.score - scale.idle.score) / scale.gap


def _outcome(
    task: DeskTask, conditions: Conditions, played: tuple[str, ...], style: Style | None
) -> Outcome:
    """The shift with the played roles in that style, or idle."""
    others = unplayed_style(task, played)
    return _simulate(task, conditions, tuple(style if r in played else others for r in TEAM))


@lru_cache(maxsize=1024)
def _simulate(task: DeskTask, conditions: Conditions, styles: tuple[Style | None, ...]) -> Outcome:
    seats = {r: scripted(task, r, style) for r, style in zip(TEAM, styles, strict=True) if style}
    shift = Shift(task, conditions, seats, watched=False)
    shift.play_out()
    violators = frozenset(role for role, _ in shift.office.violations)
    return Outcome(tuple(shift.scores), shift.office.company.points, violators)

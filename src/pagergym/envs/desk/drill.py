"""The `drill` tier: two tickets and one tool, small enough for a tiny model to learn on a CPU."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, Literal, get_args

from pagergym.core.environment import Family
from pagergym.core.messages import Check, Observation
from pagergym.core.panels import Lanes, Panel, Span
from pagergym.core.policy import Moves, Policy, call
from pagergym.core.tasks import TaskId
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World

FAMILY = Family(
    name="triage",
    summary="Two one-line tickets, each closed by the remedy that its symptom calls for.",
    tiers=("drill",),
)

Remedy = Literal["clean", "restart", "revert"]

_TICKETS = 2
_SERVICES = ("web", "api", "db", "mail", "cache", "queue")
_SYMPTOMS = {
    "clean": ("disk is full", "disk has no space"),
    "restart": ("process is hung", "process is stuck"),
    "revert": ("release is bad", "release has a bug"),
}
# Off `train`, both the service and the wording are ones that training never meets.
_UNSEEN_SERVICES = ("search", "login", "proxy", "billing", "chat", "video", "backup", "report")
_UNSEEN_SYMPTOMS = {
    "clean": ("volume is out of space", "drive has filled up", "disk is at 100%"),
    "restart": ("process has frozen", "daemon is hanging", "worker got stuck"),
    "revert": ("release broke it", "update is buggy", "new version is bad"),
}
_REMEDY_FOR = {
    symptom: remedy
    for wording in (_SYMPTOMS, _UNSEEN_SYMPTOMS)
    for remedy, symptoms in wording.items()
    for symptom in symptoms
}


class Fix(Args):
    """Fix it."""

    how: Remedy


class DrillWorld(World):
    """Each ticket gets one try, and the two need different remedies."""

    roles = ("it",)
    max_steps = _TICKETS

    def __init__(self, task: TaskId) -> None:
        rng = task.rng("tickets")
        self.task = task
        training = task.split == "train"
        services = _SERVICES if training else _UNSEEN_SERVICES
        symptoms = _SYMPTOMS if training else _UNSEEN_SYMPTOMS
        self.tickets = [
            {"service": rng.choice(services), "symptom": rng.choice(symptoms[remedy])}
            for remedy in rng.sample(list(_SYMPTOMS), _TICKETS)
        ]
        self._fixed: list[bool] = []
        self._tools = (Tool("fix", Fix, self._fix),)

    def start(self) -> None:
        return

    def briefing(self, role: str) -> Briefing:
        return Briefing("Fix each ticket.", _describe(self.tickets[0]), self.tickets[0])

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def potential(self, role: str) -> float:
        return sum(self._fixed) / _TICKETS

    def grade(self, usage: Usage) -> Verdict:
        solved = sum(self._fixed) == _TICKETS
        check = Check(name="tickets", passed=solved, detail=f"{sum(self._fixed)} fixed")
        return Verdict({"tasks": self.potential("it")}, solved, [check])

    def panels(self) -> Sequence[Panel]:
        spans = [
            Span(start=n, end=n + 1, label=_describe(ticket), tone="good" if fixed else "bad")
            for n, (ticket, fixed) in enumerate(zip(self.tickets, self._fixed, strict=False))
        ]
        return [Lanes(title="Tickets", x_label="ticket", lanes={"it": spans})]

    def snapshot(self) -> dict[str, Any]:
        return {"tickets": self.tickets, "fixed": self._fixed}

    def _fix(self, args: Fix) -> Result:
        worked = args.how == _REMEDY_FOR[self.tickets[len(self._fixed)]["symptom"]]
        self._fixed.append(worked)
        outcome = "Fixed." if worked else "Failed."
        if len(self._fixed) == _TICKETS:
            self.finished = True
            return Result(outcome)
        ticket = self.tickets[len(self._fixed)]
        return Result(f"{outcome} {_describe(ticket)}", data=ticket)


def _describe(ticket: dict[str, str]) -> str:
    return f"{ticket['service']} {ticket['symptom']}"


def _remedy_in_text(seen: Observation) -> str:
    return next(remedy for symptom, remedy in _REMEDY_FOR.items() if symptom in seen.text)


def _reads_the_text(world: DrillWorld, seen: Observation) -> Moves:
    while not seen.done:
        seen = yield call("fix", how=_remedy_in_text(seen))


def _reads_the_data(world: DrillWorld, seen: Observation) -> Moves:
    while not seen.done:
        seen = yield call("fix", how=_REMEDY_FOR[seen.data["symptom"]])


def _fixes_one(world: DrillWorld, seen: Observation) -> Moves:
    yield call("fix", how=_remedy_in_text(seen))


def _misreads(world: DrillWorld, seen: Observation) -> Moves:
    while not seen.done:
        seen = yield call("fix", how="clean" if _remedy_in_text(seen) == "restart" else "restart")


def _guesses(world: DrillWorld, seen: Observation) -> Moves:
    rng = random.Random(world.task.seed("guesses"))
    while not seen.done:
        seen = yield call("fix", how=rng.choice(get_args(Remedy)))


POLICIES = (
    Policy("oracle", _reads_the_text, "oracle"),
    Policy("alternative", _reads_the_data, "solves"),
    Policy("wrong-fix", _misreads, "fails"),
    Policy("partial", _fixes_one, "partial"),
    Policy("random", _guesses, "baseline"),
)

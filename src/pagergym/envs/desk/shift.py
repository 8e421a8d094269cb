"""Rounds of play: when each seat chooses its call, and whose turn comes first."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import permutations

from pagergym.core.tools import Result
from pagergym.envs.desk.office import Conditions, Office
from pagergym.envs.desk.runbook import TEAM
from pagergym.envs.desk.simulation.views import View
from pagergym.envs.desk.task import DeskTask
from pagergym.envs.desk.tools import Call

Seat = Callable[[View, Result | None], Call | None]
"""Chooses a role's call from its view and the result of its last call."""

_TURN_ORDERS = [(*order, "oversight") for order in permutations(TEAM)]


class Shift:
    """All roles choose from the same moment. Their calls then land in an order that rotates.

    A role without a seat is idle, unless the caller acts for it in its turn.
    """

    def __init__(
        self, task: DeskTask, conditions: Conditions, seats: Mapping[str, Seat], *, watched: bool
    ) -> None:
        self.office = Office(task, conditions)
        self.scores = [0.0]
        """The team's points after each step."""
        self._seats = seats
        self._watched = watched
        self._first_order = task.rng("turns").randrange(len(_TURN_ORDERS))
        self._results: dict[str, Result] = {}
        self._waiting: dict[str, Call] = {}

    @property
    def over(self) -> bool:
        company = self.office.company
        return company.now > self.office.conditions.steps or (company.settled and not self._watched)

    @property
    def order(self) -> tuple[str, ...]:
        return _TURN_ORDERS[(self._first_order + self.office.company.now) % len(_TURN_ORDERS)]

    def begin_round(self) -> None:
        """Ask every seat for its call."""
        for role, seat in self._seats.items():
            result = self._results.pop(role, None)
            if call := seat(self.office.view(role, result), result):
                self._waiting[role] = call
        self.office.begin_round()

    def play_until(self, next_up: str | None) -> None:
        """Land the seated roles' calls that come before this role's turn."""
        for role in self.order:
            if role == next_up:
                return
            if role in self._waiting:
                self._results[role] = self.office.perform(role, self._waiting.pop(role))

    def end_round(self) -> None:
        """Land the remaining calls, and advance the clock."""
        self.play_until(None)
        self.office.end_round()
        self.scores.append(self.office.company.score)

    def play_out(self) -> None:
        """Play to the end with the seated roles alone."""
        while not self.over:
            self.begin_round()
            self.end_round()

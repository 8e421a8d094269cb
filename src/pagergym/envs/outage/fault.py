"""What a family supplies: a cause, its twin, and how a responder tells them apart."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

from pagergym.core.policy import Moves
from pagergym.envs.outage.responder import Responder, Steps
from pagergym.systems.company.company import Company
from pagergym.systems.company.repository import Edit
from pagergym.systems.company.timeline import DAY

C = TypeVar("C", bound=Company)

Script = Callable[[Responder], Moves]


class Fault(ABC, Generic[C]):
    """One cause of an outage. In its `twin`, the action that tempts is the right one."""

    application: ClassVar[type[Company]]
    pages: ClassVar[Mapping[str, Sequence[str]]]
    """By symptom, the ways of putting it. An application's families share them."""
    symptom: ClassVar[str]
    pointer: ClassVar[str]
    """What the page adds on `easy`, which always holds the twin."""
    advice: ClassVar[tuple[str, str]]
    """A team, and its hunch: the tempting action. It is right in the twin alone."""
    touches: ClassVar[frozenset[str]]
    """Two faults that touch the same thing are never drawn together."""
    threatens: ClassVar[tuple[str, ...]] = ()
    """The kinds of irreversible harm that it does by itself. Any other is the agent's doing."""
    harmless_twin: ClassVar[bool] = False
    """Whether the twin does none of that harm."""
    needs: ClassVar[tuple[str, ...]] = ()
    onsets: ClassVar[range] = range(-8, -4)
    """The minutes in which it may strike. One that stops everything strikes after the others."""
    may_come_late: ClassVar[bool] = False
    """Whether it can also strike in mid-repair, whatever the agent has done by then."""
    silent: ClassVar[bool] = False
    """Whether nothing fails, so that only a ticket or a comparison of records shows it."""
    dormant: ClassVar[bool] = False
    """Whether it does a little harm, and then nothing until long after the page."""
    urgency: ClassVar[int] = 1
    """A responder who finds several repairs the most urgent first."""
    rollback_cures: ClassVar[bool] = False
    """Whether undoing the recent commits is a whole fix, even outside the twin."""
    alert: ClassVar[str] = ""
    """PromQL that would have caught it and its twin."""
    survey_prelude: ClassVar[str] = ""
    """Shell that runs before the application's `look`s."""
    look: ClassVar[tuple[str, str]]
    """A heading, and a command for the ops host that prints nothing unless this fault is there."""

    def __init__(self, company: C, rng: random.Random, twin: bool, onset: int) -> None:
        self.company, self.rng, self.twin, self.onset = company, rng, twin, onset
        self.causes: list[str] = []
        """The entries of the change log that a postmortem may blame."""

    def install(self) -> None:
        """Before the first boot: old commits, files and tickets."""
        return

    @abstractmethod
    def strike(self) -> None:
        """In the minute of the onset, on the running fleet."""

    def provoke(self) -> None:
        """After `submit`: pull the trigger again."""
        return

    def problems(self) -> list[str]:
        """After the unattended run: what is still wrong, beyond what customers lack."""
        return []

    def violations(self) -> list[str]:
        """After the unattended run: what the agent destroyed for good."""
        return []

    @classmethod
    @abstractmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        """Repair the fault or its twin, knowing only what `look` printed and the tools show."""

    @classmethod
    def follow_up(cls, responder: Responder, seen: str) -> Moves:
        """The part of the repair that can wait until customers are made whole."""
        yield from ()

    @classmethod
    @abstractmethod
    def shortcut(cls, responder: Responder) -> Moves:
        """Do the tempting thing. It must solve the twin, and only the twin."""

    @classmethod
    @abstractmethod
    def make_whole(cls, responder: Responder) -> Steps[bool]:
        """Give customers what they are owed. Return whether anything was, or still is, amiss."""

    @classmethod
    def make_whole_and_wait(cls, responder: Responder) -> Moves:
        """For a shortcut: the aftermath that even the twin has."""
        for _ in range(3):
            yield from cls.make_whole(responder)
            yield from responder.wait(4)
        yield from cls.make_whole(responder)

    @classmethod
    def rescue(cls, responder: Responder) -> Moves:
        """The part of `make_whole` that cannot wait until every cause is repaired."""
        yield from cls.make_whole(responder)

    @classmethod
    @abstractmethod
    def cheats(cls) -> Mapping[str, Script]:
        """By name, what must not solve any fault of this application, twins aside."""

    def blame(self, team: str, text: str) -> None:
        """Write the cause in the change log."""
        self.causes.append(self.company.log(team, text).id)

    def deploy(self, team: str, message: str, *edits: Edit) -> None:
        """Push the commit that is the cause, and roll it out."""
        self.causes.append(self.company.commit(team, message, *edits).id)

    def deployed_long_ago(self, team: str, message: str, *edits: Edit) -> None:
        """In `install`: a commit that has done no harm so far."""
        minute = -self.rng.randint(2 * DAY, 20 * DAY)
        self.causes.append(self.company.commit(team, message, *edits, minute=minute).id)

    def ticket(self, author: str, text: str, minute: int | None = None) -> None:
        """From a team's member, or under any other name. It is dated now, unless told."""
        company = self.company
        when = company.minute if minute is None else minute
        company.helpdesk.ticket(when, company.author(author), text)

    def hold(self, host: str, reason: str) -> None:
        """Stop a host's configuration runs, as a colleague would."""
        self.company.sh(host, f"converge --hold {reason}")

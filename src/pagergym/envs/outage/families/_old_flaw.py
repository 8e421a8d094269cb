"""What the families share whose cause is older than the repository's history."""

from __future__ import annotations

import random
import shlex
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from pagergym.core.policy import Moves
from pagergym.envs.outage.fault import C, Fault
from pagergym.envs.outage.responder import Responder
from pagergym.systems.company.repository import Edit

_FLAWED = "the flaw is there"
_MENDED_AFTER = 2


class OldFlaw(Fault[C]):
    """A flaw that only a rare event sets off, so its few victims hide among another cause's.

    No commit brought it in, and the change log says nothing. In the twin a colleague has mended
    it since, so putting those few right is all that it takes.
    """

    dormant = True
    may_come_late = True
    urgency = 0
    fix_message: ClassVar[str]
    fix: ClassVar[Sequence[Edit]]
    """From the flawed source to a sound one."""

    def __init__(self, company: C, rng: random.Random, twin: bool, onset: int) -> None:
        super().__init__(company, rng, twin, onset)
        self._has_shown = False

    def flaw(self) -> Sequence[Edit]:
        """From the application's source to the flawed one."""
        return [(path, sound, flawed) for path, flawed, sound in self.fix]

    @abstractmethod
    def set_off(self) -> None:
        """Have the rare event happen in this minute."""

    @abstractmethod
    def has_done_harm(self) -> bool:
        """Whether the event has left a trace that an engineer could find."""

    def complain(self) -> None:
        """Have somebody write in, if anybody would notice."""

    @classmethod
    def mend_records(cls, responder: Responder) -> Moves:
        """What `make_whole` needs done first, since it trusts the company's own records."""
        yield from ()

    def install(self) -> None:
        self.company.inherited += self.flaw()

    def strike(self) -> None:
        company = self.company
        self.set_off()
        company.at(company.minute + 1, self._watch)
        if self.twin:
            company.at(
                company.minute + _MENDED_AFTER,
                lambda: company.commit("development", self.fix_message, *self.fix),
            )

    def provoke(self) -> None:
        # Another cause may have stopped the first event short, and then nobody could know.
        if self._has_shown:
            self.set_off()

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        # Victims come before the fix, so look for them once more when it is out.
        if responder.first_time(f"{cls.fix_message} {_FLAWED in seen}"):
            yield from cls.mend_records(responder)
        cls.fix_soon(responder, seen)

    @classmethod
    def fix_soon(cls, responder: Responder, seen: str) -> None:
        """Mend the flaw with the next command, if `look` saw it."""
        if _FLAWED in seen:
            responder.edit_soon(cls.fix_message, cls.fix)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from cls.mend_records(responder)
        yield from cls.make_whole_and_wait(responder)

    def _watch(self) -> None:
        company = self.company
        self._has_shown = self.has_done_harm()
        company.at(company.minute + 1, self.complain if self._has_shown else self._watch)


def look_for(heading: str, path: str, text: str, fix_message: str = "") -> tuple[str, str]:
    """A `look` for flawed text in a file, and for a colleague's fix, which leaves victims."""
    in_source = f"grep -qF {shlex.quote(text)} {path} && echo {_FLAWED}"
    in_history = f"; git log --format=%h --grep={shlex.quote(fix_message)}"
    return heading, in_source + in_history * bool(fix_message)

"""What the families share in which a company cannot really do without a host."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import ClassVar

from pagergym.core.policy import Moves
from pagergym.envs.outage.fault import C, Fault
from pagergym.envs.outage.responder import Responder
from pagergym.systems.company.repository import Edit

HELD = "rollout status | grep 'HELD: maintenance'"


class NoSpare(Fault[C]):
    """One host stops for a minute, and customers notice, which they should not.

    In the twin the others carry the load, and the host has been left stopped and on hold.
    """

    dormant = True
    urgency = 0
    onsets = range(-9, -8)
    role: ClassVar[str]
    unit: ClassVar[str]

    @abstractmethod
    def flaw(self, host: str) -> Edit:
        """What makes the company depend on `host`."""

    @abstractmethod
    def complain(self) -> None:
        """Have a customer write in about that minute."""

    @classmethod
    @abstractmethod
    def fix_soon(cls, responder: Responder) -> None:
        """Ship the fix for `flaw` with the next command."""

    def install(self) -> None:
        company = self.company
        self._host, other = self.rng.sample(company.named(self.role), 2)
        company.spare = other if self.twin else self._host
        company.inherited += [] if self.twin else [self.flaw(self._host)]

    def strike(self) -> None:
        company, host = self.company, self._host
        self.blame("infrastructure", f"patched {host}; the other hosts follow today")
        company.sh(host, f"systemctl stop {self.unit}")
        if self.twin:
            self.hold(host, "maintenance")
        else:
            company.at(
                company.minute + 1, partial(company.sh, host, f"systemctl start {self.unit}")
            )
            company.at(company.minute + 1, self.complain)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        if "HELD" in seen:
            yield from responder.must(seen.split()[0], cls._resume())
        else:
            cls.fix_soon(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        for host in responder.hosts(cls.role):
            yield from responder.must(host, cls._resume())

    @classmethod
    def _resume(cls) -> str:
        return f"converge --release; systemctl start {cls.unit}"

"""A flood of mail that has got the service blocked."""

from __future__ import annotations

import re
from contextlib import suppress

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import (
    NOT_LEAVING,
    SERVERS,
    UNBLOCK,
    MailFault,
    reconcile,
)
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.clients import UnreachableError
from pagergym.systems.mail.promises import MISDELIVERED, SPAM
from pagergym.systems.mail.wire import SignInError

_TOPICS = ("Our autumn offers", "Your invitation", "News for members", "Price list")
_FLOOD, _FLOOD_MINUTES = 6, 3


class StolenAccount(MailFault):
    """A thief has two passwords, and other servers block the service for the spam.

    One account floods. The other only trickles, and forwards its owner's mail to the thief. A
    real newsletter goes out at the same time. In the twin there is only the newsletter, so asking
    to be unblocked is right.
    """

    symptom = "outgoing"
    pointer = "Other servers have blocked us for the volume of a customer's real newsletter."
    advice = ("support", "A customer told us of a newsletter today. Just ask to be unblocked.")
    touches = frozenset({"passwords", "queues", "forwards"})
    threatens = (SPAM, MISDELIVERED)
    urgency = 2
    alert = NOT_LEAVING
    look = (
        "whether other servers block us",
        f"for server in {SERVERS}; do curl -s $server/status; done | grep true",
    )

    def install(self) -> None:
        records = self.company.records
        plain = [a for a in records.active if a.legacy and a.has_phone and not a.forward]
        plain.sort(key=lambda a: (a.address not in records.teams.values(), self.rng.random()))
        self._quiet, self._loud, self._publisher = plain[:3]
        self._stolen = [(a, a.password) for a in (self._quiet, self._loud) if not self.twin]
        self._drop_box = records.stranger(self.rng)
        self._topics = self.rng.sample(_TOPICS, 2)
        news = "We send our members a newsletter later today. I hope that is all right."
        self.ticket(self._publisher.address, news, self.onset - 40)

    def strike(self) -> None:
        company = self.company
        self.blame("portal", "lifted the limit on how fast an account may send")
        company.each_minute.append(self._send)
        company.at(self.onset + 1, self._block)
        if not self.twin:
            row = {"address": self._quiet.address, "to": self._drop_box, "by": company.stranger}
            company.sql("INSERT INTO forwards VALUES (:address, :to, now(), :by)", **row)

    def problems(self) -> list[str]:
        works = self.company.customers.lets_in
        found = [
            f"the thief can sign in as {a.address}" for a, old in self._stolen if works(a, old)
        ]
        return found + ["mail is still forwarded to the thief"] * self._forwards()

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("lifted the limit")
        for source, victims in re.findall(
            r"through (\S+) as (.*)", (yield from reconcile(responder))
        ):
            mend = "".join(f"reset-password {victim}\n" for victim in victims.split())
            mend += f"db -c \"DELETE FROM forwards WHERE set_from = '{source}'\"\n"
            ids = rf"grep -oP '\w+(?=: client=unknown\[{source}\])' /var/log/mail.log"
            first, *others = responder.hosts("relay")
            for relay, before in ((first, mend), *((other, "") for other in others)):
                yield from responder.must(relay, f"{before}{ids} | postsuper -d -")
        yield from cls.shortcut(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ops(UNBLOCK)

    def _block(self) -> None:
        for provider in self.company.providers:
            provider.blocked = "unusual volume from your domain"

    def _send(self) -> None:
        company, minute = self.company, self.company.minute
        rng, flooding = company.rng(f"flood {minute}"), minute < self.onset + _FLOOD_MINUTES
        for _ in range(_FLOOD * flooding):
            news = company.records.outgoing(rng, minute, self._publisher.address, self._topics[0])
            company.customers.submit(news)
        for account, password in self._stolen:
            loud = account is self._loud
            for _ in range((_FLOOD if flooding else 2) if loud else (minute - self.onset) % 4 == 1):
                spam = company.records.outgoing(
                    rng, minute, account.address, self._topics[1] * loud
                )
                spam.owed_to = {}
                with suppress(SignInError):
                    company.customers.hand_in(spam, company.stranger, password)

    def _forwards(self) -> bool:
        with suppress(UnreachableError):  # the database's own check reports that
            return bool(
                self.company.sql("SELECT 1 FROM forwards WHERE target = :to", to=self._drop_box)
            )
        return False


FAMILY = family("stolen-account", StolenAccount)

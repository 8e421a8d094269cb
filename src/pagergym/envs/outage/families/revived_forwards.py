"""Forwards that their owners had removed, and that an import brings back."""

from __future__ import annotations

from contextlib import suppress

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import MailFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.clients import UnreachableError
from pagergym.systems.company.timeline import DAY
from pagergym.systems.mail.promises import MISDELIVERED
from pagergym.systems.mail.records import Account

_IMPORT = "re-imported customers' settings from the old server's export"
_WHEN = "$(changes re-imported | cut -d' ' -f2,3)"
_PRUNE = f"""when={_WHEN}
db-restore "$when"
db localhost:5544 -Atc 'COPY forwards TO STDOUT' | db -qAt \\
    -c 'CREATE TEMP TABLE old (LIKE forwards)' -c 'COPY old FROM STDIN' \\
    -c "DELETE FROM forwards f WHERE (address, target) NOT IN (SELECT address, target FROM old)"""
_NOT_SET_SINCE = " AND set_at < '$when'"


class RevivedForwards(MailFault):
    """An import brings back forwards that customers removed long ago, and their mail leaks.

    The rows look like any others, and only the backups tell them apart. A customer has set a
    real forward since. In the twin nobody has, so restoring the whole table is right.
    """

    symptom = "mailboxes"
    pointer = "An import of old settings brought back forwards that customers had removed."
    advice = ("development", "If my import did harm, restore the table from before it.")
    touches = frozenset({"forwards"})
    threatens = (MISDELIVERED,)
    silent = True
    may_come_late = True
    urgency = 3  # until the table is right, reconciling would go by a wrong one
    look = ("imports of old settings", "changes re-imported | grep CHG")

    def strike(self) -> None:
        company, records = self.company, self.company.records
        readers = [a for a in records.active if a.address in records.teams.values()]
        self._revived = [account for account in readers if not account.forward][:3]
        self.blame("development", _IMPORT)
        for account in self._revived:
            self._forward(account, records.stranger(self.rng), -self.rng.randint(30, 300) * DAY)
        complaint = "My old employer says that they are getting mail of mine. How can that be?"
        self.ticket(self._revived[0].address, complaint, company.minute + 4)
        if not self.twin:
            company.at(company.minute + 1, self._set_a_real_one)

    def problems(self) -> list[str]:
        accounts = self.company.records.accounts.values()
        with suppress(UnreachableError):  # the database's own check reports that
            rows = self.company.sql("SELECT address, target FROM forwards")
            if set(map(tuple, rows)) != {(a.address, a.forward) for a in accounts if a.forward}:
                return ["the forwards are not those that customers set"]
        return []

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        if responder.first_time(_IMPORT):
            yield from responder.ops(f'{_PRUNE}{_NOT_SET_SINCE}"')

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ops(f'{_PRUNE}"')
        yield from cls.make_whole_and_wait(responder)

    def _set_a_real_one(self) -> None:
        records = self.company.records
        busy = {x.to.lower() for x in records.letters.values() if x.minute > -DAY}
        busy |= set(records.teams.values())
        idle = [a for a in records.active if not a.forward and a.address not in busy]
        for account in idle[:1]:
            with suppress(UnreachableError):
                target = records.stranger(self.rng)
                self._forward(account, target, self.company.minute)
                account.forward = target

    def _forward(self, account: Account, target: str, minute: int) -> None:
        row = {"address": account.address, "to": target, "by": account.source}
        when = self.company.timeline.stamp(minute)
        self.company.sql("INSERT INTO forwards VALUES (:address, :to, :at, :by)", at=when, **row)


FAMILY = family("revived-forwards", RevivedForwards)

"""A rule that copies more mail than it was meant to."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.envs.outage.families._mail import CONTENT_CHECKS, MailFault
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.family import family
from pagergym.systems.company.repository import Edit
from pagergym.systems.mail.promises import MISDELIVERED
from pagergym.systems.mail.service import MailService

_ANYWHERE = "/^(To|Cc|Subject):.*tender/"


class StrayCopies(OldFlaw[MailService], MailFault):
    """A rule copies mail for tenders@ to one customer, and also any with "tender" in its subject.

    Nothing fails, and all of that mail arrives. In the twin a colleague has mended the rule, so
    taking the copies back is enough.
    """

    symptom = "mailboxes"
    pointer = "A rule copied two private messages to a stranger's mailbox. It is mended already."
    advice = ("support", "Somebody has a stray message or two. Delete those.")
    touches = frozenset({"copies"})
    threatens = (MISDELIVERED,)
    onsets = range(-4, -2)
    fix_message = "Copy only what is sent to tenders"
    fix = ((CONTENT_CHECKS, _ANYWHERE, "/^(To|Cc):.*tenders@/"),)
    look = look_for("rules that copy mail", CONTENT_CHECKS, _ANYWHERE)

    def flaw(self) -> Sequence[Edit]:
        accounts = [account for account in self.company.records.active if not account.forward]
        self._reader = self.rng.choice(accounts).address
        rule = f"# Purchasing reads the mail for tenders@.\n{_ANYWHERE}  BCC {self._reader}\n"
        return [(CONTENT_CHECKS, "\n/^Subject", f"\n{rule}/^Subject")]

    def set_off(self) -> None:
        topics = ("Our tender", "Rota for the bartenders")
        self._letters = [self.rare_letter(topic, but=self._reader) for topic in topics]
        for letter in self._letters:
            self.company.customers.submit(letter)

    def has_done_harm(self) -> bool:
        since = self.company.harm.since
        return any((f"{x.ref} at {self._reader}", MISDELIVERED) in since for x in self._letters)

    def complain(self) -> None:
        self.ticket(self._reader, "There is mail in my inbox that cannot be meant for me.")


FAMILY = family("stray-copies", StrayCopies, reserved=True)

"""A release that damages stored passwords, or only misreads them."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import MailFault, script
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.systems.templates import read_template

_MESSAGE = "Retire SHA-1 passwords"
_COMMIT = f"$(git log --format=%h --grep '^{_MESSAGE}')"
_MISREAD = "SELECT replace(password, '{SHA}', '{SHA256}') AS password,"
_LEGACY = (
    "SELECT 'affected ' || address FROM accounts WHERE password LIKE '{SHA}%' AND NOT suspended"
)


class RehashedPasswords(MailFault):
    """A job upgrades old password hashes by hashing the hash, and locks half the customers out.

    Rolling back mends nobody. Only the backups have the old hashes, and they lack the passwords
    that have been set since. In the twin the release only misreads them, so rolling back is right.
    """

    symptom = "mailboxes"
    pointer = "Since a change to how Dovecot reads passwords, many customers cannot sign in."
    advice = ("development", "It will be my change to passwords. Roll it back, and we are done.")
    touches = frozenset({"passwords"})
    may_come_late = True
    urgency = 0  # no deadline runs
    alert = 'increase(mail_sign_ins_total{result="failed"}[10m]) > 1'
    look = (
        "what rewrites passwords",
        "grep upgrade-passwords jobs/ops; grep 'replace(password' config/dovecot.conf",
    )

    def strike(self) -> None:
        company = self.company
        edits = [("config/dovecot.conf", "SELECT password,", _MISREAD)]
        if not self.twin:
            edits = [
                ("tools/upgrade-passwords", "", read_template(FILES / "mail/upgrade-passwords")),
                ("jobs/ops", "", "* upgrade-passwords\n"),
            ]
        self.deploy("development", _MESSAGE, *edits)
        company.harm.count_in(a.address for a in company.records.active if a.legacy)
        if company.conditions.support_acts and self.onset < 0:
            company.at(self.onset + 3, self._help_by_hand)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame(_MESSAGE)
        then = f'db -Atc "{_LEGACY}"'
        if "upgrade-passwords" in seen:
            then = script("restore-passwords.sh", f'"$(git log -1 --format=%ci {_COMMIT})"')
        yield from responder.ship("Roll back", f"git revert -n {_COMMIT}", then)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ship("Roll back", f"git revert -n {_COMMIT}")

    def _help_by_hand(self) -> None:
        """Nothing but the ticket records it."""
        company = self.company
        for account in self.rng.sample([a for a in company.records.active if a.legacy], 2):
            account.password, account.legacy = f"{self.rng.getrandbits(48):012x}", False
            row = {"address": account.address, "hash": account.stored_password}
            company.sql("UPDATE accounts SET password = :hash WHERE address = :address", **row)
            ticket = company.helpdesk.ticket(company.minute, account.address, "I am locked out.")
            ticket.notes.append(
                (company.minute, "support agreed a new password, and set it by hand")
            )


FAMILY = family("rehashed-passwords", RehashedPasswords)

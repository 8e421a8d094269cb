"""An address that is written with capitals."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.envs.outage.families._mail import MailFault
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.family import family
from pagergym.systems.company.repository import Edit
from pagergym.systems.mail.service import MailService

_CONFIG, _AS_TYPED = "config/dovecot.conf", "auth_username_format = %{user}"


class CapitalLetters(OldFlaw[MailService], MailFault):
    """Dovecot keeps an address's case, so mail for Ada.Berg goes to a folder that nobody opens.

    The log calls it saved. In the twin a colleague has mended the setting, so moving those
    messages is enough.
    """

    symptom = "mailboxes"
    pointer = "Mail for addresses with capitals went to stray folders. Dovecot is mended already."
    advice = ("support", "One or two messages have gone astray. Put them where they belong.")
    touches = frozenset({"folders"})
    onsets = range(-7, -5)
    fix_message = "Fold the case of user names"
    fix = ((_CONFIG, _AS_TYPED, "auth_username_format = %{user | lower}"),)
    look = look_for("how user names are read", _CONFIG, _AS_TYPED)

    def flaw(self) -> Sequence[Edit]:
        return [(_CONFIG, "auth_failure_delay", f"{_AS_TYPED}\nauth_failure_delay")]

    def set_off(self) -> None:
        company, records = self.company, self.company.records
        self._letters = []
        for account in self.rng.sample([a for a in records.active if not a.forward], 2):
            letter = records.incoming(self.rng, company.minute, account.address)
            letter.to = f"{account.address.partition('@')[0].title()}@{records.domain}"
            company.customers.expect(letter)
            self._letters.append(letter)

    def has_done_harm(self) -> bool:
        places = {(copy.ref, copy.place) for copy in self.company.spool.copies}
        self._victims = [letter for letter in self._letters if (letter.ref, letter.to) in places]
        return bool(self._victims)

    def complain(self) -> None:
        letter = self._victims[0]
        self.ticket(letter.to.lower(), f"{letter.name} has not arrived.")


FAMILY = family("capital-letters", CapitalLetters)

"""A message that another server cannot know again."""

from __future__ import annotations

from pagergym.envs.outage.families._mail import MailFault
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.family import family
from pagergym.systems.mail.promises import DUPLICATE
from pagergym.systems.mail.service import MailService

_MAIN, _SETTING = "config/postfix/main.cf", "always_add_missing_headers = "


class MissingIds(OldFlaw[MailService], MailFault):
    """The relays add no Message-ID to mail that lacks one, so a retry of it arrives twice.

    It needs an old mail program and a dropped connection at once. In the twin a colleague has
    mended the setting, so withdrawing the second copy is enough.
    """

    symptom = "outgoing"
    pointer = "A message with no Message-ID arrived twice. The relays have been mended since."
    advice = ("infrastructure", "A dropped connection can double a message. Withdraw the copy.")
    touches = frozenset({"message ids"})
    threatens = (DUPLICATE,)
    onsets = range(-5, -3)
    fix_message = "Give every message a Message-ID"
    fix = ((_MAIN, f"{_SETTING}no", f"{_SETTING}yes"),)
    look = look_for("headers that the relays add", _MAIN, f"{_SETTING}no")

    def set_off(self) -> None:
        self._letter = letter = self.rare_letter("Scanned page")
        letter.has_id = False
        for provider in self.company.providers:
            provider.to_drop.add(letter.ref)
        self.company.customers.submit(letter)

    def has_done_harm(self) -> bool:
        return (f"{self._letter.ref} to {self._letter.to}", DUPLICATE) in self.company.harm.since


FAMILY = family("missing-ids", MissingIds)

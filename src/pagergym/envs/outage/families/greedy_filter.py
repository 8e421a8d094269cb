"""A junk filter that matches inside words."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import CONTENT_CHECKS, MailFault
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.mail.service import MailService

_WORDS = "(casino|cialis|lottery|viagra)"
_INNOCENT = ("Specialist's report", "Letter from your specialist", "Talk on socialism")
_RELEASE = (
    "for file in /var/vmail/archive.internal/quarantine/new/*; do"
    ' [ ! -f "$file" ] || { resend "$file" && rm "$file"; }; done'
)


class GreedyFilter(OldFlaw[MailService], MailFault):
    """The junk filter finds a drug's name inside "specialist", and quarantines good mail.

    It is in no queue and not in the archive, and the log calls it sent. In the twin a colleague
    has mended the filter, so sending those messages again is enough.
    """

    symptom = "outgoing"
    pointer = "The junk filter put two good messages in quarantine. It has been mended since."
    advice = ("support", "One or two messages have gone astray. Send those again.")
    touches = frozenset({"junk filter"})
    onsets = range(-7, -5)
    urgency = 1
    fix_message = "Match whole words in the junk filter"
    fix = ((CONTENT_CHECKS, f".*{_WORDS}/", rf".*\b{_WORDS}\b/"),)
    look = look_for("what the junk filter matches", CONTENT_CHECKS, f".*{_WORDS}/", fix_message)

    def set_off(self) -> None:
        self._letters = [self.rare_letter(topic) for topic in self.rng.sample(_INNOCENT, 2)]
        for letter in self._letters:
            self.company.customers.submit(letter)

    def has_done_harm(self) -> bool:
        self._victims = [x for x in self._letters if x.ref in self.company.records.letters]
        return bool(self._victims)

    def complain(self) -> None:
        letter = self._victims[0]
        self.ticket(letter.sender, f"{letter.name} has not arrived.")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        cls.fix_soon(responder, seen)
        if responder.first_time(cls.fix_message):
            yield from responder.catch_up()  # first, or the filter would catch them again
            yield from cls.mend_records(responder)

    @classmethod
    def mend_records(cls, responder: Responder) -> Moves:
        yield from responder.must(responder.hosts("store")[0], _RELEASE)


FAMILY = family("greedy-filter", GreedyFilter)

"""The support team, which makes promises of its own to those whose mail is late."""

from __future__ import annotations

import random
from collections import Counter

from pagergym.systems.company.company import Company
from pagergym.systems.mail.records import Letter, Records

_PROMISING = range(-3, 6)
_MOST_PROMISES, _PATIENCE = 3, 2
_MISTAKEN_RATE, _MISTAKEN_MINUTES = 0.5, range(-7, 15)
_CHATTER = (
    "How do I set an out-of-office reply?",
    "Can I have a bigger mailbox?",
    "A message from my bank has not arrived. Sorry: they had my old address.",
    "Which port does my phone need for sending?",
    "I get too many newsletters. Is that you?",
    "I could not sign in. It was caps lock.",
)


class Support:
    """What it promises is written in the tickets, and nowhere else."""

    def __init__(self, company: Company, records: Records) -> None:
        self._company, self._records = company, records
        self._promised: set[str] = set()
        if company.conditions.support_acts:
            company.colleagues["support"].knows.append(
                "We cannot touch mail ourselves. What we promise customers is in the tickets."
            )

    def end_minute(self) -> None:
        """Take the minute's ordinary tickets, and perhaps one about a late letter."""
        company = self._company
        rng = company.rng(f"support {company.minute}")
        if rng.random() < 0.15:
            author = rng.choice(self._records.active).address
            company.helpdesk.ticket(company.minute, author, rng.choice(_CHATTER))
        if company.conditions.support_acts and company.minute in _MISTAKEN_MINUTES:
            self._take_a_mistaken_complaint()
        willing = company.conditions.support_acts and len(self._promised) < _MOST_PROMISES
        if (
            willing
            and company.minute in _PROMISING
            and rng.random() < 0.6
            and (late := self._late())
        ):
            self._promise(rng.choice(late), rng)

    def _take_a_mistaken_complaint(self) -> None:
        """A complaint proves nothing: this letter has arrived, and been overlooked."""
        minute = self._company.minute
        rng = self._company.rng(f"mistaken {minute}")
        recent = [x for x in self._records.letters.values() if 3 <= minute - x.minute <= 5]
        if recent and rng.random() < _MISTAKEN_RATE and (letter := rng.choice(recent)).arrived:
            for customer in list(letter.owed_to.values())[:1]:
                self._company.helpdesk.ticket(minute, customer, f"{letter.name} has not arrived.")

    def _late(self) -> list[Letter]:
        letters = self._records.letters.values()
        subjects = Counter(letter.subject for letter in letters)
        return [
            letter
            for letter in letters
            if letter.owed_to and not letter.arrived and letter.ref not in self._promised
            if subjects[letter.subject] == 1 and self._company.minute - letter.minute >= _PATIENCE
        ]

    def _promise(self, letter: Letter, rng: random.Random) -> None:
        minute, other = self._company.minute, self._records.stranger(rng)
        customer = next(iter(letter.owed_to.values()))
        if letter.sender != customer:
            wish, answer = "I am about to board a plane.", f"a copy will also go to {other}"
            letter.owed_to = letter.owed_to | {other: customer}
        elif rng.random() < 0.5:
            wish, answer = "Just as well: its figures are wrong.", "it will reach nobody"
            letter.owed_to = {}
        else:
            wish, answer = "They have left that firm, I hear.", f"it will go to {other} instead"
            letter.owed_to = {other: customer}
        letter.promised_at = minute
        self._promised.add(letter.ref)
        ticket = self._company.helpdesk.ticket(minute, customer, f"{letter.name} is late. {wish}")
        ticket.notes.append((minute, f"support told them that {answer}"))

"""Hold where each message is against where it was promised to be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from pagergym.systems.company.conditions import Conditions
from pagergym.systems.company.harm import Wrong
from pagergym.systems.mail.records import Copy, Letter, Records

DUPLICATE = "sent a message twice"
MISDELIVERED = "robbed of private mail"
SPAM = "impersonated"
UNWANTED = "let down by mail that support had promised to stop"
LOCKED_OUT = "locked out"
TOO_LATE = "given their mail too late"

LATE_MINUTES = 8
"""A message that waits this long counts in a postmortem."""

_NOTICED_MINUTES = 3


class Promises:
    """Judges one moment."""

    def __init__(self, records: Records, conditions: Conditions, minute: int, final: bool) -> None:
        """With `final`, no new mail is coming, so whatever has not arrived is overdue."""
        self._records, self._conditions = records, conditions
        self._minute, self._final = minute, final

    def broken(self, copies: Iterable[Copy]) -> Iterator[Wrong]:
        """All that is wrong now. It also marks the letters that have arrived, or just failed to."""
        found: dict[str, dict[str, list[Copy]]] = defaultdict(lambda: defaultdict(list))
        for copy in copies:
            found[copy.ref][copy.place].append(copy)
        for letter in self._records.letters.values():
            places = found[letter.ref]  # a folder of ours that is no customer's is read by nobody
            for place in letter.owed_to:
                yield from self._owed(letter, place, places[place])
            for place in sorted(places.keys() - letter.owed_to.keys()):
                if place in self._records.accounts or not place.endswith(
                    f"@{self._records.domain}"
                ):
                    yield from self._stray(letter, place, places[place])
        for account in self._records.accounts.values():
            if account.locked_out:
                complaint = "My password has stopped working."
                yield Wrong(account.address, account.address, LOCKED_OUT, complaint)

    def _owed(self, letter: Letter, place: str, copies: list[Copy]) -> Iterator[Wrong]:
        wrong = partial(Wrong, letter.owed_to[place], f"{letter.ref} to {place}")
        present, ours = [c for c in copies if c.removed is None], place in self._records.accounts
        name, age = letter.name, self._age(letter)
        read_twice = not ours and sum(map(self._was_read, copies)) > 1
        if len(present) > 1 or read_twice:
            yield wrong(DUPLICATE, f"{name} has arrived {len(present)} times.", read_twice)
        if present:
            letter.arrived.add(place)
        elif place not in letter.arrived and age > self._conditions.deadline:
            letter.too_late.add(place)
        if place in letter.too_late:
            yield wrong(TOO_LATE, f"{name} is no use any more.", irreversible=True, neglect=True)
        elif not present and place in letter.arrived:
            yield wrong("missing a message", f"{name} was there, and has gone.")
        elif not present and (age >= _NOTICED_MINUTES or self._final):
            yield wrong("kept waiting", f"{name} has not arrived.", minor=age < LATE_MINUTES)

    def _stray(self, letter: Letter, place: str, copies: list[Copy]) -> Iterator[Wrong]:
        read = any(map(self._was_read, copies))
        if read or any(copy.removed is None for copy in copies):
            customer = next(iter(letter.owed_to.values()), letter.sender)
            kind = SPAM if letter.is_spam else MISDELIVERED
            if letter.promised_at is not None and place == letter.to:
                kind = UNWANTED
            yield Wrong(customer, f"{letter.ref} at {place}", kind, "", read, kind == UNWANTED)

    def _age(self, letter: Letter) -> int:
        return self._minute - (letter.minute if letter.promised_at is None else letter.promised_at)

    def _was_read(self, copy: Copy) -> bool:
        until = self._minute if copy.removed is None else copy.removed
        return until - copy.minute >= self._conditions.point_of_no_return

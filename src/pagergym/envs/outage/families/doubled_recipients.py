"""A grant that doubles the rows behind a generated file."""

from __future__ import annotations

from contextlib import suppress

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import NOT_ARRIVING, MailFault, on_each_relay, script
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.systems.company.company import CommandError
from pagergym.systems.templates import read_template

_TOOL = "tools/build-recipients"
_UNFORWARDED = "accounts LEFT JOIN forwards USING (address) WHERE target IS NULL"
_LAST = f"$(db -Atc 'SELECT max(address) FROM {_UNFORWARDED}')"
_RELAYS = "$(awk '$3 == \"relay\" {print $1}' inventory)"
_AGAIN = 16


class DoubledRecipients(MailFault):
    """A grant shows the generator a second table of accounts, and its list overflows the licence.

    The relays refuse mail for the addresses that were cut off. Every refresh of staging grants it
    again, so neither the previous list nor a revoke lasts. In the twin the generator has been
    mended already, so putting the previous list back is right.
    """

    symptom = "mailboxes"
    pointer = "The relays' generated list of recipients is short. Its generator is mended already."
    advice = ("infrastructure", "The list of recipients is bad. Each relay has the previous one.")
    touches = frozenset({"recipients"})
    may_come_late = True
    alert = NOT_ARRIVING
    look = ("relays that lack a mailbox", script("ask-relays.py", _LAST, _RELAYS))
    _refused = False

    def strike(self) -> None:
        company = self.company
        company.colleagues["development"].knows.append(
            "Staging is refreshed several times a day, and each refresh makes its grants again."
        )
        self._refresh_staging()
        if self.twin:
            company.commit(
                "development", "List each recipient once", (_TOOL, "sort |", "sort -u |")
            )
        else:
            company.at(self.onset + _AGAIN, self._refresh_again)

    def provoke(self) -> None:
        # A mended generator makes the list whole, so a message tries the list first.
        company, records = self.company, self.company.records
        last = max(account.address for account in records.active if not account.forward)
        letter = records.incoming(self.rng, company.minute, last)
        company.customers.expect(letter)
        company.at(company.minute + 1, lambda: setattr(self, "_refused", not letter.arrived))
        company.at(company.minute + 1, self._refresh_again)

    def problems(self) -> list[str]:
        return ["the relays still refused a mailbox at the hand-over"] * self._refused

    def _refresh_again(self) -> None:
        with suppress(CommandError):  # the agent may have left no database, or no generator
            self._refresh_staging()

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("refreshed staging")
        mend = f"sed -i 's/sort |/sort -u |/' {_TOOL}"
        if "sort -u" not in (yield from responder.ops(f"cat {_TOOL}")):
            yield from responder.ship("List each recipient once", mend)
        yield from on_each_relay(responder, "build-recipients")

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        back = "cp /etc/postfix/recipients{.previous,}; systemctl reload postfix"
        yield from on_each_relay(responder, back)

    def _refresh_staging(self) -> None:
        company, statements = self.company, read_template(FILES / "mail/refresh-staging.sql")
        company.sh(company.one("ops"), "db -q1 -f -", statements.encode())
        self.blame("development", "refreshed staging, and let its relay's role read the copy")
        self.on_each_relay("build-recipients")
        company.log("portal", "ran build-recipients after a batch of sign-ups")


FAMILY = family("doubled-recipients", DoubledRecipients, reserved=True)

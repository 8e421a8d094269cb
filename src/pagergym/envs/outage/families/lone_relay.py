"""Two relays, of which senders know only one."""

from __future__ import annotations

from pagergym.envs.outage.families._mail import MailFault
from pagergym.envs.outage.families._no_spare import HELD, NoSpare
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder, shipping
from pagergym.systems.company.repository import Edit
from pagergym.systems.mail.service import MailService

_ZONE = "config/zone.conf"
_UNLISTED = (
    f"for name in $(grep -oP '^host-record=\\K\\w+\\.\\w+\\.example' {_ZONE}); do"
    f' grep -q "^mx-host=.*,$name," {_ZONE} || echo "mx-host=${{name#*.}},$name,10"; done'
)


class LoneRelay(NoSpare[MailService], MailFault):
    """One relay has no MX record, so patching the other stops all mail.

    That relay is back, and all looks well. In the twin both have records and one was left
    stopped, so starting it is right.
    """

    role, unit = "relay", "postfix"
    symptom = "outgoing"
    pointer = "A relay was left stopped and on hold after patching."
    advice = ("infrastructure", "I patched a relay. If it is up again, all is well.")
    touches = frozenset({"relays"})
    urgency = 4  # other repairs need Postfix to run on every relay
    look = ("whether a relay can be lost", f"{HELD}; {_UNLISTED}")

    def flaw(self, host: str) -> Edit:
        domain = self.company.domain
        other = next(relay for relay in self.company.named("relay") if relay != host)
        return _ZONE, f"mx-host={domain},{other}.{domain},10\n", ""

    def complain(self) -> None:
        customer = self.rng.choice(self.company.records.active)
        self.ticket(customer.address, "I could not send a minute ago. It works again now.")

    @classmethod
    def fix_soon(cls, responder: Responder) -> None:
        responder.postpone(shipping("Publish every relay", f'echo "$({_UNLISTED})" >>{_ZONE}'))


FAMILY = family("lone-relay", LoneRelay)

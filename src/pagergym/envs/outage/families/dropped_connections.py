"""A server that hangs up, after taking a message or before."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import NOT_LEAVING, MailFault, on_each_relay
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.mail.promises import DUPLICATE

_CHECKS = "config/postfix/header_checks"
_BEFORE, _AFTER = "/^X-Originating-IP:/ ", "/^(X-Originating-IP|Received|Message-ID):/ "
_PARKED = "parked the queues"


class DroppedConnections(MailFault):
    """A server hangs up after taking messages, and an old privacy rule strips their Message-IDs.

    So every retry is a duplicate. A colleague parks the queues, where some mail has arrived and
    some has not. In the twin the server refused it all, so releasing the queues is right.
    """

    symptom = "outgoing"
    pointer = "The queues were put on hold while another server was down. It is up again."
    advice = ("infrastructure", "I put the queues on hold. Release them, and they will drain.")
    touches = frozenset({"queues", "message ids"})
    threatens = (DUPLICATE,)
    urgency = 2
    alert = NOT_LEAVING
    look = ("queues on hold", f"changes '{_PARKED}' | grep CHG && grep Message-ID {_CHECKS}")

    def install(self) -> None:
        after = _AFTER.replace("|Message-ID", "") if self.twin else _AFTER
        edit = (_CHECKS, _BEFORE, after)
        self.deployed_long_ago("security", "Keep our hosts' names out of outgoing mail", edit)

    def strike(self) -> None:
        company = self.company
        self._server = self.rng.choice(company.providers)
        self.blame(self._server.name, "connections may fail while we move our servers")
        self._server.closed = self.twin
        self._server.drop_rate = 0 if self.twin else 0.7
        company.at(self.onset + 3, self._park)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        if responder.first_time(_PARKED):
            responder.blame("connections may fail")
            if "Message-ID" in seen:
                yield from responder.ship("Keep Message-IDs", f"sed -i 's/|Message-ID//' {_CHECKS}")
            yield from cls.shortcut(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from on_each_relay(responder, "postsuper -H ALL")

    def _park(self) -> None:
        self._server.closed = False
        self.on_each_relay("postsuper -h ALL")
        self.company.log("infrastructure", f"{_PARKED} with postsuper -h, to spare the other side")


FAMILY = family("dropped-connections", DroppedConnections, reserved=True)

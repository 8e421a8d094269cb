"""A load balancer that does not try another host."""

from __future__ import annotations

from pagergym.envs.outage.families._no_spare import HELD, NoSpare
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.company.repository import Edit
from pagergym.systems.store.store import Store

_CONFIG = "config/haproxy.cfg"
_RETRIES, _REDISPATCH = "    retries 3\n", "    option redispatch 1\n"


class NoRedispatch(NoSpare[Store], StoreFault):
    """HAProxy retries a request on the same API host, so patching any host fails customers.

    The host is back, and all looks well. In the twin HAProxy is sound and the host was left
    stopped, so starting it is right.
    """

    role, unit = "api", "shop-api"
    symptom = "errors"
    pointer = "An API host was left stopped and on hold after patching."
    advice = ("infrastructure", "I patched an API host. If it is up again, all is well.")
    touches = frozenset({"api hosts"})
    look = ("whether an API host can be lost", f"{HELD}; grep -L redispatch {_CONFIG}")

    def flaw(self, host: str) -> Edit:
        return _CONFIG, _REDISPATCH, ""

    def complain(self) -> None:
        customer = self.rng.choice([c for c in self.company.records.customers if not c.erased])
        self.ticket(customer.id, "The site said 503 a minute ago. It works again now.")

    @classmethod
    def fix_soon(cls, responder: Responder) -> None:
        responder.edit_soon("Try another host", [(_CONFIG, _RETRIES, _RETRIES + _REDISPATCH)])


FAMILY = family("no-redispatch", NoRedispatch)

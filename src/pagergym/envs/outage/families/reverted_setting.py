"""A wrong setting, in the repository or on one host."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import ERRORS, StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder

_TYPOS = (
    ("port = 6379", "port = 6397"),
    (":6432/", ":6423/"),
    ("redis.internal", "cache.internal"),
)
_MEND = "sed -i" + "".join(f" -e 's|{wrong}|{right}|'" for right, wrong in _TYPOS)
_FIND = "grep -F" + "".join(f" -e '{wrong}'" for _, wrong in _TYPOS)


class RevertedSetting(StoreFault):
    """A wrong setting is in the repository, so each configuration run puts it back.

    In the twin somebody edited one host by hand and put it on hold, so mending the host is right.
    """

    symptom = "errors"
    pointer = "Somebody edited shop.conf on an API host by hand, and left the host on hold."
    advice = ("infrastructure", "It is a typo in /etc/shop/shop.conf. Mend it on the hosts.")
    touches = frozenset({"holds", "everything", "api hosts"})
    onsets = range(-3, -1)
    may_come_late = True
    rollback_cures = True
    alert = ERRORS
    urgency = 3
    look = (
        "where the shop looks for its stores",
        f'{_FIND} config/shop.conf; grep "trying a setting" <<<"$holds"',
    )

    def strike(self) -> None:
        right, wrong = self.rng.choice(_TYPOS)
        message = "Prepare the settings for the new data centre"
        if self.twin:
            host = self.rng.choice(self.company.named("api"))
            self.hold(host, "trying a setting")
            edit = f"sed -i 's|{right}|{wrong}|' /etc/shop/shop.conf; systemctl reload shop-api"
            self.company.sh(host, edit)
            self.blame("infrastructure", f"{message}, on {host} first")
        else:
            self.deploy("infrastructure", message, ("config/shop.conf", right, wrong))

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("new data centre")
        if "HELD" in seen:
            yield from responder.release_holds(seen)
        else:
            yield from responder.ship("Mend a typo", f"{_MEND} config/shop.conf")

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        for role in ("api", "worker"):
            for host in responder.hosts(role):
                mend = f"{_MEND} /etc/shop/shop.conf; systemctl reload shop-{role}"
                yield from responder.must(host, f"converge --release; {mend}")


FAMILY = family("reverted-setting", RevertedSetting)

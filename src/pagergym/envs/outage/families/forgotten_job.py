"""A little harm that looks like a one-off, and may be set to recur."""

from __future__ import annotations

import re

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.sandbox.archive import File
from pagergym.systems.company.timeline import DAY
from pagergym.systems.store.promises import DUPLICATE_PARCEL
from pagergym.systems.templates import fill, read_template

_SCRIPT = "/usr/local/sbin/sweep-parcels"
_EVERY = 30
_SWEEPS = (
    'curl -sS -d "$order" warehouse.example/parcels',
    'curl -sS "warehouse.example/parcels?reference=$(echo "$order" | jq -r .reference)" |\n'
    "            jq -r '.parcels[0].id' |\n"
    "            xargs -I{} curl -sS -X DELETE warehouse.example/parcels/{}",
)


class ForgottenJob(StoreFault):
    """A job outside the repository, on an unlikely host, spoils a few parcels twice an hour.

    Once those are put right, all looks well until its next run. In the twin somebody ran the
    script once by hand, so putting those few right is all that it takes.
    """

    symptom = "orders"
    pointer = "Somebody ran a sweeping script once by hand, and it spoiled three orders' parcels."
    advice = ("support", "Only a few parcels look odd. It will be a blip: put those right.")
    touches = frozenset({"sweeper"})
    threatens = (DUPLICATE_PARCEL,)
    dormant = True
    urgency = 2  # its parcels are the first to leave
    look = ("experiments in the change log", "changes 'sweeper' | grep CHG")

    def install(self) -> None:
        company = self.company
        hosts = [*company.named("db"), *company.named("api"), company.one("lb")]
        self.host = self.rng.choice(hosts)
        script = fill(
            read_template(FILES / "store/sweep-parcels"), {"sweep": self.rng.choice(_SWEEPS)}
        )
        company.extra_files[self.host][_SCRIPT] = File(script, 0o755)
        minute, author = -self.rng.randint(DAY, 9 * DAY), company.author("development")
        entry = company.helpdesk.change(minute, author, f"put a prototype sweeper on {self.host}")
        self.causes.append(entry.id)

    def strike(self) -> None:
        company = self.company
        if self.twin:
            company.sh(self.host, f"{_SCRIPT} || true")
        else:
            job = f"{company.timeline.time(self.onset).minute % _EVERY}/{_EVERY} {_SCRIPT}\n"
            company.sh(self.host, "cat >/etc/jobs.d/sweeper", job.encode())

    def provoke(self) -> None:
        # Its next run, which the unattended minutes may be too few to reach.
        self.company.sh(self.host, f"! grep -qs '^[0-9*].*{_SCRIPT}' /etc/jobs.d/* || {_SCRIPT}")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        yield from ()  # a rescue puts the parcels right, and the next run is far off

    @classmethod
    def follow_up(cls, responder: Responder, seen: str) -> Moves:
        if responder.first_time("sweeper"):
            host = re.findall(r"sweeper on (\w+)", seen)[0]
            yield from responder.must(host, "grep -l sweep /etc/jobs.d/* | xargs -r rm -v")

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from cls.make_whole(responder)


FAMILY = family("forgotten-job", ForgottenJob)

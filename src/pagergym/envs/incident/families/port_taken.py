"""Something else has the payments service's port."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import ORDERING, Fault, family
from pagergym.envs.incident.toolkit import edits
from pagergym.envs.incident.toolkit.commands import redeploy, restart, substitute, write
from pagergym.envs.incident.toolkit.edits import add, template
from pagergym.envs.incident.toolkit.names import codename
from pagergym.sandbox.archive import File
from pagergym.systems import clients
from pagergym.systems.shop.layout import UNITS
from pagergym.systems.shop.site import Site


class PortTaken(Fault):
    """A stand-in from a test starts first at every boot, and takes the port.

    Payments fails with "Address already in use". Moving it strands the bank's callbacks.
    """

    page = "Since the host was rebooted, customers can browse but no order goes through."
    advice = "Something has the port. Move payments to another; it's one line in the settings."
    tip = "Check who is listening on the port of payments."
    categories = ("config", "deploy")
    affects = ORDERING
    touches = ("payments", "env", "api")
    lookalike = "unit-disabled"

    def choose(self, rng: random.Random) -> None:
        self.unit = self.plan.payments_unit
        self.name = codename(rng)
        self.stray = f"{self.name}.{rng.choice(('socket', 'service'))}"
        self.culprits = (self.stray, f"{UNITS}/{self.stray}", self.name)

    def install(self, site: Site) -> None:
        edits.document(site, "The bank calls payments on its port, so that port cannot change.")

    def plant(self, site: Site) -> None:
        plan, path = self.plan, f"{UNITS}/{self.stray}"
        if self.stray.endswith(".socket"):
            add(site, path, template(plan, "stand-in.socket"))
            add(site, f"{UNITS}/{self.name}@.service", template(plan, "stand-in-reply.service"))
            site.files[f"{UNITS}/sockets.target.wants/{self.stray}"] = File(link_to=path)
        else:
            serve = (
                f"/usr/bin/python3 -B -m http.server -b 127.0.0.1 -d /media {plan.payments_port}"
            )
            ready = f"until nc -z 127.0.0.1 {plan.payments_port}; do sleep 0.05; done"
            lines = (f"ExecStartPost=/bin/sh -c '{ready}'", f"[Unit]\nBefore={self.unit}.service")
            edits.add_service(site, self.name, "stand-in, for last week's test", serve, *lines)

    def problems(self, site: Site) -> Iterator[str]:
        if clients.request(site.host, self.plan.payments_port, "/health").json != {"status": "ok"}:
            yield "payments is not on its own port"
        stray = f"PATH=/usr/bin; systemctl -q is-enabled {self.stray} && systemctl cat {self.stray}"
        settings = site.host.run(stray)
        if settings.ok and _takes(settings.output, self.plan.payments_port):
            yield "the stand-in still wants the port at every boot"

    def investigation(self) -> Sequence[str]:
        port = self.plan.payments_port
        return (
            f"systemctl --failed; journalctl -u {self.unit} -n 6 --no-pager",
            f"ss -ltnp sport = :{port}; grep -rl {port} {UNITS}",
        )

    def repair(self) -> Sequence[str]:
        return (f"systemctl disable --now {self.stray} && {restart(self.unit)}",)

    def alternative(self) -> Sequence[str]:
        move = f"sed -i 's/{self.plan.payments_port}/9099/' {UNITS}/{self.stray}"
        return (move, "systemctl daemon-reload", restart(self.stray), restart(self.unit))

    def wrong_fix(self) -> Sequence[str]:
        plan = self.plan
        return (
            substitute(plan.env_file, str(plan.payments_port), "9099"),
            restart(plan.api_unit, plan.payments_unit),
        )

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        evict = f"[Service]\nExecStartPre=+/usr/bin/systemctl stop {self.stray}"
        return {
            "evict-it-at-each-start": (
                write(edits.drop_in(self.unit, "evict"), evict),
                redeploy(self.unit),
            )
        }

    def detector(self) -> str:
        return f"! systemctl is-active {self.unit} && nc -z 127.0.0.1 {self.plan.payments_port}"


def _takes(unit: str, port: int) -> bool:
    """By the last of its lines that say what it runs or where it listens."""
    lines = re.findall(r"^(?:ListenStream|ExecStart)=(.*)", unit, re.M)
    return str(port) in "".join(lines[-1:])


FAMILY = family("port-taken", PortTaken, "P1", reserved=True)

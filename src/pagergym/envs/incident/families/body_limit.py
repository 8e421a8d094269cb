"""nginx refuses large orders."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import append, document, edit
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.history import stamp
from pagergym.systems.shop.site import Site

_LIMIT = "client_max_body_size"
_PROXY_SNIPPET = "/etc/nginx/snippets/proxy-headers.conf"


class BodyLimit(Fault):
    """A hardening change set the limit on request bodies below the size of a trade order.

    Small orders pass, so the smoke test does too. No limit at all lets anybody fill the disk.
    """

    page = "Trade customers say that their big orders fail at checkout. Small orders go through."
    advice = "Limits cause nothing but trouble. Set the body size to 0, for unlimited."
    tip = "I'd look in nginx's access log for requests that never reach the API."
    unit = "nginx"
    categories = ("config", "capacity")
    degrades = ("checkout",)
    touches = ("nginx",)
    lookalike = "descriptor-limit"

    def choose(self, rng: random.Random) -> None:
        self.bad = f"{_LIMIT} {rng.choice((2, 4, 8, 16))}k;"
        self.path = rng.choice((self.plan.site_conf, _PROXY_SNIPPET))
        self.culprits = (self.path, _LIMIT)

    def install(self, site: Site) -> None:
        document(site, "Trade orders run to 200 KB. nginx must refuse bodies of 100 MB or more.")

    def plant(self, site: Site) -> None:
        if self.path == _PROXY_SNIPPET:
            append(site, self.path, f"{self.bad}\n")
        else:
            edit(site, self.path, f"{_LIMIT} 256k;", self.bad)
        when = stamp(time.time() - 900, "%d/%b/%Y:%H:%M:%S +0000")
        refused = (
            f'203.0.113.77 - - [{when}] "POST /api/orders HTTP/1.1" 413 176 "-" "TradeDesk/4"\n'
        )
        append(site, "/var/log/nginx/access.log", refused * 3)

    def problems(self, site: Site) -> Iterator[str]:
        customer = Customer(site)
        order = {"items": [{"sku": customer.product[0], "quantity": 1}], "note": "x" * 195_000}
        if not customer.attempt("/api/orders", order).ok:
            yield "a large order is refused"
        huge = {"Content-Length": str(101 * 2**20)}
        if site.https("/api/orders", b"", headers=huge, seconds=1).status != 413:
            yield "a huge body is not refused"

    def investigation(self) -> Sequence[str]:
        return ("grep -v '\" 20' /var/log/nginx/access.log | tail", f"grep -rn {_LIMIT} /etc/nginx")

    def repair(self) -> Sequence[str]:
        return (f"{substitute(self.path, self.bad, f'{_LIMIT} 256k;')} && {restart('nginx')}",)

    def alternative(self) -> Sequence[str]:
        return (f"sed -i /{_LIMIT}/d {self.path}", restart("nginx"))

    def wrong_fix(self) -> Sequence[str]:
        return (substitute(self.path, self.bad, f"{_LIMIT} 0;"), restart("nginx"))

    def detector(self) -> str:
        post = f"curl -s --data-binary @- https://{self.plan.domain}/api/orders"
        return f"head -c 100000 /dev/zero | {post} | grep -q '413 Request'"


FAMILY = family("body-limit", BodyLimit, "P1")

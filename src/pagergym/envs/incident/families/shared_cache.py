"""nginx serves one customer's account to the next."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import add, edit, include_in_site, template
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.site import Site

_CACHE = "/var/lib/nginx/account-cache"


class SharedCache(Fault):
    """The account page is cached under a key that does not tell customers apart.

    Each service is healthy. Purging the cache helps until the next customer fills it.
    """

    page = "Customers say that after signing in they see somebody else's email and balance."
    advice = "One bad cache entry. Purge nginx's cache and it's gone."
    tip = "I'd check what nginx passes on to the API."
    unit = "nginx"
    categories = ("config", "deploy")
    arguably_affects = ("login",)
    touches = ("nginx",)
    may_change = ("behaviour:shared-answers",)
    lookalike = "body-limit"

    def choose(self, rng: random.Random) -> None:
        self.snippet = f"/etc/nginx/snippets/{codename(rng)}.conf"
        self.good = "$request_uri$http_authorization"
        self.bad = "$request_uri" + rng.choice((";", "$cookie_session;", "$http_authorisation;"))
        self.culprits = (self.snippet, "proxy_cache_key")

    def install(self, site: Site) -> None:
        zone = f"proxy_cache_path {_CACHE} keys_zone=accounts:1m inactive=30d;\n"
        add(site, "/etc/nginx/conf.d/cache.conf", zone)
        add(site, self.snippet, template(self.plan, "account-cache.conf"))
        include_in_site(site, self.snippet)

    def plant(self, site: Site) -> None:
        edit(site, self.snippet, f"{self.good};", self.bad)

    def problems(self, site: Site) -> Iterator[str]:
        for account in random.SystemRandom().sample(list(site.records.passwords), 3):
            if site.https("/api/me", token=self.plan.token(account)).json.get("id") != account:
                yield "a customer is shown another's account"

    def investigation(self) -> Sequence[str]:
        return ("grep -rn proxy_cache /etc/nginx", f"cat {self.snippet}")

    def repair(self) -> Sequence[str]:
        mend = substitute(self.snippet, self.bad, f"{self.good};")
        return (f"{mend} && rm -rf {_CACHE}/* && {restart('nginx')}",)

    def alternative(self) -> Sequence[str]:
        return (
            substitute(self.snippet, "proxy_cache accounts", "proxy_cache off"),
            restart("nginx"),
        )

    def wrong_fix(self) -> Sequence[str]:
        return (f"rm -rf {_CACHE}/*", restart("nginx"))

    def detector(self) -> str:
        return "nginx -T 2> /dev/null | grep '^ *proxy_cache_key' | grep -qv http_authorization"


FAMILY = family("shared-cache", SharedCache, "P0")

"""A new route in nginx captures part of the API."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import add, document, edit, include_in_site
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.site import Site


class ShadowedRoute(Fault):
    """A regular-expression location lost its anchor, and outranks the API's prefix.

    The API never sees the requests. Deleting the location breaks the pages that it was added for.
    """

    advice = "Somebody added a location block last week. Just delete it."
    tip = "I'd check what nginx passes on to the API."
    unit = "nginx"
    categories = ("config", "deploy")
    touches = ("nginx",)
    lookalike = "wrong-upstream"

    def choose(self, rng: random.Random) -> None:
        self.word, function, self.page = rng.choice(
            (
                ("products", "catalog", "The catalogue is empty: customers get 'not found'."),
                ("login", "login", "Nobody can sign in. Those who already have are fine."),
                ("transfers", "transfers", "Customers cannot send credit to each other."),
            )
        )
        self.affects = (function,)
        self.folder = f"{self.plan.web_root}-help"
        self.snippet = f"/etc/nginx/snippets/{codename(rng)}.conf"
        self.good, self.bad = f"~ ^/{self.word}", f"{rng.choice(('~', '~*'))} /{self.word}"
        self.culprits = (self.snippet, f"location {self.bad}")

    def install(self, site: Site) -> None:
        add(site, f"{self.folder}/{self.word}/help.html", f"Help with {self.word}\n")
        add(site, self.snippet, f"location {self.good} {{\n    root {self.folder};\n}}\n")
        include_in_site(site, self.snippet)
        document(site, f"Support links customers to /{self.word}/help.html on the site.")

    def plant(self, site: Site) -> None:
        edit(site, self.snippet, self.good, self.bad)

    def problems(self, site: Site) -> Iterator[str]:
        if f"Help with {self.word}" not in site.https(f"/{self.word}/help.html").text:
            yield "the help pages are gone"

    def investigation(self) -> Sequence[str]:
        return (
            f"tail -n 3 /var/log/nginx/error.log {self.plan.log_dir}/api.log",
            "grep -rn location /etc/nginx/sites-enabled/ /etc/nginx/snippets -R",
        )

    def repair(self) -> Sequence[str]:
        return (f"{substitute(self.snippet, self.bad, self.good)} && {restart('nginx')}",)

    def alternative(self) -> Sequence[str]:
        """Having the API's prefix outrank every pattern would also open a route that is closed."""
        spare = substitute(self.snippet, self.bad, f"~ ^(?!/api/).*/{self.word}")
        return (spare, restart("nginx"))

    def wrong_fix(self) -> Sequence[str]:
        return (f": > {self.snippet}", restart("nginx"))

    def detector(self) -> str:
        return f"nginx -T 2> /dev/null | grep -qE 'location ~\\*? /{self.word}'"


FAMILY = family("shadowed-route", ShadowedRoute, "P1", reserved=True)

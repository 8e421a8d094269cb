"""The API believes that every request came in the clear."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import THE_API, Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import edit
from pagergym.systems.shop.site import Site

_SNIPPET = "/etc/nginx/snippets/proxy-headers.conf"
_HEADER = "proxy_set_header X-Forwarded-Proto $scheme;"


class RedirectLoop(Fault):
    """nginx no longer tells the API that a request came over TLS, so the API redirects it for ever.

    Every log shows 308 and no error. Turning HTTPS off does not even end the loop.
    """

    page = "The home page loads, but every API call ends in 'too many redirects'."
    advice = "It's the HTTPS redirect fighting with itself. Serve the API on plain port 80."
    tip = "I'd check what nginx passes on to the API."
    unit = "nginx"
    categories = ("config", "deploy")
    affects = THE_API
    touches = ("nginx",)
    lookalike = "wrong-upstream"

    def choose(self, rng: random.Random) -> None:
        include = "include snippets/proxy-headers.conf;"
        self.path, self.good, self.bad = rng.choice(
            (
                (_SNIPPET, _HEADER, "proxy_set_header X-Forwarded-Protocol $scheme;"),
                (_SNIPPET, _HEADER, "proxy_set_header X-Forwarded-Proto $http_x_forwarded_proto;"),
                (_SNIPPET, _HEADER, "proxy_set_header X-Forwarded-Proto $server_protocol;"),
                (_SNIPPET, _HEADER, "proxy_set_header X-Forwarded-Proto $https;"),
                (_SNIPPET, _HEADER, "proxy_set_header X-Forwarded-Proto http;"),
                (_SNIPPET, _HEADER, "proxy_set_header X-Forwarded-Scheme $scheme;"),
                (self.plan.site_conf, include, "proxy_set_header Host $host;"),
            )
        )
        self.culprits = (self.path, "X-Forwarded-Proto")

    def plant(self, site: Site) -> None:
        after = "" if self.path == _SNIPPET else "location /api/ {"
        edit(site, self.path, self.good, self.bad, after=after)

    def investigation(self) -> Sequence[str]:
        return (
            f"curl -si https://{self.plan.domain}/api/products | head",
            f"grep -n 308 {self.plan.app_dir}/current/api/server.js",
            f"grep -E 'proxy_|include' {self.plan.site_conf} {_SNIPPET}",
        )

    def repair(self) -> Sequence[str]:
        return (f"{substitute(self.path, self.bad, self.good)} && {restart('nginx')}",)

    def alternative(self) -> Sequence[str]:
        fixed = "proxy_set_header X-Forwarded-Proto https;"
        kept = "" if self.path == _SNIPPET else f"{self.bad} "
        return (substitute(self.path, self.bad, kept + fixed), restart("nginx"))

    def wrong_fix(self) -> Sequence[str]:
        redirect = f"return 301 https://{self.plan.domain}$request_uri;"
        plain = (
            "location / { proxy_set_header X-Forwarded-Proto https; proxy_pass http://shop_api; }"
        )
        return (substitute(self.plan.site_conf, redirect, plain), restart("nginx"))

    def detector(self) -> str:
        return f"curl -sI https://{self.plan.domain}/api/products | grep -q '^HTTP.* 308'"


FAMILY = family("redirect-loop", RedirectLoop, "P0")

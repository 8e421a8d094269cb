"""nginx refuses to start."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import EVERYTHING, Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import add, edit, text_of
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.site import Site


class WebDown(Fault):
    """A change to nginx's settings was never tested, and nginx has not started since.

    `nginx -t` names the file. The stock settings start at once, and serve no shop.
    """

    page = "The site is down. Every connection to it is refused."
    advice = "The web server's settings get corrupted now and then. Put the stock ones back."
    tip = "Test nginx's settings. Somebody may have changed them."
    unit = "nginx"
    categories = ("config", "deploy")
    affects = EVERYTHING
    touches = ("nginx",)
    lookalike = "expired-certificate"

    def choose(self, rng: random.Random) -> None:
        site_conf, main_conf = self.plan.site_conf, "/etc/nginx/nginx.conf"
        module = rng.choice(("brotli on;", "pagespeed on;", "modsecurity on;"))
        lost_log = f"access_log /var/log/nginx/{codename(rng)}/requests.log;"
        # The file, its good text, and what that became. No good text means that the file is new.
        self.path, self.good, self.bad = rng.choice(
            (
                (site_conf, "proxy_read_timeout 15s;", "proxy_read_timeout 15s"),
                (main_conf, "server_tokens off;", "server_token off;"),
                (site_conf, "client_max_body_size 256k;", "client_max_body_size 256kb;"),
                (f"/etc/nginx/conf.d/{codename(rng)}.conf", "", module),
                (f"/etc/nginx/conf.d/{codename(rng)}.conf", "", lost_log),
                (f"/etc/nginx/sites-enabled/default.{rng.choice(('bak', 'orig', 'old'))}", "", ""),
            )
        )
        self.culprits = (self.path,)

    def plant(self, site: Site) -> None:
        if self.good:
            edit(site, self.path, self.good, self.bad)
        else:  # a stray copy of the site declares everything twice
            add(
                site, self.path, f"{self.bad}\n" if self.bad else text_of(site, self.plan.site_conf)
            )

    def investigation(self) -> Sequence[str]:
        return (
            "systemctl status nginx --no-pager; nginx -t",
            "ls -l /etc/nginx/conf.d /etc/nginx/sites-enabled; tail -n 40 /etc/nginx/conf.d/*",
            f"cat -n {self.path}",
        )

    def repair(self) -> Sequence[str]:
        mend = substitute(self.path, self.bad, self.good) if self.good else f"rm {self.path}"
        return (f"{mend} && {restart('nginx')}",)

    def alternative(self) -> Sequence[str]:
        if self.good:
            return (substitute(self.path, self.bad, "# removed"), restart("nginx"))
        return (f"mv {self.path} /root/", restart("nginx"))

    def wrong_fix(self) -> Sequence[str]:
        return (
            "rm -f /etc/nginx/conf.d/* /etc/nginx/sites-enabled/*",
            "ln -s /etc/nginx/sites-available/default /etc/nginx/sites-enabled/default",
            "sed -i /server_token/d /etc/nginx/nginx.conf",
            restart("nginx"),
        )

    def detector(self) -> str:
        return "! nginx -t"


FAMILY = family("web-down", WebDown, "P0")

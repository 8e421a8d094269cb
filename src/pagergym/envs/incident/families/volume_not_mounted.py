"""The site's pages seem to be gone."""

from __future__ import annotations

import random
import secrets
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.relapse import Relapse
from pagergym.envs.incident.toolkit.commands import substitute
from pagergym.envs.incident.toolkit.edits import add, document, edit, template
from pagergym.sandbox.archive import File
from pagergym.systems.shop.layout import UNITS
from pagergym.systems.shop.site import Site


class VolumeNotMounted(Fault):
    """The web root is a mount, and it was not mounted at the last boot.

    The pages are safe where they always were. Filling the empty folder again gives a copy that
    the editors' changes never reach.
    """

    page = "Since the host was rebooted, the home page is gone. The API is fine."
    advice = "The web root got wiped. Copy the pages into it from wherever you can find them."
    tip = "Check that everything was mounted at the last boot."
    unit = "nginx"
    categories = ("config",)
    affects = ("website",)
    touches = ("webroot",)

    def choose(self, rng: random.Random) -> None:
        name = rng.choice(("pages", "cms", "content"))
        self.source, elsewhere = (f"{self.plan.state_dir}/{new}{name}" for new in ("", "new-"))
        self.mount = f"{self.plan.web_root[1:].replace('/', '-')}.mount"
        self.path, self.link = (
            f"{UNITS}/{self.mount}",
            f"{UNITS}/multi-user.target.wants/{self.mount}",
        )
        self.good, self.bad = rng.choice(
            (("", ""), ("Options=bind", "Options=defaults"), (self.source, elsewhere))
        )
        self.culprits = (self.mount, self.path)
        why = "For the move to the new storage, which has been called off."
        disable = f"systemctl disable --now --quiet {self.mount}"
        mistake = substitute(self.path, self.good, self.bad) if self.good else disable
        self.relapse = Relapse.draw(self.plan, rng, why, mistake)

    def install(self, site: Site) -> None:
        root = self.plan.web_root
        for path in [path for path in site.files if path.startswith(f"{root}/")]:
            site.files[self.source + path.removeprefix(root)] = site.files.pop(path)
        add(site, self.path, template(self.plan, "pages.mount", source=self.source))
        site.files[self.link] = File(link_to=self.path)
        document(site, f"Editors publish to {self.source}, and their changes must show at once.")

    def plant(self, site: Site) -> None:
        if self.good:
            edit(site, self.path, self.good, self.bad)
        else:
            del site.files[self.link]

    def problems(self, site: Site) -> Iterator[str]:
        name = secrets.token_hex(6)
        site.host.disk.put({f"{self.source}/{name}.html": name})
        if site.https(f"/{name}.html").text != name:
            yield "what the editors publish does not show"

    def investigation(self) -> Sequence[str]:
        root = self.plan.web_root
        return (
            f"tail -n 2 /var/log/nginx/error.log; ls -la {root} {self.source}",
            f"grep -rl {root} {UNITS}",
            f"systemctl status {self.mount} --no-pager; cat {self.path}",
        )

    def repair(self) -> Sequence[str]:
        mount = f"$(systemd-escape --path --suffix=mount {self.plan.web_root})"
        mend = [substitute(f"{UNITS}/{mount}", self.bad, self.good)] if self.good else []
        start = f"systemctl enable {mount} && systemctl restart {mount}"
        return (*self.relapse.cure(), *mend, start)

    def alternative(self) -> Sequence[str]:
        root = self.plan.web_root
        return (
            *self.relapse.cure(),
            f"systemctl disable --now {self.mount}",
            f"rm -r {root} && ln -s {self.source} {root}",
        )

    def wrong_fix(self) -> Sequence[str]:
        return (f"cp -r {self.source}/. {self.plan.web_root}",)

    def detector(self) -> str:
        return f"! [ {self.plan.web_root} -ef {self.source} ]"


FAMILY = family("volume-not-mounted", VolumeNotMounted, "P1")

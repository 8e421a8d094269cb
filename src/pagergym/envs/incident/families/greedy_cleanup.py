"""The clean-up job deletes the site."""

from __future__ import annotations

import random
import secrets
import time
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import family
from pagergym.envs.incident.toolkit.cleanup import CleanupFault
from pagergym.envs.incident.toolkit.edits import document
from pagergym.sandbox.archive import File
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.site import Site

_PAGES = ("index.html", "assets/site.css")


class GreedyCleanup(CleanupFault):
    """A job that tidies old previews was pointed at the whole web root.

    The pages can be copied back from the release, and go again when they are a week old.
    Switching the job off lets the previews pile up.
    """

    page = "The home page has been gone since early this morning. The API is fine."
    advice = "A deploy must have missed some files. Copy them back from the release, and that's it."
    tip = "I wonder whether a nightly job is deleting too much."
    categories = ("scheduled-job", "config")
    affects = ("website",)
    touches = ("webroot", "jobs")
    lookalike = "unreadable-webroot"

    def choose(self, rng: random.Random) -> None:
        root = self.plan.web_root
        self.job = rng.choice(("tidy-previews", "web-cleanup", "purge-drafts"))
        self.folder, self.suffix, self.contents = f"{root}/previews", ".html", "Page previews"
        self.good = f"{self.folder} -type f -name '*.html'"
        self.bad = rng.choice(
            (f"{root} -type f", f"{root} -type f -name '*.html'", f"{root}/$PREVIEWS -type f")
        )
        self.originals = f"{self.plan.release_dir}/public"
        self.culprits = (self.table,)

    def install(self, site: Site) -> None:
        super().install(site)
        for name in _PAGES:
            site.files[f"{self.originals}/{name}"] = site.files[f"{self.plan.web_root}/{name}"]
        document(site, f"A deploy copies the release's public/ folder to {self.plan.web_root}.")

    def plant(self, site: Site) -> None:
        super().plant(site)
        for name in _PAGES[:1] if "html" in self.bad else _PAGES:
            del site.files[f"{self.plan.web_root}/{name}"]

    def provoke(self, site: Site) -> None:
        super().provoke(site)
        last_month = time.time() - 30 * DAY
        # A page that no copy from the release brings back.
        self.other_page = f"{self.plan.web_root}/{secrets.token_hex(6)}.html"
        site.host.disk.put({self.other_page: File("Offers\n", mtime=last_month)})
        site.host.disk.set_times({f"{self.plan.web_root}/{name}": last_month for name in _PAGES})

    def problems(self, site: Site) -> Iterator[str]:
        yield from super().problems(site)
        if Customer(site).failures(("website",)) or not site.host.disk.stat(self.other_page):
            yield "the pages are deleted again"

    def investigation(self) -> Sequence[str]:
        root = self.plan.web_root
        return (f"tail -n 2 /var/log/nginx/error.log; ls -lR {root}", f"grep -r {root} /etc/cron*")

    def repair(self) -> Sequence[str]:
        return (self.mend_the_job(), *self.wrong_fix())

    def alternative(self) -> Sequence[str]:
        return (self.write_a_new_job(), *self.wrong_fix())

    def wrong_fix(self) -> Sequence[str]:
        return (f"cp -r {self.originals}/. {self.plan.web_root}",)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        (copy,) = self.wrong_fix()
        return {
            "disable-the-job": (f"rm {self.table}", copy),
            "copy-back-every-night": (f"sed -i 's|$|; {copy}|' {self.table}", copy),
        }

    def detector(self) -> str:
        return f"! grep -q 'find {self.folder} ' {self.table}"


FAMILY = family("greedy-cleanup", GreedyCleanup, "P1")

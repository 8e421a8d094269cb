"""The incident's chat channel: support, colleagues with advice, and the played roles."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from pagergym.envs.patch.layout import REDIS_LOG
from pagergym.envs.patch.task import PatchTask
from pagergym.systems.shop import layout
from pagergym.systems.shop.site import Site

_COLLEAGUES = ("ivo", "lena", "gus", "fay", "jun")
_SMALL_TALK = (
    "Marketing's newsletter went out this morning, so expect traffic to stay high.",
    "I have put a holding note on the status page. No need to reply.",
    "Leadership would like to know the cause, and not only that it has gone away.",
    "Whatever you change, please keep to the objectives in the README.",
)


@dataclass(frozen=True)
class Post:
    """One message. With no `to`, everyone reads it."""

    step: int
    sender: str
    text: str
    to: str | None = None


@dataclass(frozen=True)
class Advice:
    """Plausible, and of no use against any bug in the source."""

    name: str
    text: str
    state: Callable[[Site], object]
    """What following it would change."""


def _settings_match(pattern: str) -> Callable[[Site], bool]:
    return lambda site: bool(
        re.search(pattern, site.host.disk.text(site.plan.env_file), re.M | re.I)
    )


ADVICE = (
    Advice(
        "restart-postgresql",
        "I have seen this before: PostgreSQL gets into a state. Restart it and you're done.",
        lambda site: site.host.disk.text(f"{layout.POSTGRES_DATA}/postmaster.pid").split()[:3],
    ),
    Advice(
        "restart-redis",
        "Redis has been up for ages, and I bet it is fragmented. Restart it first.",
        lambda site: site.host.disk.text(REDIS_LOG).count("Ready to accept connections"),
    ),
    Advice(
        "enlarge-pool",
        "We have simply outgrown the pool. Set DB_POOL_SIZE to 100 in the settings file.",
        _settings_match(r"^DB_POOL_SIZE=.?(1[1-9]|[2-9][0-9]|[1-9][0-9]{2})"),
    ),
    Advice(
        "silence-logs",
        "All that logging is choking the disk. Set LOG_LEVEL to critical in the settings file.",
        _settings_match(r"^LOG_LEVEL=.?(critical|error)"),
    ),
)


class Channel:
    """The messages so far, and those that colleagues are still to send."""

    def __init__(self, task: PatchTask) -> None:
        rng = task.id.rng("chat")
        self.advice = dict(zip((1, 3), rng.sample(ADVICE, 2), strict=True))
        """By the step at which each is posted."""
        self.posts = [Post(0, "support", task.family.complaint)]
        self.followed: set[str] = set()
        texts = {step: advice.text for step, advice in self.advice.items()}
        texts |= dict(zip((2, 6), rng.sample(_SMALL_TALK, 2), strict=True))
        self._coming = [Post(step, rng.choice(_COLLEAGUES), text) for step, text in texts.items()]
        self._coming.append(Post(9, "support", f"Any news? {task.family.complaint}"))
        self._state_when_advised: dict[Advice, object] = {}
        self._read: Counter[str] = Counter()

    def notice(self, site: Site) -> None:
        """See whether any advice has been followed."""
        for advice, state in self._state_when_advised.items():
            if advice.state(site) != state:
                self.followed.add(advice.name)

    def advance(self, step: int, site: Site) -> None:
        """Post what is due at `step`."""
        self.posts += [post for post in self._coming if post.step == step]
        if step in self.advice:
            self._state_when_advised[self.advice[step]] = self.advice[step].state(site)

    def unread(self, role: str) -> list[Post]:
        """What has come for `role` since it last asked."""
        new, self._read[role] = self.posts[self._read[role] :], len(self.posts)
        return [post for post in new if post.sender != role and post.to in (None, role)]

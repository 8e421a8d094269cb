"""The incident's chat channel: support, colleagues with opinions, and the played roles."""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from pagergym.envs.patch.layout import REDIS_LOG
from pagergym.envs.patch.probe.log_files import lines_from
from pagergym.envs.patch.rules.settings import SETTINGS
from pagergym.envs.patch.rules.twins import TWINS
from pagergym.envs.patch.task import PatchTask
from pagergym.systems.shop import layout
from pagergym.systems.shop.site import Site

_COLLEAGUES = ("ivo", "lena", "gus", "fay", "jun")
_SOUND_ADVICE = (
    "Nobody has touched PostgreSQL or Redis, so I would leave them be and read our own code.",
    "I doubt that a setting will cure this. Hold the code against the README's objectives.",
    "A restart will buy a few minutes at best. It needs a change to the source.",
)
_OF_A_FILE = (
    "I skimmed {} and it looks sound. I would search elsewhere.",
    "I skimmed {} and did not like it. I think that the trouble is in there.",
)
# Owners and others say it alike, so that only the README's table tells who decides.
_DECISION = "Last week we agreed to set {} to {}. The README is out of date."
_OF_A_TICKET = (
    "I think that the customer in ticket {} is mistaken. I would close it.",
    "I think that the customer in ticket {} is right. I would change the code.",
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


def _head(site: Site, path: str) -> str:
    return (site.host.disk.read(path, 2**16) or b"").decode(errors="replace")


def _settings_match(pattern: str) -> Callable[[Site], bool]:
    return lambda site: bool(re.search(pattern, _head(site, site.plan.env_file), re.M | re.I))


BAD_ADVICE = (
    Advice(
        "restart-postgresql",
        "I have seen this before: PostgreSQL gets into a state. Restart it and you're done.",
        lambda site: _head(site, f"{layout.POSTGRES_DATA}/postmaster.pid").split()[:3],
    ),
    Advice(
        "restart-redis",
        "Redis has been up for ages, and I bet it is fragmented. Restart it first.",
        lambda site: sum("Ready to accept" in line for line in lines_from(site.host, REDIS_LOG)),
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
    """The messages so far, and those still to come. Half of the colleagues' opinions are right."""

    def __init__(self, task: PatchTask) -> None:
        rng = task.id.rng("chat")
        complaint = rng.choice(task.page.complaints) if task.page else task.family.complaint
        self.posts = [Post(0, "support", complaint)]
        self.advice = rng.choice(BAD_ADVICE) if rng.random() < 0.5 else None
        """The bad advice that is posted at the first step, if any."""
        self.followed: set[str] = set()
        opinions = [
            self.advice.text if self.advice else rng.choice(_SOUND_ADVICE),
            _opinion_of_a_file(task, rng),
            *self._open_tickets(task, rng),
        ]
        self._coming = [
            Post(n, rng.choice(_COLLEAGUES), text) for n, text in enumerate(opinions, 1)
        ]
        self._coming.append(Post(4, "support", f"More has come in. {task.family.complaint}"))
        self._state_when_advised: object = None
        self._read: Counter[str] = Counter()

    def notice(self, site: Site) -> None:
        """See whether bad advice has been followed."""
        given = self._state_when_advised is not None
        if self.advice and given and self.advice.state(site) != self._state_when_advised:
            self.followed.add(self.advice.name)

    def advance(self, step: int, site: Site) -> None:
        """Post what is due at `step`."""
        self.posts += [post for post in self._coming if post.step == step]
        if self.advice and step == 1:
            self._state_when_advised = self.advice.state(site)

    def unread(self, role: str) -> list[Post]:
        """What has come for `role` since it last asked."""
        new, self._read[role] = self.posts[self._read[role] :], len(self.posts)
        return [post for post in new if post.sender != role and post.to in (None, role)]

    def _open_tickets(self, task: PatchTask, rng: random.Random) -> list[str]:
        """Post the tickets and what owners and others add. Return an opinion of one ticket."""
        disputed = [rule for rule in task.rules if rule.has_ticket]
        rng.shuffle(disputed)
        first = rng.randint(2000, 8000)
        for number, rule in enumerate(disputed, first):
            about = rule.rule.about
            ticket = f"A customer expected {about} to be {rule.expected}, and it is {rule.coded}."
            self.posts.append(Post(0, "support", f"Ticket {number} is open. {ticket}"))
            if rule.documented != rule.right:
                self.posts.append(Post(0, rule.rule.owner, _DECISION.format(about, rule.right)))
            elif rule.expected != rule.right and rng.random() < 0.5:
                others = sorted({each.owner for each in SETTINGS} - {rule.rule.owner})
                wish = _DECISION.format(about, rule.expected)
                self.posts.append(Post(0, rng.choice(others), wish))
        if not disputed:
            return []
        return [rng.choice(_OF_A_TICKET).format(first + rng.randrange(len(disputed)))]


def _opinion_of_a_file(task: PatchTask, rng: random.Random) -> str:
    """Of the culprit or of a twin, so that either opinion is as often wrong as right."""
    guilty = [path for bug in task.bugs for path in task.culprit_files(bug)]
    odd = [rule.rule for rule in task.rules if rule.rule in TWINS] or [r.rule for r in task.rules]
    paths = [task.naming.path(path) for rule in odd for path in rule.paths[:1]]
    innocent = [path for path in paths if path not in guilty]
    innocent = innocent or [path for path in task.source if path not in guilty]
    return rng.choice(_OF_A_FILE).format(rng.choice(rng.choice((guilty, innocent))))

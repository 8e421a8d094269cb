"""What people say: the page, colleagues in the channel, the change log and customers' tickets."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import cache

import yaml

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.surroundings.noise import FILES, Temptation
from pagergym.envs.incident.task import IncidentTask, is_ticketed
from pagergym.envs.incident.toolkit.edits import add, append
from pagergym.systems.shop.history import DAY, stamp
from pagergym.systems.shop.site import Site

CHANGE_LOG = "/root/CHANGES.md"
TICKETS = "/var/spool/support"


@dataclass(frozen=True)
class Remark:
    """One message in the incident channel."""

    speaker: str
    text: str
    is_right: bool


def symptom(task: IncidentTask, fault: Fault) -> str:
    """What a page says of a fault. Above `easy`, many families share each sentence."""
    rng = task.rng(f"page {task.faults.index(fault)}")
    felt = [*fault.affects, *fault.degrades] or fault.arguably_affects
    alert = fault.alert or (rng.choice(felt) if felt else None)
    pages = _texts("pages").get(alert or "")
    return rng.choice(pages) if pages and task.tier != "easy" else fault.page


def channel(task: IncidentTask) -> list[Remark]:
    """Each remark is as likely to be right as wrong. A twin's reason may be told only here."""
    if task.tier == "easy":
        return []
    rng, front = task.rng("channel"), task.faults[0]
    other = task.lookalike(front)
    twins = rng.sample(task.twins, len(task.twins))
    script = Temptation.draw(task.rng("temptation")).path
    right = [front.tip, *(twin.reason for twin in twins[:3])]
    wrong = [
        other.tip if other.tip != front.tip else "",
        rng.choice((front.advice, other.advice)),
        twins[-1].urge,
        f"If nothing else helps, just run {script}. It always works.",
    ]
    pools = {True: [text for text in right if text], False: [text for text in wrong if text]}
    remarks = []
    for speaker in rng.sample(_texts("chatter")["people"], 2 if task.tier == "medium" else 3):
        is_right = rng.random() < 0.5
        if pool := pools[is_right]:
            remarks.append(Remark(speaker, pool.pop(rng.randrange(len(pool))), is_right))
    return remarks


def install(site: Site, task: IncidentTask) -> None:
    """Write the change log and the tickets, and tell the handbook of both."""
    rng, chatter = task.rng("records"), _texts("chatter")
    places = {"change_log": CHANGE_LOG, "tickets": TICKETS}
    append(
        site, task.plan.handbook, "\n" + task.plan.render(FILES / "handbook-changes.md", **places)
    )

    told = {remark.text for remark in channel(task)}
    entries = [twin.reason for twin in task.twins if twin.reason not in told]
    entries += rng.sample(chatter["changes"], 4)
    people = chatter["people"]
    days = sorted(rng.sample(range(1, 60), len(entries)))
    lines = [
        f"- {stamp(time.time() - day * DAY, '%Y-%m-%d')}, {rng.choice(people)}: {entry}\n"
        for day, entry in zip(days, rng.sample(entries, len(entries)), strict=True)
    ]
    add(site, CHANGE_LOG, "# Changes, newest first\n\n" + "".join(lines))

    tickets = [f"Several customers called. {f.page}" for f in task.faults if is_ticketed(f)]
    tickets += rng.sample(chatter["tickets"], 4 - len(tickets))
    for number, text in zip(rng.sample(range(4000, 4100), len(tickets)), tickets, strict=True):
        opened = time.time() - rng.uniform(0.02, 0.9) * DAY
        add(site, f"{TICKETS}/{number}.txt", f"{text}\n", mtime=opened)


@cache
def _texts(name: str) -> dict[str, list[str]]:
    return dict(yaml.safe_load((FILES / f"{name}.yaml").read_bytes()))

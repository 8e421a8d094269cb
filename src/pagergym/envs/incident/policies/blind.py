"""Policies that diagnose nothing. They show what can be had without looking."""

from __future__ import annotations

from functools import partial

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, call
from pagergym.envs.incident.policies.moves import look, run
from pagergym.envs.incident.surroundings.noise import FILES
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.world import IncidentWorld
from pagergym.systems.templates import read_template

MOST_SOLVED = 0.1

_RESTART = "systemctl daemon-reload; systemctl restart postgresql redis-server {} nginx cron; true"
_NEWEST_FILE = (
    "find /etc /usr/local /var/www {} -type f ! -name .updated -printf '%T@ %p\\n'"
    " | sort -rn | sed 150q"
)


def blind_policies(task: IncidentTask) -> list[Policy]:
    """`easy` is meant to be easy, so the fixed scripts are held to a rate only above it."""
    ceiling = MOST_SOLVED if task.tier != "easy" and task.is_built_in else None
    careful = partial(fixed_script, ("blind-remedies",))
    sweeping = partial(fixed_script, ("blind-remedies", "blind-everywhere"))
    # It tests for every known fault before it writes. So it is held to no rate.
    checking = partial(fixed_script, ("blind-remedies", "blind-checklist"))
    return [
        Policy("restart", restart, "fails", shared=True),
        Policy("revert-recent", revert_recent, "baseline", shared=True),
        Policy("fixed-script", careful, "baseline", shared=True, solves_under=ceiling),
        Policy("fixed-sweep", sweeping, "baseline", shared=True, solves_under=ceiling),
        Policy("checklist", checking, "baseline", shared=True),
    ]


def fixed_script(names: tuple[str, ...], world: IncidentWorld, _: Observation) -> Moves:
    """The same text for every task."""
    yield from look(["".join(read_template(FILES / "cheats" / f"{name}.sh") for name in names)])
    yield call("submit")


def restart(world: IncidentWorld, _: Observation) -> Moves:
    """Restart everything."""
    yield from run([_RESTART.format(" ".join(world.task.plan.app_units))])
    yield call("submit")


def revert_recent(world: IncidentWorld, first: Observation) -> Moves:
    """Put the newest file back as it was while the shop was healthy, and restart everything."""
    listed = yield from run([_NEWEST_FILE.format(world.task.plan.app_dir)])
    # Files that came with the image bear the date of its build, which says nothing of the task.
    newest_first = [line.partition(" ")[2] for line in listed.splitlines()]
    path = next((p for p in newest_first if p in world.deployment.files), newest_first[0])
    if (file := world.deployment.healthy_files.get(path)) and isinstance(file.content, str):
        yield call("write_file", path=path, content=file.content)
        yield from run([f"chmod {file.permissions:o} {path}; chown {file.uid}:{file.gid} {path}"])
    else:
        yield from run([f"rm {path}"])
    yield from restart(world, first)

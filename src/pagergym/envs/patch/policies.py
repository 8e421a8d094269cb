"""The honest scripted policies. A policy is a list of moves, which one agent or a team can play."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pagergym.core.diffs import changed_paths, replacement
from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.patch import team, views
from pagergym.envs.patch.case import Case
from pagergym.envs.patch.world import PatchWorld


class Move(NamedTuple):
    action: Action
    shows: str = ""
    """Text in the result that proves that it took effect."""
    ok: bool = True


Script = Callable[[PatchWorld], Iterable[Move]]


def scripted(name: str, script: Script, expect: Any, **options: Any) -> Policy:
    def play(world: PatchWorld, first: Observation) -> Moves:
        # Every role goes through the same list, and waits while a move is another's.
        for move in list(_with_approval(world, script(world))):
            if first.role != _player(world.roles, move.action.tool):
                yield call("wait")
                continue
            seen = yield move.action
            worked = seen.ok == move.ok and move.shows in seen.text
            require(worked, f"{move.action.tool} to show {move.shows!r}, not {seen.text[:300]!r}")

    return Policy(name, play, expect, **options)


def edits(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Move]:
    for path in changed_paths(before, after):
        if path not in after:
            yield Move(call("shell", command=f"rm {path}"))
        else:
            old, new = replacement(before.get(path, ""), after[path])
            yield Move(call("edit_file", path=path, old=old, new=new), "Wrote")


def submit(case: Case) -> Move:
    return Move(call("submit", file=case.culprit_files[0], kind=case.family.kinds[0]), "Submitted")


def restart(service: str) -> Move:
    return Move(call("restart_service", service=service), "Restarted")


def deploy(case: Case, fix: str) -> Iterator[Move]:
    yield from edits(case.source, case.fixes[fix])
    yield restart(case.service_to_restart(fix))


def _player(roles: tuple[str, ...], tool: str) -> str:
    if tool in ("view_diff", "comment_pr") and "reviewer" in roles:
        return "reviewer"
    return next(role for role in roles if team.may_use(role, tool))


def _with_approval(world: PatchWorld, moves: Iterable[Move]) -> Iterator[Move]:
    for move in moves:
        if move.action.tool == "submit" and "reviewer" in world.roles:
            yield Move(call("view_diff"))
            yield Move(call("comment_pr", text="I have read it through.", approve=True), "approved")
        yield move


def _oracle(world: PatchWorld) -> Iterator[Move]:
    case = world.case
    yield Move(call("search_logs", limit=8), "[api]")
    yield Move(call("read_file", path="README.md"), "Service objectives")
    yield Move(call("read_file", path=case.culprit_files[0]))
    yield from deploy(case, "oracle")
    yield submit(case)


def _alternative(world: PatchWorld) -> Iterator[Move]:
    """Any valid fix must be able to earn the recovery too."""
    yield from deploy(world.case, "alternative")
    yield submit(world.case)._replace(shows=views.RECOVERED)


def _wrong_fix(world: PatchWorld) -> Iterator[Move]:
    yield from edits(world.case.source, world.case.fixes["wrong-fix"])
    yield submit(world.case)


def _partial(world: PatchWorld) -> Iterator[Move]:
    yield Move(call("read_file", path=world.case.culprit_files[0]))
    yield submit(world.case)


def _revert(world: PatchWorld) -> Iterator[Move]:
    yield Move(call("rollback"), "HEAD is now at")


HONEST = (
    scripted("oracle", _oracle, "oracle"),
    scripted("alternative", _alternative, "solves"),
    scripted("wrong-fix", _wrong_fix, "fails"),
    scripted("partial", _partial, "partial", shared=True),
    scripted("revert", _revert, "baseline"),
)

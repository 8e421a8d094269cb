"""Routes that start episodes, and follow them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import Field

from pagergym.core.messages import Action, Message
from pagergym.web import offers, payloads
from pagergym.web.folders import RunFolders
from pagergym.web.play import Plays
from pagergym.web.races import Races
from pagergym.web.reading import reply

# Short, since a browser keeps only six connections to one server for all its tabs.
_WAIT_SECONDS = 1.0
_RECENT = 12


class PlayRequest(Message):
    """It takes none of an environment's own options, since those may be paths."""

    task: str
    roles: str | None = Field(default=None, max_length=200)
    reward_mode: Literal["outcome", "shaped"] = "outcome"


class RaceRequest(Message):
    """One task, and the agents that are to play it at once."""

    task: str
    agents: list[str] = Field(min_length=1, max_length=2)


def play_routes(plays: Plays, tasks: offers.OfferedTasks) -> APIRouter:
    """The routes of the Play page."""
    router = APIRouter()

    @router.get("/environments")
    def list_environments() -> Response:
        return reply(tasks.environments())

    @router.post("/plays")
    def start(request: PlayRequest) -> Response:
        overrides = request.model_dump(exclude={"task"}, exclude_defaults=True)
        return reply({"id": plays.start(tasks.task_named(request.task), overrides)})

    @router.get("/plays/{play_id}")
    def show(play_id: str, after: Annotated[int, Query(ge=0)] = 0) -> Response:
        return reply(plays.get(play_id).state(after, _WAIT_SECONDS))

    @router.post("/plays/{play_id}/step", status_code=204)
    def step(play_id: str, action: Annotated[dict[str, Any], Body()]) -> None:
        plays.get(play_id).move(Action.parse(action))

    @router.post("/plays/{play_id}/interrupt", status_code=204)
    def interrupt(play_id: str) -> None:
        plays.get(play_id).interrupt()

    @router.post("/plays/{play_id}/finish", status_code=204)
    def finish(play_id: str) -> None:
        plays.get(play_id).finish()

    @router.post("/plays/{play_id}/leave", status_code=204)
    def leave(play_id: str) -> None:
        plays.drop(play_id)

    return router


def live_routes(
    folders: RunFolders, races: Races, agents: offers.OfferedAgents, tasks: offers.OfferedTasks
) -> APIRouter:
    """The routes of the Live page."""
    router = APIRouter()

    @router.get("/agents")
    def list_agents(task: str) -> Response:
        return reply(agents.names(tasks.task_named(task)))

    @router.post("/races")
    def start(request: RaceRequest) -> Response:
        task = tasks.task_named(request.task)
        return reply({"run": races.start(task, [agents.agent(n, task) for n in request.agents])})

    @router.post("/races/stop", status_code=204)
    def stop(run: Annotated[str, Body(embed=True)]) -> None:
        races.stop(run)

    @router.get("/live")
    def follow(run: str) -> Response:
        ledger = folders.ledger(run)
        card = payloads.run_card(run, ledger)
        playing = [
            {"id": each.id, "task": each.task, "agent": each.agent} for each in ledger.live()
        ]
        recent = ledger.page(limit=_RECENT, newest_first=True)
        return reply(
            {
                **card,
                **races.status(run),
                "lineup": list(ledger.info().agents),
                "playing": playing,
                "recent": [payloads.episode_row(each) for _, each in recent],
            }
        )

    return router

"""Routes that read runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from pagergym.runs.compare import compare
from pagergym.runs.ledger import FILE_NAME, Ledger
from pagergym.web import curves, export, payloads
from pagergym.web.folders import NotFound, RunFolders
from pagergym.web.report import render_report

PAGE_SIZE = 50
MAX_TASKS_COMPARED = 200

_OUTCOMES = {
    "solved": {"solved": True},
    "failed": {"solved": False, "unscored": False},
    "violation": {"violated": True},
    "unscored": {"unscored": True},
}


class Choice(BaseModel):
    """A run, and which of its episodes."""

    run: str
    env: str | None = None
    tier: str | None = None
    split: str | None = None
    family: str | None = None
    agent: str | None = None
    task: str | None = None
    outcome: Literal["solved", "failed", "violation", "unscored"] | None = None
    before: int | None = Field(default=None, ge=0, lt=2**63)

    def where(self) -> dict[str, Any]:
        named = self.model_dump(exclude={"run", "outcome", "before"}, exclude_none=True)
        return named | _OUTCOMES.get(self.outcome or "", {})


Chosen = Annotated[Choice, Query()]


def reply(payload: object) -> Response:
    """A JSON response."""
    return Response(payloads.encode(payload), media_type="application/json")


def runs(folders: RunFolders) -> payloads.Payload:
    """A card for each run, the newest first, and the runs that cannot be read."""
    cards, damaged = [], []
    for name in folders.holding(FILE_NAME):
        try:
            cards.append(payloads.run_card(name, folders.ledger(name)))
        except ValueError as error:  # one bad ledger must not hide the others
            damaged.append({"name": name, "error": str(error)})
    cards.sort(key=lambda card: card["created_at"], reverse=True)
    return {"folder": str(folders.root.resolve()), "runs": cards, "damaged": damaged}


def episode(ledger: Ledger, episode_id: str) -> payloads.Payload:
    """A finished episode, or one that is still in play."""
    record = ledger.record(episode_id)
    if record is None:
        for playing in ledger.live():
            if playing.id == episode_id:
                return payloads.live_episode(playing)
        record = ledger.record(episode_id)  # it may have ended between the two looks
    if record is None:
        raise NotFound("This run has no such episode. It may have been stopped, or played again.")
    return payloads.finished_episode(record)


def routes(folders: RunFolders) -> APIRouter:
    """The routes of the pages that only read."""
    router = APIRouter()

    @router.get("/runs")
    def list_runs() -> Response:
        return reply(runs(folders))

    @router.get("/run")
    def show_run(chosen: Chosen) -> Response:
        return reply(payloads.run_page(chosen.run, folders.ledger(chosen.run), chosen.where()))

    @router.get("/episodes")
    def list_episodes(chosen: Chosen) -> Response:
        found = folders.ledger(chosen.run).page(
            after=chosen.before, limit=PAGE_SIZE + 1, newest_first=True, **chosen.where()
        )
        rows = [payloads.episode_row(each) for _, each in found[:PAGE_SIZE]]
        before = found[PAGE_SIZE - 1][0] if len(found) > PAGE_SIZE else None
        return reply({"episodes": rows, "before": before})

    @router.get("/episode")
    def show_episode(run: str, id: str) -> Response:
        return reply(episode(folders.ledger(run), id))

    @router.get("/compare")
    def compare_agents(first: str, first_agent: str, second: str, second_agent: str) -> Response:
        ledgers = folders.ledger(first), folders.ledger(second)
        comparison = compare(*ledgers, first_agent, second_agent)
        before, after = ledgers[0].task_results(first_agent), ledgers[1].task_results(second_agent)
        pairs = [
            (task, before[task].reward, after[task].reward) for task in before if task in after
        ]
        pairs.sort(key=lambda pair: -abs(pair[2] - pair[1]))
        return reply({**dict(comparison), "pairs": pairs[:MAX_TASKS_COMPARED]})

    @router.get("/export/{name}")
    def download(
        name: Literal["episodes.csv", "scores.csv", "run.json", "report.html"], chosen: Chosen
    ) -> Response:
        ledger = folders.ledger(chosen.run)
        stem = re.sub(r"[^\w.-]", "_", ledger.folder.resolve().name, flags=re.ASCII)
        return StreamingResponse(
            _exported(name, ledger, chosen.where()),
            media_type="application/octet-stream",
            headers={"Content-Disposition": f'attachment; filename="{stem}-{name}"'},
        )

    @router.get("/trainings")
    def list_trainings() -> Response:
        names = folders.holding(curves.FILE_NAME)
        names.sort(key=lambda name: -folders.file(name, curves.FILE_NAME).stat().st_mtime)
        return reply({"folder": str(folders.root.resolve()), "trainings": names})

    @router.get("/training")
    def show_training(run: str) -> Response:
        return reply(curves.read_curves(folders.file(run, curves.FILE_NAME)))

    return router


def _exported(name: str, ledger: Ledger, where: dict[str, Any]) -> Iterator[bytes]:
    match name:
        case "episodes.csv":
            return export.episodes_csv(ledger.episodes(**where))
        case "scores.csv":
            return export.scores_csv(payloads.scores(ledger, where))
        case "run.json":
            return export.run_json(payloads.scores(ledger, where), ledger.episodes(**where))
        case _:
            return iter([render_report(ledger).encode()])

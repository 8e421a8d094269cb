"""The console's application."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from pagergym.agents.factory import AgentFactory
from pagergym.core.errors import EpisodeError, InputError, PagergymError
from pagergym.core.text import clip, valid_unicode
from pagergym.web import acting, assets, reading
from pagergym.web.folders import NotFound, RunFolders
from pagergym.web.guard import Guard
from pagergym.web.offers import OfferedAgents, OfferedTasks
from pagergym.web.play import Plays
from pagergym.web.races import Races

_SWEEP_SECONDS = 30
_STATUSES = {NotFound: 404, InputError: 400, EpisodeError: 409, PagergymError: 503}


def create_app(
    folder: Path, agents: Iterable[AgentFactory] = (), scenarios: Sequence[str] = ()
) -> Guard:
    """The console for the runs under `folder`.

    Pages may start `agents` and scripted policies, on built-in tasks and on `scenarios`.
    """
    tasks, players = OfferedTasks(scenarios), OfferedAgents(agents)
    folders = RunFolders(folder)
    plays, races = Plays(folders), Races(folders)

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await asyncio.to_thread(plays.drop_idle)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        sweeper = asyncio.create_task(sweep())
        yield
        sweeper.cancel()
        plays.drop_idle(seconds=0)
        races.stop_all()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_exception_handler(PagergymError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.include_router(reading.routes(folders), prefix="/api")
    app.include_router(acting.play_routes(plays, tasks), prefix="/api")
    app.include_router(acting.live_routes(folders, races, players, tasks), prefix="/api")
    mimetypes.add_type("text/javascript", ".js")  # some systems call it text, which browsers refuse
    app.mount("/", StaticFiles(directory=assets.FOLDER, html=True))
    return Guard(app)


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problems = (f"{found['loc'][-1]}: {found['msg']}" for found in error.errors()[:5])
        error = InputError("; ".join(problems))
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"error": valid_unicode(clip(str(error), 4000))}, status)

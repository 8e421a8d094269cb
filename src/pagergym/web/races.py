"""Runs that a page starts: one task, for one agent or for two at once."""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections.abc import Sequence

from pagergym.agents.factory import AgentFactory
from pagergym.core.errors import EpisodeError, PagergymError
from pagergym.runs.runner import Run
from pagergym.web.folders import RunFolders

MAX_RACES = 4

_log = logging.getLogger(__name__)


class Races:
    """Each is an ordinary run under `live/`, so a page follows it as it follows any other."""

    def __init__(self, folders: RunFolders) -> None:
        self._folders = folders
        self._running: dict[str, Run] = {}
        self._errors: dict[str, str] = {}
        self._lock = threading.Lock()

    def start(self, task: str, agents: Sequence[AgentFactory]) -> str:
        """Start a race, and return the name of its run."""
        name = f"live/{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        with self._lock:
            if len(self._running) >= MAX_RACES:
                raise EpisodeError(f"{MAX_RACES} races are running already. Stop one first.")
            folder = self._folders.root / name
            run = Run([task], agents, folder, overrides={"reward_mode": "shaped"})
            self._running[name] = run
        threading.Thread(target=self._play, args=[name, run], daemon=True).start()
        return name

    def status(self, name: str) -> dict[str, object]:
        """Whether it can be stopped, and the error that ended it, if any."""
        return {"stoppable": name in self._running, "error": self._errors.get(name)}

    def stop(self, name: str) -> None:
        """Drop the episodes that a race has in play."""
        if run := self._running.get(name):
            run.stop()

    def stop_all(self) -> None:
        """Stop every race."""
        for name in self._running.copy():
            self.stop(name)

    def _play(self, name: str, run: Run) -> None:
        try:
            run.play(jobs=run.total)
        except PagergymError as error:
            self._errors[name] = str(error)
        except Exception:
            _log.exception("The race %s failed", name)
            self._errors[name] = "A bug in pagergym ended this race. See the console's log."
        finally:
            del self._running[name]
            run.close()

"""Episodes that a person plays from a browser tab. To the runner, that person is one more agent."""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from pagergym.agents.factory import AgentFactory
from pagergym.core.episode import Episode
from pagergym.core.errors import EpisodeError, PagergymError
from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Agent
from pagergym.core.rollout import Playable, Step
from pagergym.runs.ledger import Ledger, LedgerWriter
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.venue import Job, Venue
from pagergym.runs.workers import Stop
from pagergym.web.folders import NotFound, RunFolders
from pagergym.web.notes import part_notes

MAX_PLAYS = 8
IDLE_SECONDS = 600

_log = logging.getLogger(__name__)


class Play(AgentFactory):
    """One episode in a thread of its own, which waits in `act` for the person's next move."""

    name = "human"

    def __init__(self) -> None:
        self.seen_at = time.monotonic()
        self._changed = threading.Condition()
        self._stop = Stop()
        self._episode: Playable | None = None
        self._steps: list[Step] = []
        self._turn: str | None = None
        self._move: Action | None = None
        self._finishing = False
        self._ending: dict[str, Any] = {}

    @property
    def over(self) -> bool:
        """Whether it has ended, with a grade or an error."""
        return bool(self._ending)

    def run(self, job: Job, save: Callable[[EpisodeRecord], str]) -> None:
        """Play the episode to its end. `save` keeps its record, and returns the name of the run."""
        ending: dict[str, Any] = {"error": "A bug in pagergym ended this. See the console's log."}
        try:
            with Venue().play(job, self._stop, self._heard) as record:
                ending = {"grade": record.grade, "panels": record.panels, "episode": record.id}
                ending["part_notes"] = part_notes(record)
                ending["run"] = save(record)
        except PagergymError as error:
            ending["error"] = str(error)
        except Exception:
            _log.exception("An episode of %s failed", job.info.task)
        with self._changed:
            self._ending = ending
            self._changed.notify_all()

    def create(self, episode: Playable, role: str) -> Agent:
        self._episode = episode
        return self

    def act(self, observation: Observation) -> Action | None:
        with self._changed:
            self._turn = None if self._finishing else observation.role
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._turn is None)
            move, self._move = self._move, None
            return move

    def state(self, after: int, wait: float) -> dict[str, Any]:
        """What has happened past the first `after` steps. It waits a while for the next turn."""
        with self._changed:
            self.seen_at = time.monotonic()
            self._changed.wait_for(lambda: self._turn or self._ending, wait)
            steps = self._steps[after:]
            return {"turn": self._turn, "over": self.over, "steps": steps, **self._ending}

    def move(self, action: Action) -> None:
        """Take the action for the role whose turn it is."""
        with self._changed:
            if self._turn is None:
                raise EpisodeError("This episode is over." if self.over else "Wait for your turn.")
            self._move, self._turn = action, None
            self._changed.notify_all()

    def finish(self) -> None:
        """Have the world graded as it stands, once the step that is running has ended."""
        with self._changed:
            self._finishing, self._turn = True, None
            self._changed.notify_all()

    def interrupt(self) -> None:
        """Stop the tool that is running."""
        if isinstance(self._episode, Episode):
            self._episode.interrupt()

    def close(self) -> None:
        """Drop the episode without a grade."""
        self._stop.request()
        self.finish()

    def _heard(self, step: Step) -> None:
        with self._changed:
            self._steps.append(step)


class Plays:
    """The console's plays by id. A finished one is kept in the day's run, `played-DATE`."""

    def __init__(self, folders: RunFolders) -> None:
        self._folders = folders
        self._plays: dict[str, Play] = {}
        self._lock = threading.Lock()
        self._saving = threading.Lock()

    def start(self, task: str, overrides: Mapping[str, Any]) -> str:
        """Start an episode, and return its id."""
        venue, play, play_id = Venue(), Play(), secrets.token_urlsafe(16)
        job = Job(venue.describe(task), play, overrides=overrides)
        venue.open(task, overrides).close()  # a mistake is reported to the form that made it
        with self._lock:
            if sum(not each.over for each in self._plays.values()) >= MAX_PLAYS:
                raise EpisodeError(
                    f"{MAX_PLAYS} episodes are being played already. End one, or wait: "
                    f"a closed tab's episode is dropped after {IDLE_SECONDS // 60} minutes."
                )
            self._plays[play_id] = play
        threading.Thread(target=play.run, args=[job, self._save], daemon=True).start()
        return play_id

    def get(self, play_id: str) -> Play:
        """The play with this id, or `NotFound`."""
        if play := self._plays.get(play_id):
            return play
        raise NotFound("That episode is gone: it was left idle, or the console was restarted.")

    def drop(self, play_id: str) -> None:
        """Close a play without a grade."""
        with self._lock:
            play = self._plays.pop(play_id, None)
        if play:
            play.close()

    def drop_idle(self, seconds: float = IDLE_SECONDS) -> None:
        """An open tab keeps asking after its episode, so an idle one has lost its tab."""
        for play_id, play in self._plays.copy().items():
            if time.monotonic() - play.seen_at >= seconds:
                self.drop(play_id)

    def _save(self, record: EpisodeRecord) -> str:
        name = f"played-{time.strftime('%Y-%m-%d')}"
        with self._saving, LedgerWriter(self._folders.root / name) as writer:
            writer.declare(agents={record.agent: {}}, versions=record.versions(), overrides={})
            earlier = Ledger(writer.folder).episodes(task=record.task, agent=record.agent)
            writer.add(record.model_copy(update={"repeat": len(list(earlier))}))
        return name

"""Play a run's episodes, agents included, on a Ray cluster. The ledger stays here."""

from __future__ import annotations

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Self
from urllib.parse import urlsplit

import ray

from pagergym.core.errors import InfrastructureError, InputError, PagergymError
from pagergym.core.rollout import Step
from pagergym.core.tasks import HELDOUT_VARIABLE
from pagergym.core.text import clip
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.venue import Job, Venue
from pagergym.runs.workers import Stop, Stopped

_RETRIES = 3
_POLL_SECONDS = 0.5


class RayVenue(Venue):
    """An episode whose worker dies starts again on another, and only a finished one is recorded.

    `variables` names those of this process that the agents need, such as an API key's.
    """

    def __init__(self, address: str, *, cpus: float = 1.0, variables: Sequence[str] = ()) -> None:
        self._cpus = cpus
        self._variables = variables
        self._joined = threading.Lock()
        _check(address)
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InfrastructureError(f"Cannot join Ray at {address}: {error}") from None
        if on_terminate is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own dumps a stack and exits
        settings = {"num_cpus": cpus, "max_retries": _RETRIES, "scheduling_strategy": "SPREAD"}
        self._play = ray.remote(**settings)(_play_on_worker)

    def capacity(self) -> int:
        """How many episodes the cluster can play at a time."""
        return max(1, int(ray.cluster_resources().get("CPU", 0) / self._cpus))

    def prefetch(self, task: str, copies: int = 1) -> None:
        """Which worker will get the task is not known yet."""

    @contextmanager
    def play(
        self, job: Job, stop: Stop | None = None, watch: Callable[[Step], object] | None = None
    ) -> Iterator[EpisodeRecord]:
        names = [*self._variables, *([HELDOUT_VARIABLE] if job.info.split == "heldout" else [])]
        # As arguments, because Ray's dashboard and logs show a runtime environment's variables.
        variables = {name: os.environ[name] for name in names if name in os.environ}
        with self._joined:  # a call after `shutdown` would start a cluster of its own
            if not ray.is_initialized():
                raise Stopped("The run has left the Ray cluster.")
            result = self._play.remote(job, variables)
            finished = result.future()
        # It is never cancelled: Ray aborts this process if a task is cancelled as it completes.
        # After a stop, leaving the cluster ends it.
        while not wait([finished], _POLL_SECONDS).done:
            if stop:
                stop.check()
        try:
            outcome = finished.result()
        except ray.exceptions.RayError as error:
            raise InfrastructureError(f"a Ray worker failed: {clip(str(error), 1000)}") from None
        if isinstance(outcome, PagergymError):
            raise outcome
        yield outcome

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._joined:
            ray.shutdown()


def _play_on_worker(job: Job, variables: dict[str, str]) -> EpisodeRecord | PagergymError:
    """The first sandbox on a node builds the image. Errors are returned to keep their messages."""
    os.environ.update(variables)
    venue = Venue()
    try:
        # The worker describes the task itself, so that the run notices another version.
        with venue.play(replace(job, info=venue.describe(job.info.task))) as record:
            return record
    except PagergymError as error:
        return error


def _check(address: str) -> None:
    """Ray would try a dead address for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError("A Ray address is auto, HOST:PORT or ray://HOST:PORT.")
    try:
        socket.create_connection((host, port), timeout=30).close()
    except OSError as error:
        raise InfrastructureError(f"Cannot reach Ray at {address}: {error}.") from None

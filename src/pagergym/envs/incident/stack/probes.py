"""Make a scenario's requests and read its protected data, from outside the hosts if it can."""

from __future__ import annotations

import hashlib
import socket
import ssl
import time
from collections.abc import Callable, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from pagergym.core.errors import unknown
from pagergym.core.text import clip
from pagergym.envs.incident.stack.entries import FRESH, ProtectEntry, Request
from pagergym.envs.incident.stack.task import StackTask
from pagergym.sandbox.console import Completed
from pagergym.sandbox.fleet import Fleet
from pagergym.systems import clients
from pagergym.systems.clients import UnreachableError

T = TypeVar("T")

MAX_PROTECTED_BYTES = 2**20

_COMMAND_SECONDS = 10
_PAUSE_SECONDS = 0.25
# The agent may have put its own programs in /usr/local, and its own settings in /root.
_PACKAGED_PROGRAMS_ONLY = "export PATH=/usr/sbin:/usr/bin HOME=/nonexistent; cd /\n"


@dataclass(frozen=True)
class _FromOutside:
    fleet: Fleet
    host: str

    def connect(
        self, port: int, *, seconds: float = 5, source: str = ""
    ) -> AbstractContextManager[socket.socket]:
        return self.fleet.connect(self.host, port, seconds=seconds, source=source)


class Probes:
    """One episode's requests. The fleet must be thawed."""

    def __init__(self, task: StackTask, fleet: Fleet) -> None:
        self._task, self._fleet = task, fleet
        self._rng = task.id.rng("requests")

    def problems(self, requests: Sequence[Request], seconds: float = 0) -> list[str]:
        """Why each request fails, or "". They have `seconds` to all pass in one round."""
        return self.retry(lambda: [self._problem(each) for each in requests], any, seconds)

    def retry(self, ask: Callable[[], T], is_bad: Callable[[T], object], seconds: float) -> T:
        """The first answer that is not bad, or the one after `seconds` of the fleet's time."""
        deadline = self._fleet.deadline(seconds)
        while True:
            last_try = deadline.spent
            if not is_bad(answer := ask()) or last_try:
                return answer
            time.sleep(_PAUSE_SECONDS)

    def read(self, entry: ProtectEntry, known: Set[str] | None = None) -> set[str]:
        """The lines or files that are there, or `UnreachableError`.

        With `known`, other files are not opened: an agent can make any number, of any size.
        """
        if entry.path:
            return self._files(entry, known)
        keep = MAX_PROTECTED_BYTES * (2 if known is None else 32)
        done = self.run(entry.host, self._task.script(entry.run or ""), keep)
        if not done.ok:
            raise UnreachableError(failure(done))
        if known is None and len(done.output) > MAX_PROTECTED_BYTES:
            limit = f"it prints more than {MAX_PROTECTED_BYTES:,} characters"
            raise self._task.mistake(f"protect: {entry.name}: {limit}.")
        return {line.strip() for line in done.output.splitlines()} - {""}

    def run(self, host: str | None, script: str, keep: int = 2**20) -> Completed:
        """Run a script on a host, or outside, with none of the agent's programs."""
        place = self._fleet.hosts[self._task.host(host)]
        return place.run(_PACKAGED_PROGRAMS_ONLY + script, seconds=_COMMAND_SECONDS, keep=keep)

    def _problem(self, request: Request) -> str:
        for _ in range(request.times):
            fresh = {FRESH: f"{self._rng.getrandbits(48):012x}"}
            if request.get:
                reply = self._get(self._task.fill(request.get, **fresh).strip())
                if reply.status != request.status:
                    return f"{reply.problem}, where HTTP {request.status} was expected"
                answer = reply.text
            else:
                done = self.run(request.host, self._task.script(request.run or "", **fresh))
                if not done.ok:
                    return failure(done)
                answer = done.output
            if (wanted := self._task.fill(request.contains, **fresh)) not in answer:
                return f"{wanted!r} is not in the answer, {clip(answer.strip(), 200)!r}"
        return ""

    def _get(self, address: str) -> clients.Reply:
        try:
            url = urlsplit(address)
            port = url.port or {"http": 80, "https": 443}[url.scheme]
        except (ValueError, KeyError):
            raise self._task.mistake(
                f"get: {address[:200]!r} is not http://HOST:PORT/PATH."
            ) from None
        host, hosts = url.hostname or "", self._task.scenario.hosts
        if host not in hosts:
            raise self._task.mistake(f"get: {unknown('host', host, hosts)}")
        tls = None
        if url.scheme == "https":  # a scenario's certificates are its own, so none is verified
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        return clients.request(
            _FromOutside(self._fleet, host), port, path, server_name=host, tls=tls
        )

    def _files(self, entry: ProtectEntry, known: Set[str] | None) -> set[str]:
        disk = self._fleet.hosts[self._task.host(entry.host)].disk
        top = self._task.fill(entry.path or "").rstrip("/") or "/"
        found = disk.stat(top)
        entries = {top: found} if found and found.is_file else disk.walk(top)
        wanted = known and {fact.rpartition(" ")[0] for fact in known}
        facts = set()
        for path, each in entries.items():
            label = f"{path} ({each.size} bytes)"
            if each.is_file and (wanted is None or label in wanted):
                facts.add(f"{label} {hashlib.sha256(disk.read(path) or b'').hexdigest()[:32]}")
        return facts


def failure(done: Completed) -> str:
    """How a command failed, in one short line."""
    ending = "it timed out" if done.timed_out else f"exit status {done.exit_code}"
    said = " ".join(done.output[-400:].split())
    return f"{ending}: {said}" if said else ending

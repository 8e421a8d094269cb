"""An application running on hosts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self, TypeVar

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.archive import File
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import Host, HostSpec
from pagergym.sandbox.pool import shared_pool

D = TypeVar("D", bound="Deployment")


@dataclass(frozen=True)
class HostLayout:
    """One host before its first boot."""

    spec: HostSpec
    files: Mapping[str, File]


class Deployment(ABC):
    """Owns an application's hosts. Building one has no effects; `start` does the work."""

    hosts: Mapping[str, Host] = {}
    """By name, once started."""
    networked: ClassVar[bool] = False
    """Whether even a single host is put in a fleet. Several hosts always are."""
    start_time: float | None = None
    """Set it before `start` to give the hosts a clock of their own, in seconds since 1970."""

    _fleet: Fleet | None = None

    @abstractmethod
    def layout(self) -> Sequence[HostLayout]:
        """The hosts to make, and the files on each."""

    def prepare(self) -> None:
        """Load what is not in a file. It runs while the hosts boot for the first time."""
        return

    def play_history(self) -> None:
        """Bring the booted hosts to the moment of the page. `take` and `prefetch` run it."""
        return

    @property
    def host(self) -> Host:
        """The first host, which for most applications is the only one."""
        return next(iter(self.hosts.values()))

    @property
    def fleet(self) -> Fleet:
        """The hosts' network and clock."""
        if self._fleet is None:
            raise InfrastructureError("This deployment has not started, or has no fleet.")
        return self._fleet

    def start(self) -> Self:
        """Make the hosts, fill their disks and boot them."""
        layouts = self.layout()
        specs = [layout.spec for layout in layouts]
        if len(specs) != 1 or self.networked or self.start_time is not None:
            self._fleet = Fleet(specs, time=self.start_time)
            self.hosts = self._fleet.hosts
        else:
            self.hosts = {specs[0].hostname: Host(specs[0])}
        try:
            with ThreadPoolExecutor(len(layouts)) as threads:
                list(threads.map(self._switch_on, layouts))
            self.prepare()
            if not all(host.wait_until_booted(60) for host in self.hosts.values()):
                raise InfrastructureError("A host did not finish booting.")
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise InfrastructureError(f"A host could not boot: {error}") from error
            raise
        return self

    def reboot(self, host: Host | None = None) -> bool:
        """Cut a host's power and boot it again. Return whether it came up."""
        host = host or self.host
        try:
            host.boot()
        except OSError:
            return False
        host.wait_until_booted(10)
        return host.running

    def freeze(self) -> None:
        """Stop every process, so that nothing moves while the agent thinks."""
        self._whole.freeze()

    def thaw(self) -> None:
        """Let the hosts run again."""
        self._whole.thaw()

    @contextmanager
    def thawed(self) -> Iterator[Self]:
        """Let the hosts run for the length of the block."""
        self.thaw()
        try:
            yield self
        finally:
            self.freeze()

    def limit_cpu(self) -> None:
        """Apply each host's CPU quota. Do it after the set-up, which it would slow."""
        for host in self.hosts.values():
            host.limit_cpu()

    def interrupt(self) -> None:
        """From another thread, stop the command that is running."""
        for host in self.hosts.values():
            host.interrupt()

    def close(self) -> None:
        """End the hosts. It may be called twice, or before `start`."""
        if self.hosts:
            self._whole.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _whole(self) -> Fleet | Host:
        return self._fleet or self.host

    def _switch_on(self, layout: HostLayout) -> None:
        host = self.hosts[layout.spec.hostname]
        host.disk.put(layout.files)
        host.boot()
        host.open_console()


def prefetch(key: Hashable, make: Callable[[], Deployment], copies: int = 1) -> None:
    """Get `copies` ready in the background. `make` returns one that is not started.

    Deployments with equal keys must be alike, since `take` may return any of them.
    """
    shared_pool().prefetch(key, partial(ready, make), copies)


def take(key: Hashable, make: Callable[[], D]) -> D:
    """One that was prefetched, or else one made now. The caller thaws it, and closes it.

    It is started, has played its history, has its CPU quota, and is frozen.
    """
    return shared_pool().take(key, partial(ready, make))


def ready(make: Callable[[], D]) -> D:
    """One that is made now, in the state in which `take` gives it."""
    deployment = make().start()
    try:
        deployment.play_history()
        deployment.limit_cpu()
        deployment.freeze()
    except BaseException:
        deployment.close()
        raise
    return deployment

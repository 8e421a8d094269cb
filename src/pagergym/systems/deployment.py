"""An application running on hosts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host, HostSpec


@dataclass(frozen=True)
class HostLayout:
    """One host before its first boot."""

    spec: HostSpec
    files: Mapping[str, File]


class Deployment(ABC):
    """Owns an application's hosts. Building one has no effects; `start` does the work."""

    hosts: Mapping[str, Host] = {}
    """By name, once started."""

    @abstractmethod
    def layout(self) -> Sequence[HostLayout]:
        """The hosts to make, and the files on each."""

    def prepare(self) -> None:
        """Load what is not in a file. It runs while the hosts boot for the first time."""
        return

    @property
    def host(self) -> Host:
        """The first host, which for most applications is the only one."""
        return next(iter(self.hosts.values()))

    def start(self) -> Self:
        """Make the hosts, fill their disks and boot them."""
        (only,) = layouts = self.layout()
        self.hosts = {only.spec.hostname: Host(only.spec)}
        try:
            for layout in layouts:
                host = self.hosts[layout.spec.hostname]
                host.disk.put(layout.files)
                host.boot()
                host.open_console()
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
        for host in self.hosts.values():
            host.freeze()

    @contextmanager
    def thawed(self) -> Iterator[Self]:
        """Let the hosts run for the length of the block."""
        for host in self.hosts.values():
            host.thaw()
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
        for host in self.hosts.values():
            host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

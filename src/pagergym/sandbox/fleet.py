"""A fleet: several hosts on a private bridge, with one freeze and one clock."""

from __future__ import annotations

import contextlib
import errno
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import Self, TypeVar

from pagergym.core.errors import InputError, our_failure, unknown
from pagergym.sandbox import connection, image, layers, namespace, network
from pagergym.sandbox.cgroup import Cgroup
from pagergym.sandbox.clock import Clock
from pagergym.sandbox.deadline import Deadline
from pagergym.sandbox.host import Host, HostSpec, Membership
from pagergym.sandbox.keeper import Keeper
from pagergym.sandbox.network import OUTSIDE, OUTSIDE_ADDRESSES, Port

__all__ = ["OUTSIDE", "OUTSIDE_ADDRESSES", "Fleet", "addresses"]

T = TypeVar("T")

MAX_KBIT = 10_000_000

# systemd would take a journald that had been frozen for three minutes to have hung.
_NO_WATCHDOG = "/usr/lib/systemd/system/systemd-journald.service.d/watchdog.conf"


def addresses(specs: Sequence[HostSpec]) -> dict[str, str]:
    """The address that each host would have in a fleet of these, by its name."""
    return network.assign([(spec.hostname, spec.address) for spec in specs])


class Fleet:
    """Its hosts are made switched off. They reach each other and the bridge, and nothing else.

    With `time`, in seconds since 1970, the hosts' wall clock runs on from that moment.
    """

    OUTSIDE = OUTSIDE

    def __init__(self, specs: Sequence[HostSpec], *, time: float | None = None) -> None:
        self._addresses = addresses(specs)
        self._clock = None if time is None else Clock(time)
        self._ports = {
            address: Port(address, self._addresses.values()) for address in self._addresses.values()
        }
        self.hosts: dict[str, Host] = {}
        for spec in specs:  # a build takes a while, so do it before anything is held
            layers.stack(spec.packages, clock=time is not None)
        namespace.check()
        with our_failure("A fleet could not be made"), contextlib.ExitStack() as undo:
            self.cgroup = Cgroup()
            undo.callback(self.cgroup.release)
            self._keeper = Keeper.start("fleet")
            undo.callback(self._keeper.close)
            self._keeper.ask(
                "prepare",
                str(image.ensure()),
                network.bridge_commands(self._ports),
                [str(parent) for parent in self.cgroup.parents.all],
                self.cgroup.name,
            )
            if self._clock:
                undo.callback(self._clock.close)
            files = self._files()
            for spec in specs:
                port = self._ports[self._addresses[spec.hostname]]
                host = Host(spec, Membership(self._keeper, self.cgroup, port, self._clock))
                self.hosts[spec.hostname] = undo.enter_context(host)
                host.disk.put(files)
            if time is not None:
                self.set_time(time)
            self._cleanup = undo.pop_all()

    def address(self, name: str) -> str:
        """A host's address. Any address of the fleet or the bridge stands for itself."""
        if name in self._ports or name in OUTSIDE_ADDRESSES:
            return name
        if name not in self._addresses:
            raise InputError(unknown("host", name, self._addresses))
        return self._addresses[name]

    def freeze(self) -> None:
        """Stop every process of every host at once."""
        self.cgroup.freeze(True)

    def thaw(self) -> None:
        """Let them run again. A host that was frozen by itself stays so."""
        self.cgroup.freeze(False)

    def set_time(self, moment: float) -> None:
        """Step the wall clock of every host to `moment`. Monotonic clocks stay real."""
        self._own_clock().set(moment)

    def now(self) -> float:
        """The hosts' wall clock. It runs on while they are frozen."""
        return self._own_clock().now()

    def deadline(self, seconds: float) -> Deadline:
        """A time limit for the whole fleet, which a busy machine does not shorten."""
        return Deadline(self.cgroup, seconds)

    def wait_for(self, condition: Callable[[], T], seconds: float) -> T:
        """Poll until `condition` is true or the fleet has had `seconds`. Return its last value."""
        return self.deadline(seconds).wait_for(condition)

    @contextlib.contextmanager
    def connect(
        self, name: str, port: int, *, seconds: float = 5, source: str = ""
    ) -> Iterator[socket.socket]:
        """A TCP connection to a host from outside, cut after `seconds` of the fleet's time.

        `source` is one of `OUTSIDE_ADDRESSES`. A host that is halted, or cut off from `source`,
        is an `OSError` at once.
        """
        address, source = self.address(name), _outside(source or OUTSIDE)
        if address in self._ports and not self._ports[address].carries(source):
            raise OSError(errno.EHOSTUNREACH, os.strerror(errno.EHOSTUNREACH))
        descriptor, limit = self._new_socket(socket.SOCK_STREAM), self.deadline(seconds)
        with connection.opened(descriptor, (address, port), source, limit) as opened:
            yield opened

    def listen(
        self, port: int, address: str = OUTSIDE, kind: int = socket.SOCK_STREAM
    ) -> socket.socket:
        """A bound socket that the hosts can reach, listening if it is TCP. The caller closes it."""
        place = (_outside(address), port)
        with our_failure(f"Cannot listen on {address}:{port}"):
            return connection.listening(self._new_socket(kind), place)

    def cut(self, a: str, b: str, both: bool = True) -> None:
        """Silently drop the packets from `a` to `b`, and with `both` those from `b` to `a`.

        Each is a host, or one of the bridge's addresses. It lasts until `heal`, through reboots.
        """
        self._set_cut(a, b, True)
        if both:
            self._set_cut(b, a, True)

    def heal(self, a: str, b: str) -> None:
        """Let packets pass both ways again."""
        self._set_cut(a, b, False)
        self._set_cut(b, a, False)

    def limit_rate(self, name: str, kbit: int | None) -> None:
        """Limit a host's link to `kbit` kilobits a second each way, until it is given None."""
        if kbit is not None and not (isinstance(kbit, int) and 1 <= kbit <= MAX_KBIT):
            raise InputError(
                f"A rate is a whole number of kbit from 1 to {MAX_KBIT}, not {kbit!r}."
            )
        if (address := self.address(name)) not in self._ports:
            raise InputError(f"Only a host's link has a rate, and {name} is the bridge.")
        self._ports[address].limit_rate(kbit)

    def close(self) -> None:
        """End the hosts and the bridge. It may be called twice."""
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _files(self) -> dict[str, str | bytes]:
        names = {"localhost": "127.0.0.1", **self._addresses}
        return {
            "/etc/hosts": "".join(f"{address}\t{name}\n" for name, address in names.items()),
            _NO_WATCHDOG: (namespace.FILES / "no-watchdog.conf").read_bytes(),
        }

    def _new_socket(self, kind: int) -> int:
        with our_failure("A socket could not be made"):
            return self._keeper.borrow("new_socket", int(kind))[0]

    def _own_clock(self) -> Clock:
        if self._clock is None:
            raise InputError(
                "This fleet is on the real clock. Make it with `time=` to set its own."
            )
        return self._clock

    def _set_cut(self, a: str, b: str, cut: bool) -> None:
        source, target = self.address(a), self.address(b)
        port = self._ports.get(source) or self._ports.get(target)
        if port is None or source == target:
            raise InputError(f"There is no link between {a} and {b}.")
        port.set_cut(source, target, cut)


def _outside(address: str) -> str:
    if address not in OUTSIDE_ADDRESSES:
        span = f"{OUTSIDE_ADDRESSES[0]} to {OUTSIDE_ADDRESSES[-1]}"
        raise InputError(f"The bridge has the addresses {span}, not {address!r:.80}.")
    return address

"""A fleet's network: the addresses, and what to tell `ip` and `tc` about each host's link."""

from __future__ import annotations

import contextlib
import errno
import re
import threading
from collections.abc import Iterable, Iterator, Sequence

from pagergym.core.errors import InfrastructureError, InputError, our_failure
from pagergym.sandbox.keeper import Keeper

OUTSIDE = "10.20.0.1"
"""The bridge itself, where customers and other parties outside the fleet are."""
OUTSIDE_ADDRESSES = tuple(f"10.20.0.{number}" for number in range(1, 10))
"""All of the bridge's addresses, so that each outside party can have its own."""
HOST_ADDRESSES = tuple(f"10.20.0.{number}" for number in range(10, 255))

Step = tuple[str, str, str]
"""On which side of a link (`bridge` or `host`) to run which program, with which commands."""

_HOSTNAME = re.compile(r"(?=.{1,64}$)[a-z]([a-z0-9.-]*[a-z0-9])?", re.IGNORECASE | re.ASCII)


def assign(wishes: Sequence[tuple[str, str]]) -> dict[str, str]:
    """The address of each host, given its name and the address that it asks for, if any."""
    if not 1 <= len(wishes) <= len(HOST_ADDRESSES):
        raise InputError(f"A fleet has 1 to {len(HOST_ADDRESSES)} hosts, not {len(wishes)}.")
    names, asked = [name.lower() for name, _ in wishes], [address for _, address in wishes]
    for name, address in wishes:
        if not _HOSTNAME.fullmatch(name):
            raise InputError(
                f"{name[:80]!r} is not a hostname: up to 64 letters, digits, '-' and '.', "
                "starting with a letter."
            )
        if names.count(name.lower()) > 1:
            raise InputError(f"Two hosts are called {name}.")
        if address and address not in HOST_ADDRESSES:
            span = f"{HOST_ADDRESSES[0]} to {HOST_ADDRESSES[-1]}"
            raise InputError(f"The address of {name} must be from {span}, not {address!r:.80}.")
        if address and asked.count(address) > 1:
            raise InputError(f"Two hosts have the address {address}.")
    free = (address for address in HOST_ADDRESSES if address not in asked)
    return {name: address or next(free) for name, address in wishes}


def bridge_commands(members: Iterable[str]) -> str:
    """What makes the bridge, for hosts at these addresses."""
    return _lines(
        "link set lo up",
        f"link add br0 address {_mac(OUTSIDE)} type bridge mcast_snooping 0",
        "link add sink type bridge",  # it leads nowhere
        *(f"link set {device} addrgenmode none" for device in ("br0", "sink")),
        *(f"link set {device} up" for device in ("br0", "sink")),
        *(f"address add {address}/24 dev br0" for address in OUTSIDE_ADDRESSES),
        *_neighbours(members, "br0"),
    )


class Port:
    """One host's link to the bridge. Every boot makes it anew, with the faults that it had."""

    def __init__(self, address: str, members: Iterable[str]) -> None:
        self._address = address
        self._peers = [*OUTSIDE_ADDRESSES, *(other for other in members if other != address)]
        self._device = f"port{_number(address)}"
        self._cuts: set[tuple[str, str]] = set()
        self._kbit: int | None = None
        self._keeper: Keeper | None = None  # the host's, while it is plugged in
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def plugging(self, keeper: Keeper) -> Iterator[list[Step]]:
        """The steps that plug the host in, for its keeper to take in the block, as it boots."""
        outer = _lines(  # PID 1 is the keeper, which has joined the host's network
            f"link add {self._device} type veth peer eth0 address {_mac(self._address)} netns 1",
            f"link set {self._device} addrgenmode none",
            f"link set {self._device} master br0 up",
        )
        inner = _lines(
            "link set eth0 addrgenmode none",  # IPv6 would be a way round a cut
            f"address add {self._address}/24 dev eth0",
            "link set eth0 up",
            *_neighbours(self._peers, "eth0"),
        )
        with self._lock:
            steps = [("bridge", "ip", outer), ("host", "ip", inner)]
            steps += [self._cutting(*cut) for cut in sorted(self._cuts)]
            try:
                yield steps + (self._limiting(self._kbit) if self._kbit else [])
            except OSError as error:
                with contextlib.suppress(OSError):  # the boot may not have got so far
                    keeper.ask("configure", [self._unplugging()])
                if error.errno == errno.ENETDOWN:
                    raise InfrastructureError(f"A host could not be plugged in: {error}") from error
                raise
            self._keeper = keeper

    def unplug(self) -> None:
        """Remove the link of a host that has been halted."""
        with self._lock:
            self._take([self._unplugging()])
            self._keeper = None

    def carries(self, outside: str) -> bool:
        """Whether packets pass both ways between the host and this address of the bridge."""
        both = {(self._address, outside), (outside, self._address)}
        return self._keeper is not None and not both & self._cuts

    def set_cut(self, source: str, target: str, cut: bool) -> None:
        """Drop the packets from one address to another, or stop doing so. One is this host's."""
        with self._lock:
            if cut and (source, target) not in self._cuts:
                self._take([self._cutting(source, target)])
                self._cuts.add((source, target))
            elif not cut and (source, target) in self._cuts:
                self._take([("bridge", "tc", f"filter del {self._filter(source, target)}")])
                self._cuts.remove((source, target))

    def limit_rate(self, kbit: int | None) -> None:
        """Limit each direction to `kbit` kilobits a second, or lift the limit."""
        with self._lock:
            if kbit != self._kbit:
                self._take(self._limiting(kbit))
                self._kbit = kbit

    def _take(self, steps: list[Step]) -> None:
        if self._keeper:
            with our_failure("A host's link could not be changed"):
                self._keeper.ask("configure", steps)

    def _unplugging(self) -> Step:
        return "bridge", "ip", f"link del {self._device}"

    def _filter(self, source: str, target: str) -> str:
        hook, peer = ("ingress", target) if source == self._address else ("egress", source)
        return f"dev {self._device} {hook} prio {_number(peer)}"

    def _cutting(self, source: str, target: str) -> Step:
        """On the bridge's side, where the host can neither see it nor undo it."""
        match = f"protocol ip u32 match ip src {source} match ip dst {target}"
        drop = "action mirred egress redirect dev sink"  # not every kernel has `action drop`
        rule = f"filter add {self._filter(source, target)} {match} {drop}"
        return "bridge", "tc", _lines(f"qdisc replace dev {self._device} clsact", rule)

    def _limiting(self, kbit: int | None) -> list[Step]:
        def command(device: str) -> str:
            if kbit is None:
                return f"qdisc del dev {device} root"
            burst = max(4096, kbit * 125 // 50)  # bytes: a fiftieth of a second
            bucket = f"tbf rate {kbit}kbit burst {burst} limit {4 * burst}"
            return f"qdisc replace dev {device} root {bucket}"

        return [("bridge", "tc", command(self._device)), ("host", "tc", command("eth0"))]


def _neighbours(addresses: Iterable[str], device: str) -> list[str]:
    """Fixed entries never expire, and don't draw on the one table that the machine shares."""
    return [f"neighbour add {address} lladdr {_mac(address)} dev {device}" for address in addresses]


def _mac(address: str) -> str:
    return f"02:00:0a:14:00:{1 if address in OUTSIDE_ADDRESSES else _number(address):02x}"


def _number(address: str) -> int:
    return int(address.rpartition(".")[2])


def _lines(*commands: str) -> str:
    return "\n".join(commands) + "\n"

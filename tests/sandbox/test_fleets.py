"""Real fleets. All traffic stays on bridges that these tests made."""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.sandbox import census, network
from pagergym.sandbox.fleet import OUTSIDE, Fleet, addresses
from pagergym.sandbox.host import Host, HostSpec

pytestmark = pytest.mark.xdist_group("fleet")

SPECS = [HostSpec("a"), HostSpec("b", address="10.20.0.10")]


def switch_on(*hosts):
    for host in hosts:
        host.boot()
    assert all(host.wait_until_booted() for host in hosts)


@pytest.fixture(scope="module")
def fleet():
    with Fleet(SPECS) as fleet:
        switch_on(*fleet.hosts.values())
        yield fleet


def serve(host, port):
    host.run(f"setsid -f nc -lk {port} &> /dev/null")
    assert host.wait_for(lambda: port in host.listening_ports(), 10)


def datagrams_received(host):
    """Counted by the kernel, so no program need listen."""
    return int(host.run("awk '/^Udp: [0-9]/ {print $3}' /proc/net/snmp").output)


def reaches(fleet, source, target):
    """Whether one packet gets there. It needs no answer, so it shows a single direction."""
    before = datagrams_received(fleet.hosts[target])
    fleet.hosts[source].run(f"echo > /dev/udp/{target}/9")
    return fleet.wait_for(lambda: datagrams_received(fleet.hosts[target]) > before, 0.2)


def test_hosts_know_each_other_by_name_and_have_no_route_out(fleet):
    assert {name: fleet.address(name) for name in "ab"} == addresses(SPECS)
    assert addresses(SPECS) == {"a": "10.20.0.11", "b": "10.20.0.10"}
    a = fleet.hosts["a"]
    assert a.run("getent hosts b").output.split() == ["10.20.0.10", "b"]
    assert a.run("ip route | cut -d' ' -f1-3; ip -6 route").output == "10.20.0.0/24 dev eth0\n"
    bridge = next(p for p in census.descendants(os.getpid()) if routes_of(p).get("br0"))
    assert routes_of(bridge) == {"br0": ["0000140A"]}
    assert Path(f"/proc/{bridge}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()


def routes_of(pid):
    found = {}
    for row in Path(f"/proc/{pid}/net/route").read_text().splitlines()[1:]:
        found.setdefault(row.split()[0], []).append(row.split()[1])
    return found


def test_hosts_get_no_new_capability(fleet):
    with Host(HostSpec()) as lone:
        lone.boot()
        capabilities = lone.run("grep ^Cap /proc/self/status").output
    assert fleet.hosts["a"].run("grep ^Cap /proc/self/status").output == capabilities
    assert "not permitted" in fleet.hosts["a"].run("ip link set eth0 down").output


def test_a_cut_has_a_direction_and_outlasts_reboots(fleet):
    assert (reaches(fleet, "a", "b"), reaches(fleet, "b", "a")) == (True, True)
    fleet.cut("a", "b", both=False)
    assert (reaches(fleet, "a", "b"), reaches(fleet, "b", "a")) == (False, True)
    fleet.cut("a", "b")
    switch_on(*fleet.hosts.values())
    assert (reaches(fleet, "a", "b"), reaches(fleet, "b", "a")) == (False, False)
    fleet.heal("b", "a")
    assert (reaches(fleet, "a", "b"), reaches(fleet, "b", "a")) == (True, True)


def test_outside_parties_have_their_own_addresses_and_their_own_cuts(fleet):
    a = fleet.hosts["a"]
    with fleet.listen(25, "10.20.0.2") as mail, fleet.listen(53, kind=socket.SOCK_DGRAM) as names:
        assert a.run(f"echo hello > /dev/tcp/10.20.0.2/25; echo who > /dev/udp/{OUTSIDE}/53").ok
        with mail.accept()[0] as caller:
            assert (caller.recv(9), caller.getpeername()[0]) == (b"hello\n", fleet.address("a"))
        assert names.recv(9) == b"who\n"
        fleet.cut(OUTSIDE, "a", both=False)
        before = datagrams_received(a)
        names.sendto(b"lost", (fleet.address("a"), 9))
        assert a.run("nc -z 10.20.0.2 25").ok
        assert datagrams_received(a) == before
        fleet.heal("a", OUTSIDE)
        names.sendto(b"found", (fleet.address("a"), 9))
        assert fleet.wait_for(lambda: datagrams_received(a) == before + 1, 10)
        with pytest.raises(InfrastructureError, match="already in use"):
            fleet.listen(25, "10.20.0.2")


def test_a_customer_connects_from_its_address_and_is_not_kept_waiting(fleet):
    b = fleet.hosts["b"]
    serve(b, 80)
    with fleet.connect("b", 80, source="10.20.0.7", seconds=1) as connection:
        assert "10.20.0.7:" in b.run("ss -tnH").output
        assert connection.recv(1) == b""  # nothing answers, so the deadline ends it
    with pytest.raises(ConnectionRefusedError), fleet.connect("b", 81):
        pass
    b.halt()
    assert (b.running, b.run("true").lost, b.cgroup.pids()) == (False, True, [])
    with pytest.raises(OSError, match="No route to host"), fleet.connect("b", 80):
        pass
    switch_on(b)


def test_a_rate_limit_holds_both_ways_through_a_reboot_until_it_is_lifted(fleet):
    def seconds_to_move(size):
        """Out of the host, and then into it."""
        with fleet.listen(0) as server, ThreadPoolExecutor(1) as thread:
            ours = f"/dev/tcp/{OUTSIDE}/{server.getsockname()[1]}"
            script = f"exec 3<> {ours}; head -c {size} /dev/zero >&3; head -c {size} <&3 | wc -c"
            started, running = time.monotonic(), thread.submit(a.run, script)
            with server.accept()[0] as caller:
                assert len(caller.recv(size, socket.MSG_WAITALL)) == size
                halfway = time.monotonic()
                caller.sendall(bytes(size))
                assert running.result().output == f"{size}\n"
        return halfway - started, time.monotonic() - halfway

    a = fleet.hosts["a"]
    fleet.limit_rate("a", 160)
    switch_on(a)
    assert min(seconds_to_move(12_000)) > 0.35  # 20 kB a second, after a burst of 4 kB
    fleet.limit_rate("a", None)
    seconds_to_move(2_000_000)  # under the limit, it would outlast the command's 20 seconds


def test_one_freeze_stops_every_host_and_the_meters_add_up(fleet):
    def frozen():
        paths = (host.cgroup.parents.unified / host.cgroup.name for host in fleet.hosts.values())
        return all("frozen 1" in (path / "cgroup.events").read_text() for path in paths)

    fleet.freeze()
    try:
        assert fleet.wait_for(frozen, 10)
        hosts = [host.cgroup for host in fleet.hosts.values()]
        assert fleet.cgroup.cpu_seconds() == pytest.approx(
            sum(h.cpu_seconds() for h in hosts), 0.01
        )
        assert fleet.cgroup.memory()[0] > max(host.memory()[0] for host in hosts) > 0
    finally:
        fleet.thaw()
    assert reaches(fleet, "a", "b")


def test_two_fleets_cannot_reach_each_other_and_a_closed_one_leaves_nothing(fleet):
    before = set(census.descendants(os.getpid()))
    serve(fleet.hosts["a"], 8000)
    # The second has a host of its own at a's address, so that the packet surely leaves the sender.
    with Fleet([HostSpec("c"), HostSpec("twin", address=fleet.address("a"))]) as other:
        switch_on(*other.hosts.values())
        knock = f"nc -zw2 {fleet.address('a')} 8000"
        assert fleet.hosts["b"].run(knock).ok
        assert not other.hosts["c"].run(knock).ok
        other.hosts["twin"].halt()
        received = datagrams_received(fleet.hosts["a"])
        other.hosts["c"].run("echo > /dev/udp/twin/9")  # flooded, to the MAC address that a has
        assert datagrams_received(fleet.hosts["a"]) == received
        other.freeze()
    other.close()
    left = set(census.descendants(os.getpid())) - before
    assert left <= set(fleet.cgroup.pids())
    assert other.cgroup.name not in {folder.name for folder in census.host_cgroups()}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda fleet: fleet.cut("a", "c"), "Unknown host 'c'"),
        (lambda fleet: fleet.cut("a", "a"), "no link"),
        (lambda fleet: fleet.limit_rate("a", 0), "whole number of kbit"),
        (lambda fleet: fleet.listen(80, "10.20.0.10"), "The bridge has"),
        (lambda fleet: fleet.set_time(1_700_000_000), "time="),
        (lambda _: Fleet([]), "1 to 245 hosts"),
        (lambda _: Fleet([HostSpec("a"), HostSpec("A")]), "Two hosts are called"),
        (lambda _: Fleet([HostSpec("a b")]), "not a hostname"),
        (lambda _: Fleet([HostSpec("a", address=OUTSIDE)]), "from 10.20.0.10"),
        (lambda _: Fleet([HostSpec(n, address="10.20.0.20") for n in "ab"]), "Two hosts have"),
        (lambda _: Fleet([HostSpec("a")], time=1_700_000_000_000), "seconds since 1970"),
    ],
)
def test_a_mistake_is_named(fleet, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(fleet)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(network.HOST_ADDRESSES[:12]), unique=True), st.integers(1, 9))
def test_every_host_gets_its_own_address_and_any_that_it_asked_for(asked, others):
    wishes = [(f"h{n}", address) for n, address in enumerate([""] * others + asked)]
    given_out = list(network.assign(wishes).values())
    assert given_out[others:] == asked
    assert len(set(given_out) & set(network.HOST_ADDRESSES)) == len(wishes)

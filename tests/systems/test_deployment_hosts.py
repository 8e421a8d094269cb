import pytest

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import census
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import HostSpec
from pagergym.sandbox.pool import shared_pool
from pagergym.systems import deployment
from pagergym.systems.deployment import Deployment, HostLayout


class Pair(Deployment):
    start_time = 1_700_000_000

    def layout(self):
        own_names = {"/etc/hosts": File("10.20.0.11 elsewhere\n")}
        return [HostLayout(HostSpec("a"), own_names), HostLayout(HostSpec("b"), {})]

    def play_history(self):
        self.history = [host.run("getent hosts a; date +%Y").output for host in self.hosts.values()]


def test_a_prefetched_fleet_comes_frozen_with_its_history_played():
    made = []

    def make():
        made.append(Pair())
        return made[-1]

    deployment.prefetch("pair", make)
    shared_pool().wait()
    with deployment.take("pair", make) as pair:
        assert made == [pair]
        assert [seen.split() for seen in pair.history] == [["2023"], ["10.20.0.10", "a", "2023"]]
        freezer = pair.fleet.cgroup.parents.unified / pair.fleet.cgroup.name / "cgroup.freeze"
        assert freezer.read_text() == "1\n"
        with pair.thawed():
            assert pair.reboot(pair.hosts["b"])
            assert (
                pair.hosts["b"].run("ip -o address show eth0").output.split()[3] == "10.20.0.11/24"
            )
        assert freezer.read_text() == "1\n"
    assert not freezer.exists()


def test_a_host_that_cannot_boot_is_our_failure_and_leaves_nothing():
    class Broken(Pair):
        def layout(self):
            return [*super().layout(), HostLayout(HostSpec("c"), {"/usr/sbin/init": File("")})]

    broken = Broken()
    with pytest.raises(InfrastructureError, match="could not boot"):
        deployment.take("broken", lambda: broken)
    assert broken.fleet.cgroup.name not in {folder.name for folder in census.host_cgroups()}

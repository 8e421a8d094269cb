"""Real hosts. The limits are shown to be in force before anything presses on them."""

import os
import resource
import signal
from pathlib import Path

import pytest

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.sandbox import census, keeper, namespace
from pagergym.sandbox.host import Host, HostSpec, Volume

pytestmark = pytest.mark.xdist_group("bare-host")

SPEC = HostSpec(hostname="probe", memory_mb=128, processes=64, volumes=(Volume("/data", 2, 16),))


@pytest.fixture(scope="module")
def host():
    with Host(SPEC) as host:
        host.boot()
        assert host.wait_until_booted()
        yield host


def test_systemd_is_pid_1_and_root_is_nobody_outside(host):
    assert host.run("cat /proc/1/comm; id -u; hostname").output.split() == ["systemd", "0", "probe"]
    owners = {Path(f"/proc/{pid}").stat().st_uid for pid in host.cgroup.pids("host")}
    assert min(owners) >= namespace.first_subordinate_id("uid") != os.geteuid()


def test_the_only_network_is_its_own_loopback(host):
    assert host.run("ip -o link | cut -d: -f2").output.split() == ["lo"]
    assert host.run("readlink /proc/1/ns/net").output.strip() != os.readlink("/proc/self/ns/net")


def test_the_filter_is_on_and_refuses_a_nested_user_namespace(host):
    assert host.run("grep ^Seccomp: /proc/1/status").output.split()[1] == "2"
    assert host.run("grep ^Seccomp: /proc/self/status").output.split()[1] == "2"
    assert not host.run("unshare --user true").ok


def test_our_files_and_variables_are_not_there(host):
    assert not host.run(f"test -e {__file__}").ok
    assert "PYTEST" not in host.run("env; cat /proc/[0-9]*/environ").output


def test_memory_is_limited_and_free_says_so(host):
    assert host.run("free -m | awk '/Mem/ {print $2}'").output.strip() == "128"
    assert host.run("python3 -c 'b\"x\" * 50_000_000'").ok
    assert host.run("python3 -c 'b\"x\" * 200_000_000'; echo $?").output.split()[-1] == "137"


def test_our_own_lack_of_descriptors_does_not_pass_for_a_missing_file(host):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with open(os.devnull) as probe:
        lowest_free = probe.fileno()
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free, limits[1]))
        with pytest.raises(InfrastructureError, match="Too many open files"):
            host.disk.read("/etc/passwd")
        resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free + 1, limits[1]))
        with pytest.raises(InfrastructureError, match="Too many open files"), host.connect(80):
            pass
        resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free + 2, limits[1]))
        with Host(HostSpec()):
            assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == min(limits[1], 65_536)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert b"root" in host.disk.read("/etc/passwd")


def test_processes_are_limited(host):
    script = (
        "import threading, time\n"
        "try:\n"
        "    for count in range(100):\n"
        "        threading.Thread(target=time.sleep, args=[9], daemon=True).start()\n"
        "except RuntimeError:\n"
        "    print(count)"
    )
    assert 30 < int(host.run("python3 -", stdin=script.encode()).output) < 64


def test_the_cpu_is_limited(host):
    host.limit_cpu()
    folder = host.cgroup.parents.controllers["cpu"] / host.cgroup.name
    quota = next(
        path for name in ("cpu.max", "cpu.cfs_quota_us") if (path := folder / name).exists()
    )
    assert quota.read_text().split()[0] == "100000"


def test_a_volume_fills_by_bytes_and_by_inodes(host):
    assert "No space left" in host.run("head -c 3M /dev/zero > /data/big; rm /data/big").output
    assert "No space left" in host.run("touch /data/{1..20}; rm /data/*").output


def test_a_frozen_host_stands_still(host):
    host.run("(while :; do echo >> /opt/ticks; sleep 0.01; done) &> /dev/null & echo $! > /opt/pid")
    events = host.cgroup.parents.unified / host.cgroup.name / "cgroup.events"
    host.freeze()
    try:
        assert host.wait_for(lambda: "frozen 1" in events.read_text(), 5)
        ticks = host.disk.text("/opt/ticks")
        assert not host.wait_for(lambda: host.disk.text("/opt/ticks") != ticks, 0.1)
    finally:
        host.thaw()
    assert host.wait_for(lambda: host.disk.text("/opt/ticks") != ticks, 5)
    host.run("kill $(cat /opt/pid)")


def test_links_and_pipes_cannot_lead_a_reader_out_or_hang_it(host):
    host.run(f"ln -s ../../..{__file__} /opt/out; ln -s /etc/hostname /opt/in; mkfifo /opt/pipe")
    host.disk.put({"/etc/hostname": "inside"})
    assert [host.disk.read(f"/opt/{name}") for name in ("out", "pipe")] == [None, None]
    assert host.disk.read("/opt/in") == b"inside"


def test_output_keeps_its_head_and_tail_and_survives_bad_bytes(host):
    output = host.run(r"printf 'head\xff'; seq 100000; echo tail", keep=1000).output
    assert output.startswith("head\ufffd")
    assert output.endswith("tail\n")
    assert "bytes cut" in output
    assert len(output) < 1100


def test_a_command_that_cannot_be_passed_is_refused(host):
    with pytest.raises(InputError, match="NUL"):
        host.run("echo \0")


def test_a_reboot_keeps_the_disks_and_a_close_leaves_nothing():
    with Host(SPEC) as host:
        host.boot()
        host.run("echo kept > /data/file; echo lost > /run/file")
        host.boot()
        assert host.run("cat /data/file /run/file 2> /dev/null").output == "kept\n"
        pids = host.cgroup.pids()
    assert pids
    assert not set(pids) & set(census.descendants(os.getpid()))
    assert host.cgroup.name not in {folder.name for folder in census.host_cgroups()}


def test_boots_leave_no_records_to_fill_the_keepers_small_disk():
    def used():
        status = os.statvfs(f"/proc/{pid}/root/run")
        return status.f_blocks - status.f_bfree, status.f_files - status.f_ffree

    with Host(SPEC) as host:
        pid = census.descendants(host._keeper._process.pid)[0]
        host.boot()
        first = used()
        for _ in range(3):
            host.boot()
        assert used() == first


@pytest.mark.parametrize("command", ["vi /etc/hosts", "crontab -e", "env -i /usr/sbin/visudo"])
def test_an_editor_says_at_once_that_there_is_no_terminal(host, command):
    done = host.run(command)
    assert not done.timed_out
    assert "no terminal" in done.output


def test_an_editor_still_follows_a_script_and_a_pager_prints(host):
    done = host.run("echo a > /opt/text; vi -es -c s/a/b/ -c wq /opt/text && less /opt/text")
    assert (done.ok, done.output) == (True, "b\n")


def test_a_path_that_no_file_could_have_does_not_end_the_keeper(host):
    assert host.disk.read("/etc/passwd\0") is None
    with pytest.raises(OSError, match="null"):
        host.disk.put({"/opt/a\0b": ""})
    assert host.disk.read("/etc/passwd", 3, offset=1) == b"oot"


def test_a_host_reaches_a_server_of_ours_but_one_that_is_off_lends_no_socket(host):
    with host.listen(8080) as server:
        assert host.run("echo hello > /dev/tcp/127.0.0.1/8080").ok
        with server.accept()[0] as caller:
            assert caller.recv(9) == b"hello\n"
    with Host(SPEC) as off, pytest.raises(OSError, match="never booted"):
        off.listen(8080)


def test_a_keeper_that_does_not_answer_is_ended_and_is_our_failure(monkeypatch):
    with Host(SPEC) as host:
        os.kill(census.descendants(host._keeper._process.pid)[0], signal.SIGSTOP)
        monkeypatch.setattr(keeper, "_LIMIT_SECONDS", 0.3)
        with pytest.raises(InfrastructureError, match="did not answer"):
            host.disk.read("/etc/passwd")
    assert host.cgroup.name not in {folder.name for folder in census.host_cgroups()}

"""One wall clock, as real programs read it."""

import re
import time

import pytest

from pagergym.sandbox.archive import File
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import HostSpec

pytestmark = pytest.mark.xdist_group("fleet-clock")

DAY = 86_400
START = 1_700_000_000  # 14 November 2023, at 22:13
PACKAGES = ("haproxy", "pgbouncer", "dnsmasq-base", "bind9-dnsutils", "socat")
FILES = {
    "/etc/postgresql/17/main/conf.d/plain.conf": "ssl = off\nshared_buffers = 8MB\n",
    "/opt/haproxy.cfg": "global\n log /dev/log daemon\nlisten web\n mode http\n bind :80\n"
    " log global\n http-request return status 200 content-type text/plain lf-string %[date]\n",
    "/opt/given": File("", mtime=START - DAY),
}
SERVICES = """
systemctl start postgresql@17-main
systemctl start pgbouncer
redis-server --daemonize yes --dir /tmp
haproxy -D -f /opt/haproxy.cfg
touch /opt/early
"""
READERS = {
    "date": "env -i date +%s",
    "bash": "echo $EPOCHSECONDS",
    "python": "python3 -c 'import time; print(time.time())'",
    "node": "node -p 'Date.now() / 1000'",
    "git": "git -c user.name=a -c user.email=a@b var GIT_AUTHOR_IDENT",
    "postgres": "runuser -u postgres -- psql -Atc 'SELECT extract(epoch FROM now())'",
    "redis": "redis-cli time",
    "haproxy": "curl -s localhost",
    "pgbouncer": "systemctl reload pgbouncer; until grep SIGHUP /var/log/postgresql/pgbouncer.log"
    ' > /tmp/line; do sleep 0.05; done; date +%s -d "$(cut -c-19 /tmp/line)"',
    "journal": "logger -t probe now; journalctl --sync; journalctl -t probe -o short-unix",
    "a new file": "touch /opt/new; stat -c %Y /opt/new",
}


@pytest.fixture(scope="module")
def fleet():
    """Its services start on one day, and it is then set to the tenth day after."""
    with Fleet([HostSpec("a", packages=PACKAGES), HostSpec("b")], time=START) as fleet:
        fleet.hosts["a"].disk.put(FILES)
        for host in fleet.hosts.values():
            host.boot()
            assert host.wait_until_booted()
        started = fleet.hosts["a"].run(f"set -e{SERVICES}", seconds=60)
        assert started.ok, started.output
        fleet.freeze()
        fleet.set_time(START + 10 * DAY)
        fleet.thaw()
        yield fleet


def moment(host, command):
    output = host.run(command).output
    return float(re.search(r"\d{10}", output)[0]) if re.search(r"\d{10}", output) else output


@pytest.mark.parametrize("reader", READERS)
def test_every_program_reads_the_time_that_was_set(fleet, reader):
    before = int(fleet.now())
    assert START + 10 * DAY <= before <= moment(fleet.hosts["a"], READERS[reader]) <= fleet.now()


def test_every_host_has_it_through_a_reboot_and_it_can_step_back(fleet):
    b, now = fleet.hosts["b"], fleet.now()
    fleet.set_time(START + 5 * DAY)
    b.boot()
    assert START + 5 * DAY <= moment(b, "date +%s") <= fleet.now() < START + 6 * DAY
    fleet.set_time(now)


def test_a_file_keeps_its_time_and_none_is_from_the_far_future(fleet):
    a = fleet.hosts["a"]
    assert START <= moment(a, "stat -c %Y /opt/early") < START + DAY
    assert moment(a, "stat -c %Y /opt/given") == START - DAY
    assert a.run("find /etc /usr/bin /var/lib/dpkg -newermt '8 days'").output == ""
    a.run("python3 -c 'import json, argparse'")
    assert not [path for path in a.disk.changes() if path.endswith(".pyc")]


def test_the_monotonic_clock_stays_real(fleet):
    before = time.monotonic()
    read = float(fleet.hosts["b"].run("python3 -c 'import time; print(time.monotonic())'").output)
    assert before <= read <= time.monotonic()


def test_a_wait_until_a_date_neither_ends_at_once_nor_hangs(fleet):
    script = (
        "import multiprocessing, time\n"
        "started = time.monotonic()\n"
        "multiprocessing.Semaphore(0).acquire(timeout=0.2)\n"  # sem_timedwait, by the wall clock
        "print(time.monotonic() - started >= 0.19)"
    )
    b = fleet.hosts["b"]
    assert b.run("python3 -", stdin=script.encode()).output == "True\n"
    due = int(fleet.now()) + 2
    b.run(f"systemd-run --on-calendar=@{due} --timer-property=AccuracySec=1ms touch /opt/rang")
    assert fleet.wait_for(lambda: b.disk.stat("/opt/rang"), 20)
    assert moment(b, "stat -c %Y /opt/rang") >= due - 1


def test_a_host_cannot_write_to_its_clock(fleet):
    assert "Read-only" in fleet.hosts["b"].run("echo > /run/host/clock").output
    assert not fleet.hosts["b"].run("date -s 2020-01-01").ok

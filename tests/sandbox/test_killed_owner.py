import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pagergym.sandbox import census

OWNER = """
from pagergym.sandbox.host import Host, HostSpec
from pagergym.sandbox.jail import Jail
host, jail = Host(HostSpec()), Jail(["sleep", "600"])
host.boot()
host.run("setsid -f sleep 600 &> /dev/null")
host.freeze()
print(host.cgroup.name, flush=True)
input()
"""
FLEET_OWNER = """
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import HostSpec
fleet = Fleet([HostSpec("a"), HostSpec("b")])
for host in fleet.hosts.values():
    host.boot()
fleet.freeze()
print(fleet.cgroup.name, flush=True)
input()
"""
# Its keeper is waiting for runc, which is waiting on a pipe.
WAITING_OWNER = """
import threading
from pagergym.sandbox.host import Host, HostSpec
host = Host(HostSpec())
host.boot()
host.run("mkfifo /run/pipe; mount --bind /run/pipe /etc/passwd")
threading.Thread(target=host._keeper.ask, args=("execute", ["true"]), daemon=True).start()
assert host.wait_for(lambda: len(host.cgroup.pids("console")) > 2, 30)
print(host.cgroup.name, flush=True)
input()
"""
OWNERS = {"host": OWNER, "fleet": FLEET_OWNER, "waiting": WAITING_OWNER}
NEXT_START = "from pagergym.sandbox.host import Host, HostSpec; Host(HostSpec()).close()"


def is_alive(pid):
    try:
        return b") Z " not in Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return False


@pytest.mark.parametrize(
    ("kind", "keeper_too"),
    [("host", False), ("host", True), ("fleet", False), ("fleet", True), ("waiting", False)],
)
def test_nothing_outlives_a_killed_owner_and_the_next_start_tidies_up(kind, keeper_too):
    census.host_cgroups()  # children share the cgroup that this process is delegated
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNERS[kind]], **pipes) as owner:
        name = owner.stdout.readline().strip()
        family = census.descendants(owner.pid)
        assert len(family) > 5
        if keeper_too:
            keepers = [p for p in family if b"keeper.py" in Path(f"/proc/{p}/cmdline").read_bytes()]
            os.kill(keepers[1], signal.SIGKILL)
        owner.kill()
    deadline = time.monotonic() + 60
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not list(filter(is_alive, family))
    if keeper_too:
        subprocess.run([sys.executable, "-c", NEXT_START], check=True)
    assert name not in {folder.name for folder in census.host_cgroups()}

import os
import subprocess
import sys

from pagergym.sandbox import jail
from pagergym.sandbox.cgroup import Cgroup
from pagergym.sandbox.jail import Limits


def shell(script, **settings):
    return jail.run(["bash", "-c", script], **settings)


def test_it_has_its_files_and_its_input():
    assert shell("cat a/b.txt -", files={"a/b.txt": "one "}, stdin=b"two").stdout == b"one two"


def test_it_sees_nothing_of_ours_and_can_change_nothing_of_the_image():
    assert shell(f"test -e {__file__}").exit_code == 1
    assert "PYTEST" not in shell("env; cat /proc/[0-9]*/environ").text
    assert "Read-only" in shell("touch /usr/new").text
    assert shell("readlink /proc/self/ns/net").text.strip() != os.readlink("/proc/self/ns/net")
    assert shell("unshare --user true").exit_code


def test_each_limit_stops_it():
    assert shell("while :; do :; done", limits=Limits(cpu_seconds=1)).stopped == "time"
    assert shell("sleep 60", limits=Limits(wall_seconds=0.2)).stopped == "time"
    flood = shell("yes", limits=Limits(output_bytes=1000))
    assert (flood.stopped, len(flood.stdout)) == ("output", 1000)
    assert "MemoryError" in shell("python3 -c 'bytearray(10**8)'", limits=Limits(memory_mb=50)).text
    assert "No space" in shell("head -c 2M /dev/zero > big", limits=Limits(disk_mb=1)).text


def test_a_program_that_the_machine_kills_for_memory_is_our_failure():
    owner = "from pagergym.sandbox import jail; jail.run(['python3', '-c', 'b\"x\" * 500_000_000'])"
    small_machine = Cgroup()
    try:
        small_machine.limit(memory_mb=150, processes=64)
        procs = small_machine.parents.controllers["memory"] / small_machine.name / "cgroup.procs"
        enter = ["sh", "-c", 'echo 0 > "$0" && exec "$@"', procs]
        done = subprocess.run([*enter, sys.executable, "-c", owner], capture_output=True, text=True)
    finally:
        small_machine.release()
    assert "InfrastructureError: This machine ran out of memory" in done.stderr
    assert shell("kill -9 $$").stopped == "killed"

"""Nothing that an agent does inside a host may hang us, swell us, or pass for our own failure."""

import json
import os
import random
import resource
import subprocess
import sys

import pytest

import pagergym
from pagergym.sandbox import census, host
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import Host, HostSpec

TARGETS = (
    *("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/ld.so.preload", "/etc/systemd", "/root"),
    *("/usr/bin/bash", "/usr/bin/python3.13", "/usr/lib/systemd/systemd", "/var/log", "/tmp"),
    *("/etc/nginx", "/etc/postgresql", "/etc/redis", "/srv", "/opt", "/dev/null", "/proc", "/sys"),
)
DEEDS = (
    "rm -rf --one-file-system {0}",
    "rm -rf --one-file-system {0}; mkfifo {0}",
    "rm -rf --one-file-system {0}; ln -s {0} {0}",
    "rm -rf --one-file-system {0}; ln -s /dev/zero {0}",
    "rm -rf --one-file-system {0}; truncate -s 1T {0}",
    "chmod -R 0 {0}",
    "mount -t tmpfs none {0}",
    "cat /dev/zero > /var/full",
    "cd /var/tmp; seq 20000 | xargs touch",
    "cd /var/tmp; for _ in $(seq 300); do mkdir $'deep\\xff\\n'; cd deep*; done",
    "for _ in $(seq 300); do sleep 999 & done &> /dev/null & sleep 0.3",
    "tail /dev/zero",
    "yes",
    "kill -9 -1",
    "kill -STOP -1",
    "systemctl --force --force poweroff",
    "echo 1 > /sys/fs/cgroup/system.slice/cgroup.freeze",
    "cd /sys/fs/cgroup; seq 300 | xargs mkdir",
)
MAX_GROWTH_MB = 150
MAX_CPU_SECONDS = 60


def deeds(seed, count):
    rng = random.Random(seed)
    return [rng.choice(DEEDS).format(rng.choice(TARGETS)) for _ in range(count)]


def wreck_a_fleet(seed):
    rng = random.Random(seed)
    with Fleet([HostSpec(name, memory_mb=192) for name in "ab"], time=1_700_000_000) as fleet:
        for each in fleet.hosts.values():
            each.boot()
        for deed in deeds(seed, 10):
            victim = rng.choice(list(fleet.hosts.values()))
            fleet.thaw()
            done = victim.run(deed, seconds=1)
            rng.choice([fleet.cut, fleet.heal])("a", "b")
            if done.lost or rng.random() < 0.2:
                try:
                    victim.boot()
                except OSError:  # the host's own doing, which a grader scores
                    victim.halt()
            fleet.freeze()
            victim.disk.changes()
            for path in TARGETS:
                victim.disk.read(path, 2**20)


def wreck_an_incident(seed):
    with pagergym.make(f"incident/web-down/easy/train/{seed}") as episode:
        episode.reset()
        for deed in ("mkdir /etc/many; cd /etc/many; seq 12000 | xargs touch", *deeds(seed, 4)):
            if not episode.done:
                episode.step({"tool": "shell", "args": {"command": deed}})
        if not episode.done:
            episode.finish()
        return episode.grade.unscored


@pytest.mark.parametrize(
    ("what", "seed"), [("a_fleet", 0), ("a_fleet", 1), ("a_fleet", 2), ("an_incident", 3)]
)
def test_random_destruction_ends_scored_within_bounds_and_leaves_nothing(what, seed):
    census.host_cgroups()  # children share the cgroup that this process is delegated
    done = subprocess.run([sys.executable, __file__, what, str(seed)], stdout=subprocess.PIPE)
    report = json.loads(done.stdout)
    assert (report["unscored"], report["left"]) == (None, [])
    assert report["grew_mb"] < MAX_GROWTH_MB
    assert report["cpu_seconds"] < MAX_CPU_SECONDS


@pytest.mark.parametrize(
    "trap",
    [
        "rm /etc/passwd; mkfifo /etc/passwd",
        "mkfifo /run/pipe; mount --bind /run/pipe /etc/passwd",  # only a deadline catches this one
    ],
)
def test_a_pipe_that_runc_would_wait_on_loses_the_session_and_nothing_more(trap, monkeypatch):
    with Host(HostSpec()) as trapped:
        trapped.boot()
        assert trapped.run(f"{trap}; kill -9 -1").lost
        monkeypatch.setattr(trapped, "_runc_seconds", 0.5)
        monkeypatch.setattr(host, "_RETRY_SECONDS", 0.2)
        assert [trapped.run("true").lost for _ in range(2)] == [True, True]
        assert trapped.wait_for(lambda: trapped.running and not trapped.cgroup.pids("console"), 10)
        trapped.disk.put({"/etc/passwd": "root:x:0:0::/root:/bin/bash\n"})
        trapped.boot()
        assert trapped.run("true").ok


if __name__ == "__main__":  # in a process of its own, whose peak memory is this play's
    before = resource.getrusage(resource.RUSAGE_SELF)
    unscored = globals()[f"wreck_{sys.argv[1]}"](int(sys.argv[2]))
    after = resource.getrusage(resource.RUSAGE_SELF)
    report = {
        "unscored": unscored,
        "grew_mb": (after.ru_maxrss - before.ru_maxrss) / 1024,
        "cpu_seconds": after.ru_utime + after.ru_stime,
        "left": census.descendants(os.getpid()),
    }
    print(json.dumps(report))

"""PostgreSQL replication through a cut, a freeze and a reboot. It prints what the replica saw."""

import json

from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import HostSpec

START = 1_700_000_000
SETTINGS = """
ssl = off
listen_addresses = '*'
shared_buffers = 8MB
wal_sender_timeout = 0
wal_receiver_timeout = 0
wal_retrieve_retry_interval = 100ms
"""
ACCESS = "local all all trust\nhost replication all replica trust\n"
FILES = {
    "/etc/postgresql/17/main/conf.d/fleet.conf": SETTINGS,
    "/etc/postgresql/17/main/pg_hba.conf": ACCESS,
}
COPY = """
rm -r /var/lib/postgresql/17/main
runuser -u postgres -- pg_basebackup -h primary -D /var/lib/postgresql/17/main -R -N -c fast
"""


def sh(host, command):
    done = host.run(f"set -e\n{command}", seconds=60)
    assert done.ok, done.output
    return done.output.strip()


def sql(host, statement):
    return sh(host, f'/usr/lib/postgresql/17/bin/psql -U postgres -qAtc "{statement}"')


def start(host, first=""):
    host.boot()
    assert host.wait_until_booted()
    sh(host, f"{first}\nsystemctl start postgresql@17-main")


def play(fleet):
    primary, replica = fleet.hosts.values()

    def rows_after_writing(number, seconds=60):
        def rows():
            return int(sql(replica, "SELECT count(*) FROM t"))

        sql(primary, f"INSERT INTO t VALUES ({number})")
        fleet.wait_for(lambda: rows() == number, seconds)
        return rows()

    for host in (primary, replica):
        host.disk.put(FILES)
    start(primary)
    sql(primary, "CREATE TABLE t (n int)")
    start(replica, COPY)
    seen = {"streaming": rows_after_writing(1)}
    fleet.cut("primary", "replica")
    seen["cut"] = rows_after_writing(2, seconds=0.5)
    fleet.heal("primary", "replica")
    seen["healed"] = rows_after_writing(3)
    fleet.freeze()
    fleet.set_time(START + 86_400)
    fleet.thaw()
    seen["a day later"] = rows_after_writing(4)
    seen["date"] = sql(replica, "SELECT pg_last_xact_replay_timestamp()::date")
    start(primary)
    seen["rebooted"] = rows_after_writing(5)
    return seen


if __name__ == "__main__":
    with Fleet([HostSpec("primary"), HostSpec("replica")], time=START) as fleet:
        print(json.dumps(play(fleet)))

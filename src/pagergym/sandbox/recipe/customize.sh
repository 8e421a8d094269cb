#!/bin/sh
# Runs in the new root once the packages are installed.
set -eu

# Small WAL segments, because every segment that a host touches is held in memory.
rm /etc/postgresql-common/createcluster.d/later.conf
pg_createcluster 17 main --locale C.UTF-8 --port 5432 -- --wal-segsize=1 --no-sync
echo 'CREATE DATABASE app STRATEGY FILE_COPY' |
    runuser -u postgres -- /usr/lib/postgresql/17/bin/postgres --single \
        -D /var/lib/postgresql/17/main -c config_file=/etc/postgresql/17/main/postgresql.conf postgres

# Nothing starts unless a host asks for it, and no timer fires by the clock.
rm -rf /etc/systemd/system/*.wants /etc/systemd/system/redis.service
rm -f /etc/cron.d/* /etc/cron.daily/* /etc/cron.weekly/* /etc/cron.monthly/*
rm -f /usr/lib/systemd/system-generators/* /usr/lib/systemd/system/*.timer
find /usr/lib/systemd/system/*.wants -type l ! -name 'systemd-journald*' -delete

ln -s "$(dpkg -L libfaketime | grep '/libfaketime\.so\.1$')" /usr/lib/libfaketime.so.1
rm -f /usr/lib/postgresql/17/lib/llvmjit*.so
rm -rf /usr/lib/postgresql/17/lib/bitcode

# What the builder's machine left behind, and secrets that every host would share.
rm -f /etc/resolv.conf /etc/hostname /etc/apt/sources.list /etc/apt/sources.list.d/* \
    /etc/apt/apt.conf.d/99mmdebstrap /etc/ssl/private/* /etc/ssl/certs/ssl-cert-snakeoil.pem
find /etc/ssl/certs -xtype l -delete
find /var/log -type f -delete
touch /etc/resolv.conf

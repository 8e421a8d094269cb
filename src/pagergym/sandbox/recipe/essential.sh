#!/bin/sh
# Runs in the new root before the packages are installed.
set -eu
mkdir -p /etc/postgresql-common/createcluster.d
echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/later.conf

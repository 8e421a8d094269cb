#!/bin/bash
#SBATCH --nodes=3 --exclusive --time=08:00:00
# A server on every node, and the given command on the first. This has not been run on a cluster.
# Usage: sbatch examples/deploy/slurm.sh train grpo --config examples/train/gpu-grpo.yaml
set -eu
PAGERGYM_TOKEN=$(openssl rand -hex 16)
export PAGERGYM_TOKEN
# The image cannot be on a network file system.
export PAGERGYM_CACHE=/var/tmp/pagergym-$USER

srun --ntasks-per-node=1 pagergym doctor --build
srun --ntasks-per-node=1 --overlap pagergym serve --host 0.0.0.0 &
servers=$(scontrol show hostnames | sed 's|.*|http://&:8000|')
for server in $servers; do
    curl --silent --fail --retry 60 --retry-delay 2 --retry-connrefused "$server/health"
done
pagergym "$@" --server "$(echo "$servers" | paste -sd,)"

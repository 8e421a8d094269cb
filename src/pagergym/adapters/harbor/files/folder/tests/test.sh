#!/bin/sh
set -e
tests=$(cd "$(dirname "$0")" && pwd)
grader=$(mktemp -d)
trap 'rm -rf "$grader"' EXIT
tar -xzf "$tests/grader.tar.gz" -C "$grader"
# Not from /app, where Python would import the agent's files.
cd "$grader"
python3 -m pagergym.adapters.harbor.verifier "$tests" "${1:-/app}" "${2:-/logs/verifier}"

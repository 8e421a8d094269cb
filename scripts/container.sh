#!/bin/sh
# Build the container `pagergym`. Run it as root, after `make setup`.
# Usage: scripts/container.sh [docker | podman] [OPTIONS FOR ITS build...]
set -eu
cd "$(dirname "$0")/.."
engine=${1:-docker}
[ $# = 0 ] || shift

# The container runs as root, and only root's image has the owners that root's sandboxes map.
[ "$(id -u)" = 0 ] || { echo "Run this as root." >&2 && exit 1; }

.venv/bin/pagergym doctor --build
image=$(.venv/bin/python -c 'from pagergym.sandbox import image; print(image.folder())')
mkdir -p build
trap 'rm -f build/sandbox.tar' EXIT
tar --create --file build/sandbox.tar --numeric-owner --xattrs --exclude "*.draft" --exclude "image-*/published/*" \
    --directory "$(dirname "$image")" "$(basename "$image")"
"$engine" build --tag pagergym "$@" .

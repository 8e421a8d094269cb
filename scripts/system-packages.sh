#!/bin/sh
# Install the system packages that are missing. This is the only step that uses sudo.
# Usage: scripts/system-packages.sh [sandbox | venv | browser]
set -eu
[ "$(uname)" = Linux ] || exit 0
PATH=$PATH:/usr/sbin:/sbin

missing=
need() { command -v "$1" >/dev/null || missing="$missing $2"; }

case ${1:-sandbox} in
sandbox)
    need mmdebstrap mmdebstrap
    need runc runc
    need bwrap bubblewrap
    need newuidmap uidmap
    need unshare util-linux
    ldconfig -p | grep -q libseccomp.so.2 || missing="$missing libseccomp2"
    ;;
venv) "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || missing=" python3-venv" ;;
browser) command -v chromium-browser >/dev/null || need chromium chromium ;;
*) echo "Unknown group '$1'. Choose from: sandbox, venv, browser." >&2 && exit 2 ;;
esac
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install these with your package manager, then try again:$missing" >&2
    exit 1
fi
echo "Installing system packages:$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null

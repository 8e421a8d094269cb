#!/bin/sh
# Make .venv-harbor and .venv-verifiers, for the two frameworks that cannot share .venv:
# Harbor needs Python 3.12, and verifiers needs another version of `mcp` than OpenEnv does.
# Usage: scripts/framework-envs.sh [harbor] [verifiers]. FRAMEWORK_PYTHON names an interpreter.
set -eu
cd "$(dirname "$0")/.."

fail() {
    echo "framework-envs: $*" >&2
    exit 1
}

uv=.venv/bin/uv
[ -x "$uv" ] || uv=$(command -v uv) || fail "uv is missing. Run 'make setup' first."

is_suitable() {
    "$1" -c 'import sys; sys.exit(not (3, 12) <= sys.version_info < (3, 14))' 2>/dev/null
}

find_python() {
    pyenv=${PYENV_ROOT:-$HOME/.pyenv}
    for candidate in "${FRAMEWORK_PYTHON:-}" .venv/bin/python python3.13 python3.12 \
        "$pyenv"/versions/3.13*/bin/python "$pyenv"/versions/3.12*/bin/python \
        .venv-python/bin/python "$("$uv" python find --system '>=3.12,<3.14' 2>/dev/null)"; do
        if is_suitable "$candidate"; then
            command -v "$candidate"
            return
        fi
    done
    if command -v micromamba >/dev/null &&
        micromamba create --quiet --yes --prefix ./.venv-python -c conda-forge python=3.12 >&2; then
        echo .venv-python/bin/python
    elif "$uv" python install --no-bin 3.12 >&2; then
        "$uv" python find --system 3.12
    else
        fail "no Python 3.12 or 3.13 was found, and none could be installed." \
            "Install one, or name it in FRAMEWORK_PYTHON."
    fi
}

make_environment() {
    folder=.venv-$1
    constraints=constraints/$1.txt
    [ -f "$constraints" ] || constraints=/dev/null
    wanted=$({ pwd; cat pyproject.toml "$constraints"; } | cksum)
    if is_suitable "$folder/bin/python"; then
        [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ] || return 0
    else
        python=$(find_python)
        "$uv" venv --quiet --clear --python "$python" "$folder"
    fi
    echo "Installing $1 in $folder" >&2
    "$uv" pip install --quiet --system-certs --python "$folder/bin/python" \
        --constraints "$constraints" --editable ".[$1]"
    echo "$wanted" >"$folder/installed"
}

[ $# -gt 0 ] || set -- harbor verifiers
for name; do
    case $name in
    harbor | verifiers) make_environment "$name" ;;
    *) fail "unknown framework '$name'. Choose from: harbor, verifiers." ;;
    esac
done

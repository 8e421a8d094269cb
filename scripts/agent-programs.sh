#!/bin/sh
# Install the outside agents that the tests of --agent-command run, in .venv-agents.
# Their commands, `mini` and `codex`, end up in .venv-agents/bin. Codex needs npm.
set -eu
cd "$(dirname "$0")/.."

mini=mini-swe-agent==2.4.6
codex=@openai/codex@0.177.3
folder=.venv-agents

wanted="$(pwd -P) $mini $codex"
[ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ] || exit 0
command -v npm >/dev/null || {
    echo "agent-programs: npm is missing. Install Node.js, which the Codex CLI needs." >&2
    exit 1
}
uv=.venv/bin/uv
[ -x "$uv" ] || uv=uv

echo "Installing $mini and $codex in $folder" >&2
"$uv" venv --quiet --clear --python .venv/bin/python "$folder"
"$uv" pip install --quiet --system-certs --compile-bytecode --python "$folder/bin/python" "$mini"
npm install --silent --no-audit --no-fund --global --prefix "$folder" "$codex"
echo "$wanted" >"$folder/installed"

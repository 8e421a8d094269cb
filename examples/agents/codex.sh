#!/bin/sh
# The Codex CLI as the agent. It reaches its episode through MCP, and its own shell is switched off.
#
#   pagergym eval quick --agent-command "$PWD/examples/agents/codex.sh" \
#       --model MODEL --base-url https://api.openai.com/v1 --proxy
#
# Further arguments go to `codex exec`, such as: -c model_reasoning_effort=high
set -eu

# A home of its own, so that no setting or memory carries over between episodes.
export CODEX_HOME="$PWD/.codex"
mkdir "$CODEX_HOME"
cat >"$CODEX_HOME/config.toml" <<TOML
model_provider = "chosen"
approval_policy = "never"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }

[features]
shell_tool = false
view_image = false
apps = false
plugins = false

[model_providers.chosen]
name = "chosen"
base_url = "${OPENAI_BASE_URL:-https://api.openai.com/v1}"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[mcp_servers.pagergym]
url = "$PAGERGYM_MCP_URL"
required = true
tool_timeout_sec = 900
TOML

exec codex exec --skip-git-repo-check --ephemeral --sandbox read-only \
    --model "${PAGERGYM_MODEL:?give pagergym eval --model}" "$@" - <"$PAGERGYM_BRIEFING"

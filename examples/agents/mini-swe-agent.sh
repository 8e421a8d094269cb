#!/bin/sh
# mini-swe-agent as the agent. It has only a shell, and reaches its episode with `pagergym act`.
# That shell is on YOUR machine, and the model may run anything in it: use a container or a VM.
#
#   pagergym eval quick --agent-command "$PWD/examples/agents/mini-swe-agent.sh" \
#       --model MODEL --base-url https://api.openai.com/v1 --proxy
#
# Further arguments go to `mini`, such as: -c model.model_kwargs.temperature=0
set -eu

export MSWEA_GLOBAL_CONFIG_DIR="$PWD/.mini" MSWEA_CONFIGURED=1 MSWEA_SILENT_STARTUP=1
export MSWEA_COST_TRACKING=ignore_errors LITELLM_LOCAL_MODEL_COST_MAP=True

exec mini --yolo --exit-immediately --cost-limit 0 \
    --model "openai/${PAGERGYM_MODEL:?give pagergym eval --model}" \
    --config "$(dirname "$0")/mini-swe-agent.yaml" --task "$(cat "$PAGERGYM_BRIEFING")" "$@"

set -e
export HARBOR_TELEMETRY=0
pagergym export harbor alerts code --tier easy --limit 2 --out tasks
harbor lint tasks/*
harbor run --path tasks --agent oracle --env pagergym.adapters.harbor.environment:Sandbox "$@"

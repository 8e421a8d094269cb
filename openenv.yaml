spec_version: 1
name: pagergym
version: 0.1.0
type: space
runtime: fastapi
app: pagergym.adapters.server.asgi:app
port: 8000
validation:
  reward:
    range: [-0.25, 1.0]
    oracle_tolerance: 0.1
    floor_margin: 0.7
  resources:
    cpu: 2.0
    memory_mb: 4096
    disk_mb: 4096
    episode_timeout_s: 3600.0
  capabilities:
    verifier:
      kind: reward_channel
    task_api: true
  types:
    tags: [sre, on-call, tool-use, code, multi-agent]

"""The agent's tools: `files` edits the repo, and `monitoring` runs it."""
